//! One thread's way into an arena.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use bytemuck::Pod;

use crate::live::Arena;
use crate::live::definition::Definition;
use crate::live::layout::{Tally, chunk};
use crate::live::mapping::prefetch;
use crate::live::record::{Head, Kind, words_of};

/// A reused chunk was last read by the launcher, on another core, so its lines are asked for early.
const PREFETCH_WORDS: usize = 64;

/// Where a record's body is, so that it can be finished while its chunk is still being filled.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    sequence: u64,
    body: usize,
}

/// Appends records to a chunk that no other thread writes. Dropping it seals the chunk.
pub struct Writer<'a> {
    arena: &'a Arena,
    owner: u64,
    sequence: u64,
    /// Empty while there is no chunk.
    words: &'a [AtomicU64],
    end: usize,
}

impl<'a> Writer<'a> {
    pub fn new(arena: &'a Arena, tid: u32) -> Self {
        Self {
            arena,
            owner: tid.into(),
            sequence: 0,
            words: &[],
            end: 0,
        }
    }

    /// One whose chunks stay in the arena for as long as the process lasts.
    pub fn lasting(arena: &'a Arena) -> Self {
        Self {
            arena,
            owner: chunk::LASTING,
            sequence: 0,
            words: &[],
            end: 0,
        }
    }

    /// Whether such a record fits the chunk in hand.
    #[inline]
    pub fn has_room(&self, body_words: usize) -> bool {
        self.end + 1 + body_words <= self.words.len()
    }

    /// Appends a record whose body `fill` writes. With no room it is counted as dropped.
    #[inline(always)]
    pub fn append(
        &mut self,
        kind: Kind,
        detail: u32,
        body_words: usize,
        fill: impl FnOnce(&[AtomicU64]),
    ) -> Option<Place> {
        if !self.has_room(body_words) {
            self.next_chunk()?;
        }
        let (head, body) = self
            .words
            .get(self.end..=self.end + body_words)?
            .split_first()?;
        prefetch(body.as_ptr().wrapping_add(PREFETCH_WORDS));
        head.store(Head::pack(kind, detail, body_words), Relaxed);
        fill(body);
        let place = Place {
            sequence: self.sequence,
            body: self.end + 1,
        };
        self.end = place.body + body_words;
        // Only now does the record exist, so a process killed above leaves no half of one.
        self.words[chunk::USED].store((self.end - chunk::RECORDS) as u64, Release);
        Some(place)
    }

    /// Appends a record of fixed size.
    #[inline]
    pub fn append_fixed(&mut self, kind: Kind, detail: u32, body: &impl Pod) -> Option<Place> {
        let words = words_of(body);
        self.append(kind, detail, words.len(), |body| {
            for (slot, &word) in body.iter().zip(words) {
                slot.store(word, Relaxed);
            }
        })
    }

    /// Appends a definition, in as many records as it takes.
    pub fn define(&mut self, definition: &Definition) {
        for part in definition.parts() {
            self.append(Kind::Definition, definition.kind, part.len(), |body| {
                for (slot, &word) in body.iter().zip(&part) {
                    slot.store(word, Relaxed);
                }
            });
        }
    }

    /// The words from a record's body on, unless its chunk has been sealed since.
    #[inline]
    pub fn reopen(&self, place: Place) -> Option<&[AtomicU64]> {
        (place.sequence == self.sequence && place.sequence != 0).then(|| &self.words[place.body..])
    }

    #[cold]
    fn next_chunk(&mut self) -> Option<()> {
        self.seal();
        let Some((_, words)) = self.arena.take(self.owner) else {
            self.arena.tally(Tally::RecordsDropped, 1);
            return None;
        };
        (self.words, self.end) = (words, chunk::RECORDS);
        self.sequence = words[chunk::SEQUENCE].load(Relaxed);
        Some(())
    }

    fn seal(&mut self) {
        if !self.words.is_empty() && self.owner != chunk::LASTING {
            self.arena.seal(self.words);
        }
        (self.words, self.sequence, self.end) = (&[], 0, 0);
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        self.seal();
    }
}
