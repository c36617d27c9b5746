//! Finds the latest copy of each of a process's chunks, in its stored files and its live files.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rocprof_events::Result;
use rocprof_protocol::live::is_held;
use rocprof_protocol::live::layout::{CHUNK_BYTES, CHUNK_WORDS, MAGIC, VERSION, chunk, header};

use super::parts::Files;
use crate::recording::at;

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
    /// Only the sampler saw it, which cannot tell how it ended.
    pub is_only_sampled: bool,
}

impl Chunks {
    /// `None` for a process of which nothing was stored, not even its header.
    pub fn open(parts: &[Files]) -> Result<Option<Self>> {
        let mut chunks = Self {
            files: Vec::new(),
            locations: Vec::new(),
            header: Vec::new(),
            damage: Damage::default(),
            is_running: false,
            is_only_sampled: true,
        };
        for files in parts {
            chunks.add(files)?;
        }
        match (chunks.header.is_empty(), chunks.damage.count) {
            (false, _) => Ok(Some(chunks)),
            (true, 0) => Ok(None),
            (true, _) => Err(chunks.damage.first.into()),
        }
    }

    fn add(&mut self, files: &Files) -> Result<()> {
        let [ring, stored, live] = [&files.ring, &files.stored, &files.live].map(Option::as_deref);
        self.is_running |= live.is_some_and(is_held);
        let mut latest = BTreeMap::new();
        for (path, is_live) in [(ring, true), (stored, false), (live, true)] {
            let Some(path) = path else { continue };
            // A launcher killed while storing a chunk has left it whole in the live file.
            let cut = self.walk(path, is_live, &mut latest)?;
            if let Some(location) = cut.filter(|_| live.is_none()) {
                self.note_damage(location, "the file is cut short or damaged from here on");
            }
        }
        let Some(location) = latest.remove(&0) else {
            return Ok(());
        };
        let mut words = Vec::new();
        self.read(location, &mut words)?;
        words.resize(header::WORDS, 0);
        self.is_only_sampled &= words[header::IS_SAMPLED] == 1;
        self.locations.extend(latest.into_values());
        for (at, &earlier) in self.header.iter().enumerate() {
            words[at] = match at {
                header::START_NS => words[at].min(earlier),
                header::TALLIES.. => words[at].saturating_add(earlier),
                _ => words[at].max(earlier),
            };
        }
        self.header = words;
        Ok(())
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
            .map_err(at(path))?;
        // A process that is still running may have used the chunk again since it was found.
        if words[chunk::SEQUENCE] != location.sequence {
            words.truncate(chunk::RECORDS);
        }
        Ok(())
    }

    pub fn note_damage(&mut self, location: Location, cause: &str) {
        self.damage.count += 1;
        if self.damage.first.is_empty() {
            let path = self.files[location.file].1.display();
            self.damage.first = format!("{path}, byte {}: {cause}", location.offset);
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum BadSignature {
    #[error("not a file of a recording")]
    Magic,
    #[error("format version {0}, and this release reads up to {VERSION}")]
    Version(u64),
}

fn check_signature(file: &File) -> std::result::Result<(), BadSignature> {
    let mut start = [0u64; header::VERSION + 1];
    let read = file.read_exact_at(bytemuck::cast_slice_mut(&mut start), 0);
    match start[header::VERSION] {
        _ if read.is_err() || start[header::MAGIC] != MAGIC => Err(BadSignature::Magic),
        1..=VERSION => Ok(()),
        version => Err(BadSignature::Version(version)),
    }
}
