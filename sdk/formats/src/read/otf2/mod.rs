//! Our OTF2 archives: an anchor file, the definitions beside it, and a file for each location.

mod definitions;
mod location;
mod records;

use std::io::Read;
use std::path::Path;

use rocprof_events::Result;

use super::import::{Import, Session};
use super::{failure, open};
use definitions::{Definitions, Group};
use location::Location;
use records::{CHUNK_START, Fields, RecordFile};

const MAGIC: &[u8] = b"OTF2\0";
/// Where the anchor has the sizes of chunks, first of events and then of definitions.
const SIZES_AT: usize = 12;
/// OTF2's own limits.
const CHUNK_BYTES: std::ops::RangeInclusive<u64> = 256 << 10..=16 << 20;

pub(super) fn is_start(head: &[u8]) -> bool {
    let rest = head.strip_prefix(CHUNK_START);
    rest.is_some_and(|rest| rest.starts_with(MAGIC))
}

pub(super) fn read(anchor: &Path, session: &mut Session<'_>) -> Result<()> {
    let [event_bytes, definition_bytes] = chunk_sizes(anchor)?;
    let file = RecordFile {
        path: anchor.with_extension("def"),
        chunk_bytes: definition_bytes,
        has_events: false,
    };
    let mut definitions = Definitions::default();
    if let Some(at) = file.each(|kind, fields| definitions.add(kind, fields))? {
        let cause = format!("the definitions break off at byte {at}");
        return Err(failure(&file.path, cause));
    }
    let is_ours = |group: &Group| !group.description.is_empty();
    if definitions.processes.is_empty() || !definitions.processes.values().all(is_ours) {
        let cause = "an OTF2 archive that these tools did not write: give the run's rocpd or CSV";
        return Err(failure(anchor, cause));
    }
    for group in definitions.processes.values() {
        let mut import = Import::default();
        let described = import.describe(group.description.as_bytes());
        described.map_err(|cause| failure(&file.path, cause))?;
        for counter in definitions.metrics.values() {
            import.add_counter(counter.clone());
        }
        for &(id, events) in &group.locations {
            let file = RecordFile {
                path: anchor.with_extension("").join(format!("{id}.evt")),
                chunk_bytes: event_bytes,
                has_events: true,
            };
            let mut location = Location::new(&definitions);
            let cut =
                file.each(|kind, body| location.record((kind, body), &mut import, session))?;
            if let Some(at) = cut {
                import.cut_short(session, &file.path, format!("byte {at}"));
            } else if location.events != events {
                let cause = format!("it holds {} events, and not {events}", location.events);
                return Err(failure(&file.path, cause));
            }
        }
        import.end(session)?;
    }
    Ok(())
}

fn chunk_sizes(anchor: &Path) -> Result<[u64; 2]> {
    let mut head = [0; SIZES_AT + 16];
    let read = open::bytes(anchor).and_then(|mut file| file.read_exact(&mut head));
    read.map_err(|cause| failure(anchor, cause))?;
    let mut fields = Fields(&head[SIZES_AT..]);
    let sizes = [fields.fixed(8)?, fields.fixed(8)?];
    if !sizes.iter().all(|size| CHUNK_BYTES.contains(size)) {
        let cause = format!("byte {SIZES_AT}: no chunk can have this size");
        return Err(failure(anchor, cause));
    }
    Ok(sizes)
}
