//! Moves records from the live files, which are on small local storage, to the recording.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rocprof_events::{Error, Result};
use rocprof_protocol::live::layout::{chunk, header};
use rocprof_protocol::live::{Arena, boottime_ns, is_held, piece};

use rocprof_formats::recording::{CHUNKS_EXTENSION, at};

use crate::stored;

const CHUNKS_PER_WRITE: usize = 32;
/// How often we look for processes that have gone, whose live files can then go too.
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);
/// How often half-filled chunks are copied, in case the node's storage is wiped with the job.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

pub struct Mover {
    live_folder: PathBuf,
    folder: PathBuf,
    followed: BTreeMap<PathBuf, Followed>,
    /// The pid, the stored file and its length of each process that has gone.
    gone: Vec<(u32, PathBuf, u64)>,
    last_census: Instant,
    last_checkpoint: Instant,
    failure: Option<Error>,
    buffer: Vec<u64>,
}

struct Followed {
    arena: Arena,
    path: PathBuf,
    stored_bytes: u64,
    /// Sealed chunks that could not be stored yet.
    waiting: Vec<u32>,
    /// The sequence number and fill of each chunk at the last checkpoint.
    saved: Vec<(u64, u64)>,
}

impl Mover {
    pub fn new(live_folder: &Path, folder: &Path) -> Self {
        Self {
            live_folder: live_folder.to_owned(),
            folder: folder.to_owned(),
            followed: BTreeMap::new(),
            gone: Vec::new(),
            last_census: Instant::now(),
            last_checkpoint: Instant::now(),
            failure: None,
            buffer: Vec::new(),
        }
    }

    /// Moves what is ready, and returns whether there was any. What cannot be stored stays live.
    pub fn step(&mut self) -> bool {
        self.discover();
        let mut moved = false;
        let checkpoint = is_due(&mut self.last_checkpoint, CHECKPOINT_INTERVAL);
        for process in self.followed.values_mut() {
            match process.move_sealed(&mut self.buffer) {
                Ok(has_moved) => moved |= has_moved,
                Err(failure) => self.failure = Some(failure),
            }
            if checkpoint {
                let _ = process.store_changed(&mut self.buffer);
            }
        }
        if is_due(&mut self.last_census, CENSUS_INTERVAL) {
            self.retire_gone();
            let _ = stored::restore();
        }
        moved
    }

    /// Why records last had to stay in their live file.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// Notes that a signal killed this process, which only its parent can know.
    pub fn note_signal(&mut self, pid: u32, signal: i32) -> Result<()> {
        self.discover();
        self.retire_gone();
        if let Some(process) = self.followed.values().rfind(|process| process.pid() == pid) {
            process
                .arena
                .header(header::SIGNAL)
                .store(signal as u64, Relaxed);
        } else if let Some((_, path, end)) = self.gone.iter().rfind(|gone| gone.0 == pid) {
            // The header is the last thing stored of a process that has gone.
            let offset = end.saturating_sub((header::WORDS - header::SIGNAL) as u64 * 8);
            stored::write_at(path, &(signal as u64).to_le_bytes(), offset)?;
        }
        Ok(())
    }

    /// Stores all that is left. After an error the live files hold the rest, and must be kept.
    pub fn finish(mut self) -> Result<()> {
        self.failure = None;
        self.discover();
        self.retire_gone();
        for process in self
            .followed
            .values_mut()
            .filter(|process| is_held(process.arena.path()))
        {
            process
                .arena
                .header(header::LEFT_RUNNING_NS)
                .store(boottime_ns(), Relaxed);
            process.store_all(&mut self.buffer)?;
        }
        self.retire_gone();
        self.failure.map_or_else(stored::restore, Err)
    }

