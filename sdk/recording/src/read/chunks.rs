//! Finds the latest copy of each of a process's chunks, in its stored file and its live file.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rocprof_events::Result;
use rocprof_live::is_held;
use rocprof_live::layout::{CHUNK_BYTES, CHUNK_WORDS, MAGIC, VERSION, chunk, header};
use rocprof_live::record::Head;

use crate::at;

#[derive(Clone, Copy)]
pub struct Location {
    file: usize,
    offset: u64,
    /// With its head.
    pub words: usize,
    pub sequence: u64,
}

/// Places that could not be read, with the first of them in words.
#[derive(Default)]
pub struct Damage {
    pub count: u64,
    pub first: String,
}

pub struct Chunks {
    files: Vec<(File, PathBuf)>,
    /// In the order in which they were begun.
    pub locations: Vec<Location>,
    pub header: Vec<u64>,
    pub damage: Damage,
    /// The process still holds its live file.
    pub is_running: bool,
}

impl Chunks {
    /// `None` for a process of which nothing was stored, not even its header.
    pub fn open(stored: Option<&Path>, live: Option<&Path>) -> Result<Option<Self>> {
        let mut chunks = Self {
            files: Vec::new(),
            locations: Vec::new(),
            header: Vec::new(),
            damage: Damage::default(),
            is_running: live.is_some_and(is_held),
        };
        let mut latest = BTreeMap::new();
        for (path, is_live) in [(stored, false), (live, true)] {
            let Some(path) = path else { continue };
            // A launcher killed while storing a chunk has left it whole in the live file.
            let cut = chunks.walk(path, is_live, &mut latest)?;
            if let Some(location) = cut.filter(|_| live.is_none()) {
                chunks.note_damage(location, "the file is cut short or damaged from here on");
            }
        }
        let Some(location) = latest.remove(&0) else {
            return match chunks.damage.count {
                0 => Ok(None),
                _ => Err(chunks.damage.first.into()),
            };
        };
        let mut header = Vec::new();
        chunks.read(location, &mut header)?;
        header.resize(header::WORDS, 0);
        (chunks.header, chunks.locations) = (header, latest.into_values().collect());
        Ok(Some(chunks))
    }

    /// Returns where the file stops making sense, if it does.
    fn walk(
        &mut self,
        path: &Path,
        is_live: bool,
        latest: &mut BTreeMap<u64, Location>,
    ) -> Result<Option<Location>> {
        let file = File::open(path).map_err(at(path))?;
        let bytes = file.metadata().map_err(at(path))?.len();
        // A full disk can leave a stored file with nothing in it.
        if bytes > 0 {
            check_signature(&file).map_err(at(path))?;
        }
        let mut next = Location {
            file: self.files.len(),
            offset: 0,
            words: 0,
            sequence: 0,
        };
        while next.offset < bytes {
            let mut head = [0u64; chunk::RECORDS];
            let read = file.read_exact_at(bytemuck::cast_slice_mut(&mut head), next.offset);
            next.sequence = head[chunk::SEQUENCE];
            next.words = chunk::RECORDS.saturating_add(head[chunk::USED] as usize);
            let is_empty = next.words == chunk::RECORDS;
            let fits = next.words <= CHUNK_WORDS && next.offset + next.words as u64 * 8 <= bytes;
            let is_false_header = next.sequence == 0 && !is_empty && next.words != header::WORDS;
            if read.is_err() || !fits || is_false_header || (is_empty && !is_live) {
                break;
            }
            if !is_empty {
                latest.insert(next.sequence, next);
            }
            next.offset += if is_live { CHUNK_BYTES } else { next.words * 8 } as u64;
        }
        self.files.push((file, path.to_owned()));
        Ok((next.offset < bytes).then_some(next))
    }

    pub fn read(&self, location: Location, words: &mut Vec<u64>) -> Result<()> {
        let (file, path) = &self.files[location.file];
        words.resize(location.words, 0);
        file.read_exact_at(bytemuck::cast_slice_mut(words), location.offset)
            .map_err(at(path))
    }

    pub fn note_damage(&mut self, location: Location, cause: &str) {
        self.damage.count += 1;
        if self.damage.first.is_empty() {
            let path = self.files[location.file].1.display();
            self.damage.first = format!("{path}, byte {}: {cause}", location.offset);
        }
    }
}

fn check_signature(file: &File) -> std::result::Result<(), String> {
    let mut start = [0u64; header::VERSION + 1];
    let read = file.read_exact_at(bytemuck::cast_slice_mut(&mut start), 0);
    match start[header::VERSION] {
        _ if read.is_err() || start[header::MAGIC] != MAGIC => {
            Err("not a file of a recording".to_owned())
        }
        1..=VERSION => Ok(()),
        version => Err(format!(
            "format version {version}, and this release reads up to {VERSION}"
        )),
    }
}

/// The record at a position in a chunk's words. `None` if there is no whole record there.
#[inline]
pub fn record_at(words: &[u64], position: usize) -> Option<(Head, &[u64])> {
    let head = Head::unpack(*words.get(position)?)?;
    let body = words.get(position + 1..)?.get(..head.body_words)?;
    (!body.is_empty()).then_some((head, body))
}

/// A chunk's records with their positions, up to any damage.
pub fn records(words: &[u64]) -> impl Iterator<Item = (usize, Head, &[u64])> {
    let mut next = chunk::RECORDS;
    std::iter::from_fn(move || {
        let (position, (head, body)) = (next, record_at(words, next)?);
        next += 1 + body.len();
        Some((position, head, body))
    })
}
