//! Notes the barrier at which a queue stands still. Barriers are not followed one by one, as that would cost each a signal.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rocprof_abi::hsa::{PACKET_INVALID, Signal};
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::in_flight::{Slot, Work};
use rocprof_protocol::live::record::Dispatch;

use super::{Queue, Submitting, all};
use crate::hsa::flights::READ_INDEX_LAG;
use crate::process::{self, lock};
use crate::subscribers::recorder;
use crate::thread;

/// A shorter wait is not worth a look at the other queues.
const LEAST_NS: u64 = 10_000_000;

#[derive(Default)]
pub(super) struct Wait {
    /// The index of the barrier, and when it was first seen at the head of the queue.
    seen: Option<(u64, u64)>,
    slot: Option<Slot<'static>>,
}

pub fn note_waits(now_ns: u64) {
    for queue in all() {
        if let Some((index, signal)) = queue.new_wait(now_ns) {
            let awaited = all()
                .find_map(|other| lock(&other.submitting).as_ref()?.id_if_it_completes(signal));
            queue.record_wait(index, awaited.unwrap_or(0));
        }
    }
}

impl Submitting {
    pub(super) fn end_wait(&mut self) {
        self.wait.seen = None;
        self.slots
            .free
            .extend(self.wait.slot.take().inspect(|slot| slot.clear()));
    }

    /// The first packet that the GPU has not taken, if it is a barrier that waits for a signal.
    fn waiting_barrier(&self) -> Option<u64> {
        let (first, header) = (self.ring.read_index(), |index| {
            self.ring.packet(index).header.load(Acquire)
        });
        let index = (first..self.published.min(first + READ_INDEX_LAG))
            .find(|&index| header(index) as u8 != PACKET_INVALID)?;
        self.ring
            .packet(index)
            .barrier_waits(header(index))?
            .then_some(index)
    }

    fn id_if_it_completes(&self, signal: Signal) -> Option<u32> {
        // The packet before the read index may still be running.
        let mut unfinished = (self.ring.read_index().saturating_sub(1)..self.published)
            .take(self.ring.size as usize);
        unfinished
            .any(|index| self.ring.packet(index).completion_signal.load(Relaxed) == signal.0)
            .then_some(self.identity.id)
    }
}

impl Queue {
    /// A barrier that has now waited long enough to be recorded, with its signal.
    fn new_wait(&self, now_ns: u64) -> Option<(u64, Signal)> {
        let mut state = lock(&self.submitting);
        let state = state
            .as_mut()
            .filter(|state| state.relay.is_none() && self.is_followed())?;
        let index = state.waiting_barrier();
        if state.wait.seen.map(|seen| seen.0) != index {
            state.end_wait();
            state.wait.seen = index.map(|index| (index, now_ns));
        }
        let (index, since_ns) = state
            .wait
            .seen
            .filter(|_| state.wait.slot.is_none() && recorder::is_taking(Tracing::KERNELS))?;
        (now_ns - since_ns >= LEAST_NS).then(|| (index, state.ring.packet(index).awaited()))
    }

    fn record_wait(&self, index: u64, awaited_queue: u32) -> Option<()> {
        let mut state = lock(&self.submitting);
        let state = state.as_mut()?;
        let (_, since_ns) = state.wait.seen.filter(|seen| seen.0 == index)?;
        let record = Dispatch {
            origin: self.authors.of(index, thread::current()).0,
            kernel: awaited_queue,
            queue: state.identity.id,
            agent: state.identity.agent,
            ..Dispatch::default()
        };
        state
            .wait
            .slot
            .insert(state.slots.take(process::arena)?)
            .fill(since_ns, Work::Barrier(index), &record);
        Some(())
    }
}
