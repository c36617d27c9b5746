//! Makes a record of each packet as it is published, and gives it a signal by which we learn of its end.

use std::sync::atomic::Ordering::{Relaxed, Release};

use rocprof_abi::hsa::{HEADER_BARRIER, Packet, Signal};
use rocprof_protocol::live::in_flight::Work;
use rocprof_protocol::live::prefetch;
use rocprof_protocol::live::record::Dispatch;
use rocprof_protocol::tool::Notice;

use super::{Queue, Submitting};
use crate::hsa::completion::{Completion, LiveSignal};
use crate::hsa::flights::Flight;
use crate::hsa::{code, counting, kept_code, pc_sampling};
use crate::subscribers::Audience;
use crate::{opencl, process, thread};

impl Submitting {
    /// Samples name the slot of their dispatch, so the reader must know what each slot held.
    #[inline]
    fn note_slot(&self, recorded: Option<&Dispatch>) {
        if self.is_sampled {
            pc_sampling::note_slot(
                &self.ring,
                self.identity.agent,
                self.published,
                recorded.copied().unwrap_or_default(),
            );
        }
    }

    /// How we will learn that a packet has finished.
    #[inline]
    fn completion_of(&mut self, packet: &Packet) -> Option<Completion> {
        match LiveSignal::passed(Signal(packet.completion_signal.load(Relaxed))) {
            None => self
                .signals
                .pop()
                .or_else(LiveSignal::for_polling)
                .map(Completion::Pooled),
            Some(theirs) => Completion::through(theirs),
        }
    }
}

impl Queue {
    #[inline]
    pub(super) fn watch(&self, state: &mut Submitting, packet: &Packet, header: u16) {
        let thread = thread::current();
        let (origin, label, mut audience) = self.authors.of(state.published, thread);
        // Even a dispatch that nobody wants must keep clear of those that are counted.
        if audience.is_empty() && state.relay.is_none() {
            return state.note_slot(None);
        }
        let numbering = thread.process.filter(|_| !audience.is_empty());
        let kernel = code::KERNELS
            .find_and_tell(
                packet.kernel_object,
                &state.kernels,
                kept_code::note_dispatch,
            )
            .unwrap_or(0);
        let record = Dispatch {
            id: numbering.map_or(0, |process| process.last_dispatch.fetch_add(1, Relaxed) + 1),
            origin: opencl::origin(kernel, packet.grid(header)[0], origin),
            label,
            kernel,
            queue: state.identity.id,
            agent: state.identity.agent,
            lds_bytes: packet.group_segment_bytes,
            scratch_bytes: packet.private_segment_bytes,
            grid: packet.grid(header),
            workgroup: packet.workgroup,
            ..Dispatch::default()
        };
        audience.publish(&Notice::Submitted(&record));
        state.note_slot(audience.is_recorded.then_some(&record));
        // With no signal to be had, it goes on as it is and is counted as missing.
        let Some(completion) = state.completion_of(packet) else {
            return audience.publish(&Notice::Missed(1));
        };
        let admitted = match &mut state.relay {
            Some(relay) => Some(relay.admit(state.published, &record, &mut audience)),
            None => {
                counting::refuse(record.id, &audience);
                None
            }
        };
        // The clock is read only where the kernel may start at once, or a tool may have times of its own.
        // Otherwise the start of the launch, if that is recorded, or the kernel before it is the bound.
        state.submitted_ns = match self.outstanding() == 0 || !audience.tools.is_empty() {
            true => thread.clock.now_ns(),
            false => thread.clock.latest_ns().max(state.submitted_ns),
        };
        // The collecting thread was the last to read this memory, on another core.
        let later = state
            .fresh
            .as_ptr()
            .wrapping_add(state.fresh.len() + 2)
            .cast::<[u8; 64]>();
        (0..size_of::<Flight>().div_ceil(64)).for_each(|line| prefetch(later.wrapping_add(line)));
        let slot = audience
            .is_recorded
            .then(|| state.slots.take(process::arena))
            .flatten();
        slot.inspect(|slot| {
            slot.fill(state.submitted_ns, Work::Dispatch(state.published), &record)
        });
        let flight = Flight {
            completion,
            slot,
            index: state.published,
            has_barrier: header & HEADER_BARRIER != 0,
            submitted_ns: state.submitted_ns,
            _admitted: admitted,
            audience,
            record,
            is_waiting_barrier: None,
        };
        self.take_off(state, packet, flight);
    }

    /// Times a barrier, which may be HIP's record of an event or its wait for one.
    #[cold]
    pub(super) fn watch_barrier(&self, state: &mut Submitting, packet: &Packet, header: u16) {
        let Some((waits, completion)) = packet
            .barrier_waits(header)
            .and_then(|waits| Some((waits, state.completion_of(packet)?)))
        else {
            return;
        };
        let thread = thread::current();
        let flight = Flight {
            completion,
            index: state.published,
            has_barrier: header & HEADER_BARRIER != 0,
            submitted_ns: thread.clock.now_ns(),
            _admitted: None,
            slot: None,
            audience: Audience::default(),
            record: Dispatch {
                origin: self.authors.of(state.published, thread).0,
                queue: state.identity.id,
                agent: state.identity.agent,
                ..Dispatch::default()
            },
            is_waiting_barrier: Some(waits),
        };
        self.take_off(state, packet, flight);
    }

    #[inline(always)]
    fn take_off(&self, state: &mut Submitting, packet: &Packet, flight: Flight) {
        let completion = flight.completion;
        state.fresh.push(flight);
        packet
            .completion_signal
            .store(completion.signal().handle().0, Relaxed);
        if let Completion::Borrowed(_) = completion {
            self.borrowed.fetch_add(1, Release);
        }
        self.submitted
            .store(self.submitted.load(Relaxed) + 1, Release);
    }
}
