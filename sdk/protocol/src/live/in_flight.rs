//! Slots that hold a piece of work from its submission until it has been recorded as finished.
//!
//! A slot is a record in a chunk that is never sealed. So what had not finished is in the file however
//! the process ends, and however long ago it was submitted.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

use bytemuck::Pod;

use crate::live::Arena;
use crate::live::layout::chunk;
use crate::live::mapping::prefetch;
use crate::live::record::{Dispatch, Head, Kind, words_of};

/// Those of the largest record that a slot holds.
pub const WORDS: usize = size_of::<Dispatch>() / 8;
/// The record that a slot holds. In place of its start it has the time of its submission, which is 0 in
/// a free slot, and in place of its end the [`Work`].
pub type Body = [u64; WORDS];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// With the index of its packet. The record is a `Dispatch`.
    Dispatch(u64),
    /// The same. Its `kernel` is the queue that it waits for, or 0.
    Barrier(u64),
    /// With the detail of its record, which is a `MemoryCopy`.
    Copy(u32),
}

impl Work {
    #[inline]
    fn pack(self) -> u64 {
        match self {
            Self::Dispatch(index) => index << 2,
            Self::Barrier(index) => index << 2 | 1,
            Self::Copy(direction) => u64::from(direction) << 2 | 2,
        }
    }

    pub fn of(body: &Body) -> Self {
        match (body[1] & 3, body[1] >> 2) {
            (0, index) => Self::Dispatch(index),
            (1, index) => Self::Barrier(index),
            (_, direction) => Self::Copy(direction as u32),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Slot<'a>(&'a [AtomicU64; WORDS]);

impl Slot<'_> {
    #[inline]
    pub fn fill(self, submitted_ns: u64, work: Work, record: &impl Pod) {
        for (word, &value) in self.0.iter().zip(words_of(record)).skip(2) {
            word.store(value, Relaxed);
        }
        self.0[1].store(work.pack(), Relaxed);
        self.0[0].store(submitted_ns.max(1), Release);
    }

    #[inline]
    pub fn clear(self) {
        self.0[0].store(0, Release);
    }
}

/// So many pieces of work go without a slot before room is asked for again.
const RETRY_TAKES: u32 = 4096;

pub struct Slots<'a> {
    pub free: Vec<Slot<'a>>,
    /// How many more takes fail at once.
    refusals: u32,
}

impl Default for Slots<'_> {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl<'a> Slots<'a> {
    pub const fn new(free: Vec<Slot<'a>>) -> Self {
        Self { free, refusals: 0 }
    }

    /// `None` if the file has no room.
    #[inline]
    pub fn take(&mut self, arena: impl FnOnce() -> Option<&'a Arena>) -> Option<Slot<'a>> {
        if self.free.is_empty() {
            self.add_chunk(arena()?)?;
        }
        let slot = self.free.pop();
        // Another thread has cleared the next ones.
        if let Some(later) = self.free.len().checked_sub(2) {
            [0, WORDS / 2, WORDS - 1]
                .into_iter()
                .for_each(|word| prefetch(&self.free[later].0[word]));
        }
        slot
    }

    #[cold]
    fn add_chunk(&mut self, arena: &'a Arena) -> Option<()> {
        let is_refused = self.refusals > 0 || !arena.has_room_for_slots();
        self.refusals = if is_refused {
            self.refusals.checked_sub(1).unwrap_or(RETRY_TAKES)
        } else {
            0
        };
        let (_, words) = (!is_refused).then(|| arena.take(0))??;
        for record in records(words) {
            record[0].store(Head::pack(Kind::InFlight, 0, WORDS), Relaxed);
            let slot = Slot(record.last_chunk()?);
            slot.clear();
            self.free.push(slot);
        }
        words[chunk::TID].store(chunk::IN_FLIGHT, Release);
        words[chunk::USED].store((records(words).len() * (WORDS + 1)) as u64, Release);
        Some(())
    }
}

fn records(words: &[AtomicU64]) -> &[[AtomicU64; WORDS + 1]] {
    words[chunk::RECORDS..].as_chunks().0
}

pub fn has_slots(words: &[AtomicU64]) -> bool {
    words[chunk::TID].load(Acquire) == chunk::IN_FLIGHT
}

/// What the slots of a chunk hold. One that changes while it is read has finished.
pub fn filled(words: &[AtomicU64]) -> impl Iterator<Item = Body> {
    let records = if has_slots(words) {
        records(words)
    } else {
        &[]
    };
    records.iter().filter_map(|[_, slot @ ..]| {
        let submitted_ns = Some(slot[0].load(Acquire)).filter(|&ns| ns != 0)?;
        let body = slot.each_ref().map(|word| word.load(Relaxed));
        fence(Acquire);
        ([slot[0].load(Relaxed), slot[1].load(Relaxed)] == [submitted_ns, body[1]]).then_some(body)
    })
}

/// A chunk with no filled slot gives a free one, so that the copy is never empty and replaces any earlier one.
pub(super) fn snapshot(words: &[AtomicU64], out: &mut Vec<u64>) {
    let mut bodies = filled(words);
    for body in [bodies.next().unwrap_or_default()]
        .into_iter()
        .chain(bodies)
    {
        out.push(Head::pack(Kind::InFlight, 0, WORDS));
        out.extend(body);
    }
}