    fn discover(&mut self) {
        let entries = fs::read_dir(&self.live_folder)
            .into_iter()
            .flatten()
            .flatten();
        for live in entries.map(|entry| entry.path()) {
            if live
                .extension()
                .is_some_and(|found| found == piece::EXTENSION)
            {
                let path = self.folder.join(live.file_name().unwrap_or_default());
                match fs::read(&live)
                    .map_err(at(&live))
                    .and_then(|bytes| stored::write_at(&path, &bytes, 0))
                {
                    Ok(()) => drop(fs::remove_file(&live)),
                    Err(failure) => self.failure = Some(failure),
                }
            }
            let is_live = live
                .extension()
                .is_some_and(|found| found == Arena::EXTENSION);
            if !is_live || self.followed.contains_key(&live) {
                continue;
            }
            match Arena::attach(&live) {
                Ok(arena) => {
                    let path = self.folder.join(live.file_name().unwrap_or_default());
                    let process = Followed::new(arena, path.with_extension(CHUNKS_EXTENSION));
                    self.followed.insert(live, process);
                }
                Err(cause) => self.failure = Some(at(&live)(cause)),
            }
        }
    }

    fn retire_gone(&mut self) {
        self.followed.retain(|live, process| {
            if is_held(live) {
                return true;
            }
            let gone_ns = process.arena.header(header::GONE_NS);
            let _ = gone_ns.compare_exchange(0, boottime_ns(), Relaxed, Relaxed);
            if let Err(failure) = process.store_all(&mut self.buffer) {
                self.failure = Some(failure);
                return true;
            }
            self.gone
                .push((process.pid(), process.path.clone(), process.stored_bytes));
            fs::remove_file(live).is_err()
        });
    }
}

fn is_due(last: &mut Instant, interval: Duration) -> bool {
    let due = last.elapsed() >= interval;
    if due {
        *last = Instant::now();
    }
    due
}

impl Followed {
    fn new(arena: Arena, path: PathBuf) -> Self {
        Self {
            arena,
            path,
            stored_bytes: 0,
            waiting: Vec::new(),
            saved: Vec::new(),
        }
    }

    fn pid(&self) -> u32 {
        self.arena.header(header::PID).load(Relaxed) as u32
    }

    fn move_sealed(&mut self, buffer: &mut Vec<u64>) -> Result<bool> {
        self.waiting.extend(self.arena.take_sealed());
        let waiting = std::mem::take(&mut self.waiting);
        for (number, batch) in waiting.chunks(CHUNKS_PER_WRITE).enumerate() {
            if let Err(failure) = self.store(batch, buffer) {
                self.waiting = waiting[number * CHUNKS_PER_WRITE..].to_vec();
                return Err(failure);
            }
            batch.iter().for_each(|&index| self.arena.release(index));
        }
        Ok(!waiting.is_empty())
    }

    /// Copies the chunks that have gained records since the last time, and then the header.
    fn store_changed(&mut self, buffer: &mut Vec<u64>) -> Result<()> {
        let state = |index| {
            let words = self.arena.chunk(index)?;
            Some((
                words[chunk::SEQUENCE].load(Relaxed),
                words[chunk::USED].load(Relaxed),
            ))
        };
        let now: Vec<_> = (0..self.arena.chunk_count()).map_while(state).collect();
        let is_new =
            |&index: &usize| now[index].1 > 0 && self.saved.get(index) != Some(&now[index]);
        let changed: Vec<u32> = (0..now.len())
            .rev()
            .filter(is_new)
            .map(|index| index as u32)
            .collect();
        for batch in changed.chunks(CHUNKS_PER_WRITE) {
            self.store(batch, buffer)?;
        }
        if changed.last().is_some_and(|&index| index != 0) {
            self.store(&[0], buffer)?;
        }
        self.saved = now;
        Ok(())
    }

    /// A call may have ended in a chunk that has not grown, so at the end every chunk is copied.
    fn store_all(&mut self, buffer: &mut Vec<u64>) -> Result<()> {
        self.move_sealed(buffer)?;
        self.saved.clear();
        self.store_changed(buffer)
    }

    /// Appends whole chunks or nothing. The file begins with a copy of the header.
    fn store(&mut self, indices: &[u32], buffer: &mut Vec<u64>) -> Result<()> {
        buffer.clear();
        let header = (self.stored_bytes == 0).then_some(&0);
        header
            .into_iter()
            .chain(indices)
            .for_each(|&index| self.arena.snapshot(index, buffer));
        let bytes: &[u8] = bytemuck::cast_slice(buffer);
        stored::write_at(&self.path, bytes, self.stored_bytes)?;
        self.stored_bytes += bytes.len() as u64;
        Ok(())
    }
}
