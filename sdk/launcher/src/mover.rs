//! Moves records from the live files, which are on small local storage, to the recording.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, io};

use rocprof_events::{Error, Result};
use rocprof_protocol::live::layout::{chunk, header};
use rocprof_protocol::live::{
    Arena, RING_EXTENSION, boottime_ns, in_flight, is_held, piece, reopen,
};

use rocprof_formats::recording::{CHUNKS_EXTENSION, at};

use crate::ring::Ring;
use crate::stored;

const CHUNKS_PER_WRITE: usize = 32;
/// How often we look for processes that have gone, whose live files can then go too.
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);
/// How often half-filled chunks are copied, in case the node's storage is wiped with the job.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

/// What is done with the records of a live folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Move,
    /// Those of the processes that are traced in this window of a run on standby are moved.
    MoveWindow(u64),
    /// They go to a ring of so many bytes for each process.
    KeepLatest(u64),
    /// A flight recorder's are copied, and stay where they are.
    Copy,
}

pub struct Mover {
    task: Task,
    /// The pieces of code that have been copied, and left for later recordings.
    copied: BTreeSet<PathBuf>,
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
    ring: Option<Ring>,
    /// The sequence number and fill of each chunk at the last checkpoint.
    saved: Vec<(u64, u64)>,
}

impl Mover {
    pub fn new(live_folder: &Path, folder: &Path) -> Self {
        Self::with_task(live_folder, folder, Task::Move)
    }

