//! Says what a fault was, and which buffer its address belongs with.

use std::collections::BTreeMap;

use rocprof_events::{Arguments, Category, Marker, Process, Result, Span};
use rocprof_protocol::live::record::{self, Allocation, Kind};
use rocprof_text::{duration, grouped};
use serde_json::json;

use super::{Chunks, Cut, Index, Tables, arguments, gpu_id};

/// A GPU reports the page, and not the byte.
const PAGE_BYTES: u64 = 4096;
/// The runtime maps memory in blocks of 2 MiB, so the first page that faults may be that far beyond a buffer.
const NEAR_BYTES: u64 = 4 << 20;
/// A GPU that has faulted may go on doing so.
const MOST_FAULTS: usize = 16;

/// By the bits of `hsa_amd_memory_fault_reason_t`.
const REASONS: [(u32, &str); 8] = [
    (0, "page not present"),
    (1, "write to a read-only page"),
    (2, "execution of a page that holds no code"),
    (3, "access to memory of the host alone"),
    (4, "uncorrectable error of DRAM"),
    (5, "the address is not exact"),
    (6, "uncorrectable error of SRAM"),
    (31, "the GPU was reset after a hang"),
];

pub(super) fn markers(
    chunks: &Chunks,
    index: &Index,
    process: &Process,
    tables: &Tables,
    cut: Cut,
) -> Result<Vec<(String, Marker<'static>, Arguments)>> {
    let faults = index
        .faults
        .iter()
        .filter(|(_, fault)| fault.time_ns >= cut.from_ns);
    let describe = |&(kind, fault): &(u32, record::Fault)| {
        let reasons = REASONS
            .iter()
            .filter(|(bit, _)| fault.reason >> bit & 1 == 1)
            .map(|reason| reason.1);
        let (name, reason) = match (kind, fault.reason) {
            (0, _) => ("memory fault", Vec::from_iter(reasons).join(", ")),
            (1, 1) => (
                "hardware exception",
                "the GPU hung, and was reset".to_owned(),
            ),
            (1, 2) => (
                "hardware exception",
                "an uncorrectable error of memory".to_owned(),
            ),
            (1, _) => ("hardware exception", String::new()),
            _ => (
                "memory error",
                "memory was freed while it was in use".to_owned(),
            ),
        };
        let fields = json!({
            "gpu": gpu_id(process, tables, fault.agent),
            "address": (kind != 1).then(|| format!("{:#x}", fault.address)),
            "reason": (!reason.is_empty()).then_some(reason),
            "buffer": if kind == 0 { buffer(chunks, index, &fault, cut)? } else { None },
        });
        let span = Span {
            start_ns: fault.time_ns,
            end_ns: fault.time_ns,
        };
        Ok((
            name.to_owned(),
            Marker {
                category: Category::Fault,
                tid: process.pid,
                span,
                ..Marker::default()
            },
            arguments(fields),
        ))
    };
    faults.take(MOST_FAULTS).map(describe).collect()
}

/// The words that follow "the address is".
fn buffer(
    chunks: &Chunks,
    index: &Index,
    fault: &record::Fault,
    cut: Cut,
) -> Result<Option<String>> {
    let (page, mut changes) = (fault.address / PAGE_BYTES * PAGE_BYTES, Vec::new());
    index.each_record(chunks, |_, head, body| {
        let change = record::fixed::<Allocation>(body).filter(|it| {
            head.kind == Kind::Allocation
                && head.detail < 2
                && (cut.from_ns..=fault.time_ns).contains(&it.start_ns)
        });
        changes.extend(change.map(|it| {
            (
                it.end_ns,
                it.address,
                (head.detail == 0).then_some(it.bytes),
            )
        }));
    })?;
    changes.sort_unstable();
    let overlaps = |address: u64, bytes: u64| {
        address < page.saturating_add(PAGE_BYTES) && page < address.saturating_add(bytes)
    };
    let (mut held, mut freed) = (BTreeMap::new(), None);
    for (time_ns, address, bytes) in changes {
        match bytes {
            Some(bytes) => _ = held.insert(address, bytes),
            None => {
                freed = held
                    .remove(&address)
                    .filter(|&bytes| overlaps(address, bytes))
                    .map(|bytes| (address, bytes, time_ns))
                    .or(freed)
            }
        }
    }
    let name = |address: u64, bytes: u64| {
        format!("the buffer of {} bytes at {address:#x}", grouped(bytes))
    };
    let below = held.range(..page.saturating_add(PAGE_BYTES)).next_back();
    Ok(match (below, freed) {
        (Some((&address, &bytes)), _) if overlaps(address, bytes) => {
            Some(format!("inside {}", name(address, bytes)))
        }
        (_, Some((address, bytes, time_ns))) => Some(format!(
            "inside {}, which was freed {} before",
            name(address, bytes),
            duration(fault.time_ns.saturating_sub(time_ns) as f64)
        )),
        (Some((&address, &bytes)), None) => Some(fault.address - (address + bytes))
            .filter(|&beyond| beyond <= NEAR_BYTES)
            .map(|beyond| match beyond {
                0 => format!("just beyond the end of {}", name(address, bytes)),
                _ => format!(
                    "{} bytes beyond the end of {}",
                    grouped(beyond),
                    name(address, bytes)
                ),
            }),
        (None, None) => None,
    })
}
