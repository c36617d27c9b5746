//! One process's file of chunks, as the process and the launcher share it.
//!
//! A chunk goes round: free, filled by one thread, sealed, copied by the launcher, free. Free chunks are on
//! a lock-free stack, so the file grows only when the launcher lags. A sealed one is only marked, so that
//! none is lost with a reader that is killed.
//! No descriptor stays open, since programs close descriptors that they do not know.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{process, thread};

use crate::live::layout::{CHUNK_BYTES, CHUNK_WORDS, MAGIC, Tally, VERSION, chunk, header};
use crate::live::mapping::{self, Mapping, boottime_ns};
use crate::live::{Control, in_flight};

/// The file grows by this many chunks at most, and the first mapping holds as many.
const STEP_CHUNKS: u32 = 16;
/// Each mapping is twice the one before, so these cover 4 TiB.
const SEGMENTS: usize = 24;
/// With this many chunks waiting (8 MiB), further ones are kept out of the program's memory.
const RESIDENT_BACKLOG: u64 = 512;
/// Chunks that wait for the launcher may take this part of the room that is left, and no more. The
/// program keeps its own shared memory in `/dev/shm`, and dies of `SIGBUS` if that is full.
const BACKLOG_PARTS: u64 = 8;
/// How long a thread waits for the launcher to free a chunk when the file cannot grow.
const PATIENCE_NS: u64 = 2_000_000_000;
/// After waiting in vain, records are dropped at full speed for this long.
const RETRY_NS: u64 = 50_000_000;

pub struct Arena {
    path: PathBuf,
    first: Mapping,
    later: [OnceLock<Mapping>; SEGMENTS - 1],
    growing: Mutex<()>,
    /// When the last attempt to get a chunk failed, or 0 if it succeeded.
    starved_ns: AtomicU64,
}

/// The mapping that holds a chunk, and the first chunk in it.
fn segment_of(index: u32) -> (usize, u32) {
    let segment = (index / STEP_CHUNKS + 1).ilog2();
    (segment as usize, STEP_CHUNKS * ((1 << segment) - 1))
}

impl Arena {
    pub const EXTENSION: &str = "live";

    /// Creates the calling process's file in `folder`.
    pub fn create(folder: &Path, start_ns: u64) -> io::Result<Self> {
        let pid = process::id();
        // After `exec` a process has a second file, so its pid alone will not do.
        let draft = folder.join(format!("{pid}-{}.new", boottime_ns()));
        let file = File::create_new(&draft)?;
        file.lock()?;
        mapping::reserve(&file, 0, CHUNK_BYTES)?;
        let arena = Self::map(&file, draft.with_extension(Self::EXTENSION))?;
        for (at, value) in [
            (chunk::USED, (header::WORDS - chunk::RECORDS) as u64),
            (header::MAGIC, MAGIC),
            (header::VERSION, VERSION),
            (header::PID, pid.into()),
            (header::PARENT_PID, parent_id().into()),
            (header::START_NS, start_ns),
            (header::CHUNKS, 1),
        ] {
            arena.header(at).store(value, Relaxed);
        }
        fs::rename(&draft, &arena.path)?;
        Ok(arena)
    }

    /// Opens another process's file, to move its chunks.
    pub fn attach(path: &Path) -> io::Result<Self> {
        let file = mapping::reopen(path)?;
        if file.metadata()?.len() < CHUNK_BYTES as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Self::map(&file, path.to_owned())
    }

