//! The second pass: a process's events in order of their start, in little memory.
//!
//! A chunk is loaded when the merge reaches its earliest event and dropped after its last, so only
//! chunks that overlap in time are held together: about one for each thread.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use rocprof_events::Result;
use rocprof_protocol::live::layout::chunk;
use rocprof_protocol::live::record::{Head, Kind, record_at, records};

use super::chunks::{Chunks, Location};

#[derive(Default)]
struct Loaded {
    words: Vec<u64>,
    /// The start and position of each event yet to come, the next one last.
    events: Vec<(u64, usize)>,
}

impl Loaded {
    fn fill(&mut self, chunks: &Chunks, location: Location) -> Result<()> {
        chunks.read(location, &mut self.words)?;
        let is_event = |head: Head| {
            !matches!(
                head.kind,
                Kind::Definition | Kind::Close | Kind::Stacks | Kind::InFlight | Kind::Fault
            )
        };
        let events = records(&self.words).filter(|&(_, head, _)| is_event(head));
        self.events
            .extend(events.map(|(position, _, body)| (body[0], position)));
        self.events.sort_unstable_by(|a, b| b.cmp(a));
        Ok(())
    }
}

/// Calls `visit` with each event's thread, head and body. Ties go in the order of writing.
pub fn in_order(
    chunks: &Chunks,
    mut starts: Vec<(u64, Location)>,
    advance: &mut dyn FnMut(u64),
    mut visit: impl FnMut(u32, Head, &[u64]) -> Result<()>,
) -> Result<()> {
    starts.sort_unstable_by_key(|(start_ns, location)| Reverse((*start_ns, location.sequence)));
    let (mut slots, mut vacant) = (Vec::<Loaded>::new(), Vec::new());
    let mut heap: BinaryHeap<Reverse<(u64, u64, usize)>> = BinaryHeap::new();
    loop {
        let is_due =
            |(start_ns, _): &mut (u64, _)| heap.peek().is_none_or(|next| *start_ns <= next.0.0);
        if let Some((_, location)) = starts.pop_if(is_due) {
            let slot = vacant.pop().unwrap_or_else(|| {
                slots.push(Loaded::default());
                slots.len() - 1
            });
            slots[slot].fill(chunks, location)?;
            advance(location.words as u64 * 8);
            let first = slots[slot].events.last();
            heap.extend(first.map(|&(start_ns, _)| Reverse((start_ns, location.sequence, slot))));
            continue;
        }
        let Some(mut next) = heap.peek_mut() else {
            return Ok(());
        };
        let slot = next.0.2;
        let Loaded { words, events } = &mut slots[slot];
        if let Some((head, body)) = events
            .pop()
            .and_then(|(_, position)| record_at(words, position))
        {
            visit(words[chunk::TID] as u32, head, body)?;
        }
        match events.last() {
            Some(&(start_ns, _)) => next.0.0 = start_ns,
            None => {
                PeekMut::pop(next);
                vacant.push(slot);
            }
        }
    }
}