    pub(crate) fn with_task(live_folder: &Path, folder: &Path, task: Task) -> Self {
        Self {
            task,
            copied: BTreeSet::new(),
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
        for process in self
            .followed
            .values_mut()
            .filter(|process| process.is_part_of(self.task))
        {
            match process.move_sealed(&mut self.buffer) {
                Ok(has_moved) => moved |= has_moved,
                Err(failure) => self.failure = Some(failure),
            }
            if checkpoint && process.ring.is_none() {
                let _ = process.store_changed(&mut self.buffer);
            }
        }
        if is_due(&mut self.last_census, CENSUS_INTERVAL) {
            self.retire_gone();
            let _ = stored::restore();
        }
        moved
    }

    pub(crate) fn arenas(&self) -> impl Iterator<Item = &Arena> {
        self.followed.values().map(|process| &process.arena)
    }

    pub(crate) fn has_faults(&mut self) -> bool {
        self.find_processes();
        self.arenas()
            .any(|arena| arena.header(header::FAULTS).load(Relaxed) > 0)
    }

    /// Lets go of a flight recorder's process that has gone, and of its records.
    pub(crate) fn drop_process(&mut self, live: &Path) {
        self.followed.remove(live);
        [live, &live.with_extension(RING_EXTENSION)]
            .into_iter()
            .for_each(|path| drop(fs::remove_file(path)));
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
        let is_copy = self.task == Task::Copy;
        for process in self
            .followed
            .values_mut()
            .filter(|process| process.is_part_of(self.task))
        {
            let is_running = is_held(process.arena.path());
            if !is_running && !is_copy {
                continue;
            }
            process
                .arena
                .header(header::LEFT_RUNNING_NS)
                .store(if is_running { boottime_ns() } else { 0 }, Relaxed);
            let stored = if is_copy {
                process.copy(&mut self.buffer)
            } else {
                process.store_all(&mut self.buffer)
            };
            // A later recording may see how it ends.
            if self.task != Task::Move {
                process
                    .arena
                    .header(header::LEFT_RUNNING_NS)
                    .store(0, Relaxed);
            }
            stored?;
        }
        self.retire_gone();
        self.failure.map_or_else(stored::restore, Err)
    }

    fn live_files(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.live_folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect()
    }

    pub(crate) fn find_processes(&mut self) {
        self.live_files()
            .into_iter()
            .for_each(|live| self.follow(live));
    }

    fn discover(&mut self) {
        for live in self.live_files() {
            let is_piece = live
                .extension()
                .is_some_and(|found| found == piece::EXTENSION);
            if is_piece && !matches!(self.task, Task::KeepLatest(_)) && !self.copied.contains(&live)
            {
                match copy(
                    &live,
                    &self.folder.join(live.file_name().unwrap_or_default()),
                ) {
                    Ok(()) if self.task == Task::Move => drop(fs::remove_file(&live)),
                    Ok(()) => drop(self.copied.insert(live.clone())),
                    Err(failure) => self.failure = Some(failure),
                }
            }
            self.follow(live);
        }
    }

    fn follow(&mut self, live: PathBuf) {
        if live
            .extension()
            .is_none_or(|found| found != Arena::EXTENSION)
            || self.followed.contains_key(&live)
        {
            return;
        }
        match Arena::attach(&live) {
            Ok(arena) => {
                let path = self.folder.join(live.file_name().unwrap_or_default());
                let process =
                    Followed::new(arena, path.with_extension(CHUNKS_EXTENSION), self.task);
                self.followed.insert(live, process);
            }
            Err(cause) => self.failure = Some(at(&live)(cause)),
        }
    }

    fn retire_gone(&mut self) {
        self.followed.retain(|live, process| {
            if is_held(live) {
                return true;
            }
            let gone_ns = process.arena.header(header::GONE_NS);
            let _ = gone_ns.compare_exchange(0, boottime_ns(), Relaxed, Relaxed);
            if matches!(self.task, Task::KeepLatest(_) | Task::Copy) {
                return true;
            }
            if process.is_part_of(self.task)
                && let Err(failure) = process.store_all(&mut self.buffer)
            {
                self.failure = Some(failure);
                return true;
            }
            self.gone
                .push((process.pid(), process.path.clone(), process.stored_bytes));
            fs::remove_file(live).is_err()
        });
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut bytes = Vec::new();
    reopen(from)
        .and_then(|mut file| io::copy(&mut file, &mut bytes))
        .map_err(at(from))?;
    stored::write_at(to, &bytes, 0)
}

fn is_due(last: &mut Instant, interval: Duration) -> bool {
    let due = last.elapsed() >= interval;
    if due {
        *last = Instant::now();
    }
    due
}

impl Followed {
    fn new(arena: Arena, path: PathBuf, task: Task) -> Self {
        Self {
            arena,
            path,
            stored_bytes: 0,
            ring: match task {
                Task::KeepLatest(bytes) => Some(Ring::new(bytes)),
                _ => None,
            },
            saved: Vec::new(),
        }
    }

    fn pid(&self) -> u32 {
        self.arena.header(header::PID).load(Relaxed) as u32
    }

    fn is_part_of(&self, task: Task) -> bool {
        !matches!(task, Task::MoveWindow(number) if self.arena.header(header::JOINED).load(Relaxed) != number)
    }

    fn move_sealed(&mut self, buffer: &mut Vec<u64>) -> Result<bool> {
        let sealed = self.arena.sealed();
        for batch in sealed.chunks(CHUNKS_PER_WRITE) {
            match &mut self.ring {
                Some(ring) => ring
                    .add(&self.arena, batch, buffer)
                    .map_err(at(self.arena.path()))?,
                None => self.store(batch, buffer)?,
            }
            batch.iter().for_each(|&index| self.arena.release(index));
        }
        Ok(!sealed.is_empty())
    }

    fn copy(&mut self, buffer: &mut Vec<u64>) -> Result<()> {
        let ring = self.arena.path().with_extension(RING_EXTENSION);
        self.store_changed(buffer)?;
        if ring.exists() {
            copy(&ring, &self.path.with_extension(RING_EXTENSION))?;
        }
        Ok(())
    }

    /// Copies the chunks that have gained records since the last time, and then the header.
    fn store_changed(&mut self, buffer: &mut Vec<u64>) -> Result<()> {
        let state = |index| {
            let words = self.arena.chunk(index)?;
            // Slots change in place.
            let slots = in_flight::filled(words).fold(0, |sum, body| {
                body[0].wrapping_add(body[1]).wrapping_add(sum)
            });
            Some((
                words[chunk::SEQUENCE].load(Relaxed).wrapping_add(slots),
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