    fn map(file: &File, path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            path,
            first: Mapping::new(file, 0, STEP_CHUNKS as usize * CHUNK_BYTES)?,
            later: Default::default(),
            growing: Mutex::new(()),
            starved_ns: AtomicU64::new(0),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// One of the [`header`] words.
    #[inline]
    pub fn header(&self, at: usize) -> &AtomicU64 {
        &self.first.words()[at]
    }

    pub fn tally(&self, tally: Tally, count: u64) {
        self.header(tally.word()).fetch_add(count, Relaxed);
    }

    pub fn chunk_count(&self) -> u32 {
        self.header(header::CHUNKS).load(Acquire) as u32
    }

    /// `None` if the file has no such chunk, or it cannot be mapped.
    pub fn chunk(&self, index: u32) -> Option<&[AtomicU64]> {
        (index < self.chunk_count()).then(|| self.chunks(index, 1).ok())?
    }

    /// The words of `count` chunks within one mapping.
    fn chunks(&self, index: u32, count: u32) -> io::Result<&[AtomicU64]> {
        let (segment, first_index) = segment_of(index);
        let mapping = match segment.checked_sub(1).map(|later| self.later.get(later)) {
            None => &self.first,
            Some(None) => return Err(io::ErrorKind::FileTooLarge.into()),
            Some(Some(cell)) => match cell.get() {
                Some(mapping) => mapping,
                None => {
                    let offset = first_index as usize * CHUNK_BYTES;
                    let bytes = (STEP_CHUNKS as usize * CHUNK_BYTES) << segment;
                    let mapping = Mapping::new(&mapping::reopen(&self.path)?, offset, bytes)?;
                    cell.get_or_init(|| mapping)
                }
            },
        };
        let start = (index - first_index) as usize * CHUNK_WORDS;
        Ok(&mapping.words()[start..][..count as usize * CHUNK_WORDS])
    }

    /// The upper half of the stack's top counts its changes, so a stale top never matches.
    fn push_free(&self, index: u32, words: &[AtomicU64]) {
        let _ = self
            .header(header::FREE)
            .fetch_update(Release, Relaxed, |top| {
                words[chunk::NEXT].store(top & u64::from(u32::MAX), Relaxed);
                Some((top >> 32).wrapping_add(1) << 32 | u64::from(index))
            });
    }

    fn pop_free(&self) -> Option<u32> {
        let popped = self
            .header(header::FREE)
            .fetch_update(AcqRel, Acquire, |top| {
                let words = self.chunk(top as u32).filter(|_| top as u32 != 0)?;
                Some(
                    (top >> 32).wrapping_add(1) << 32
                        | u64::from(words[chunk::NEXT].load(Relaxed) as u32),
                )
            });
        popped.ok().map(|top| top as u32)
    }

    /// Adds chunks to the file and returns one of them.
    fn grow(&self) -> io::Result<u32> {
        let _alone = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = self.pop_free() {
            return Ok(index);
        }
        let (file, first) = (mapping::reopen(&self.path)?, self.chunk_count());
        let backlog_bytes = self
            .header(header::BACKLOG)
            .load(Relaxed)
            .saturating_mul(CHUNK_BYTES as u64);
        if backlog_bytes > mapping::free_bytes(&file) / BACKLOG_PARTS {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let reserve = |count: u32| {
            mapping::reserve(
                &file,
                first as usize * CHUNK_BYTES,
                count as usize * CHUNK_BYTES,
            )
            .map(|()| count)
        };
        let step = first.min(STEP_CHUNKS - first % STEP_CHUNKS);
        let count = reserve(step).or_else(|_| reserve(1))?;
        let added = self.chunks(first, count)?;
        mapping::populate(added);
        self.header(header::CHUNKS)
            .store((first + count).into(), Release);
        for (index, words) in (first..).zip(added.chunks(CHUNK_WORDS)).skip(1) {
            self.push_free(index, words);
        }
        Ok(first)
    }

    /// Slots are never given back, so they must leave the records their room.
    pub(super) fn has_room_for_slots(&self) -> bool {
        let taken = self
            .all_chunks()
            .filter(|(_, words)| in_flight::has_slots(words));
        let bytes = ((taken.count() + 1) * CHUNK_BYTES) as u64;
        mapping::reopen(&self.path)
            .is_ok_and(|file| bytes <= mapping::free_bytes(&file) / BACKLOG_PARTS)
    }

    /// Waits for the launcher to free a chunk, if it is there and has one to free.
    fn wait_for_free(&self) -> Option<u32> {
        let deadline_ns = boottime_ns() + PATIENCE_NS;
        loop {
            let hopeful = self.header(header::BACKLOG).load(Acquire) > 0
                && boottime_ns() < deadline_ns
                && Control::is_attended(self.path.parent()?);
            let free = self.pop_free();
            if free.is_some() || !hopeful {
                return free;
            }
            thread::sleep(Duration::from_micros(200));
        }
    }

    fn find_chunk(&self) -> Option<u32> {
        if let Some(index) = self.pop_free() {
            self.starved_ns.store(0, Relaxed);
            return Some(index);
        }
        let starved_ns = self.starved_ns.load(Relaxed);
        if starved_ns != 0 && boottime_ns() < starved_ns + RETRY_NS {
            return None;
        }
        // A launcher that let us wait in vain gets no second wait until it frees something.
        let wait = || (starved_ns == 0).then(|| self.wait_for_free())?;
        let found = self.grow().ok().or_else(wait);
        let starved_ns = if found.is_some() { 0 } else { boottime_ns() };
        self.starved_ns.store(starved_ns, Relaxed);
        found
    }

    /// An empty chunk for one thread to fill, or `None` if there is no room.
    pub(crate) fn take(&self, owner: u64) -> Option<(u32, &[AtomicU64])> {
        let index = self.find_chunk()?;
        let words = self.chunk(index)?;
        let sequence = self.header(header::SEQUENCE).fetch_add(1, Relaxed) + 1;
        words[chunk::SEQUENCE].store(sequence, Relaxed);
        words[chunk::TID].store(owner, Relaxed);
        Some((index, words))
    }

    pub(crate) fn seal(&self, words: &[AtomicU64]) {
        let backlog = self.header(header::BACKLOG).fetch_add(1, Relaxed);
        words[chunk::NEXT].store(chunk::SEALED, Release);
        if backlog > RESIDENT_BACKLOG {
            mapping::evict(words);
        }
    }

    /// Lets the chunks leave this process's memory until they are next used.
    pub fn evict(&self) {
        self.all_chunks()
            .for_each(|(_, words)| mapping::evict(words));
    }

    /// Without the header.
    fn all_chunks(&self) -> impl Iterator<Item = (u32, &[AtomicU64])> {
        (1..self.chunk_count()).map_while(|index| Some((index, self.chunk(index)?)))
    }

    /// The sealed chunks, oldest first.
    pub fn sealed(&self) -> Vec<u32> {
        let sealed = self
            .all_chunks()
            .filter(|(_, words)| words[chunk::NEXT].load(Acquire) == chunk::SEALED);
        let backlog = self.header(header::BACKLOG).load(Acquire) as usize;
        let mut sealed = Vec::from_iter(
            sealed
                .take(backlog)
                .map(|(index, words)| (words[chunk::SEQUENCE].load(Relaxed), index)),
        );
        sealed.sort_unstable();
        sealed.into_iter().map(|(_, index)| index).collect()
    }

    /// When the oldest work in flight was submitted.
    pub fn oldest_in_flight_ns(&self) -> Option<u64> {
        self.all_chunks()
            .flat_map(|(_, words)| in_flight::filled(words))
            .map(|body| body[0])
            .min()
    }

    /// Appends a chunk's head and whole records to `out`; nothing if it has no records.
    pub fn snapshot(&self, index: u32, out: &mut Vec<u64>) {
        let Some(words) = self.chunk(index) else {
            return;
        };
        let used = words[chunk::USED].load(Acquire);
        if used == 0 || used > (CHUNK_WORDS - chunk::RECORDS) as u64 {
            return;
        }
        let start = out.len();
        let has_slots = in_flight::has_slots(words);
        let filled = &words[..chunk::RECORDS + if has_slots { 0 } else { used as usize }];
        out.extend(filled.iter().map(|word| word.load(Relaxed)));
        fence(Acquire);
        if has_slots {
            in_flight::snapshot(words, out);
        }
        out[start + chunk::USED] = (out.len() - start - chunk::RECORDS) as u64;
        out[start + chunk::NEXT] = 0;
    }

    /// Gives a sealed chunk back to the process, once its records are safe elsewhere.
    pub fn release(&self, index: u32) {
        if let Some(words) = self.chunk(index) {
            words[chunk::USED].store(0, Relaxed);
            self.push_free(index, words);
            self.header(header::BACKLOG).fetch_sub(1, Release);
        }
    }
}
