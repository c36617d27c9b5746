//! The dispatches of one queue that the GPU has been given, until each is published.

use std::collections::VecDeque;

use rocprof_abi::hsa::Agent;
use rocprof_protocol::live::in_flight::Slot;
use rocprof_protocol::live::layout::{Tally, header};
use rocprof_protocol::live::record::Dispatch;
use rocprof_protocol::tool::Notice;

use super::completion::{Completion, LiveSignal};
use super::counting::Admitted;
use super::skew::SkewCorrection;
use crate::subscribers::{Audience, recorder};

/// How far past the read index a packet might have finished, since the GPU reports it lazily.
pub const READ_INDEX_LAG: u64 = 256;
/// So many dispatches behind an unfinished one are searched for proof that its signal was lost.
const LOOK_AHEAD: usize = 256;

pub struct Flight {
    pub completion: Completion,
    pub index: u64,
    pub has_barrier: bool,
    pub submitted_ns: u64,
    /// While counting, this tells the other queues that the dispatch is running, until it is dropped.
    pub _admitted: Option<Admitted>,
    pub audience: Audience,
    pub record: Dispatch,
    /// Where the live file has it until it has finished.
    pub slot: Option<Slot<'static>>,
    /// `None` for a kernel. Of a barrier, whether it waits for a signal.
    pub is_waiting_barrier: Option<bool>,
}

#[derive(Default)]
pub struct Collecting {
    flights: VecDeque<Flight>,
    /// Those just taken over from the launching threads.
    pub incoming: Vec<Flight>,
    /// Ours, ready to be used again.
    pub signals: Vec<LiveSignal>,
    pub slots: Vec<Slot<'static>>,
    pub skew: SkewCorrection,
}

/// How many flights have ended, and how many of them had the program's own signal.
#[derive(Default)]
pub struct Gone {
    pub all: usize,
    pub borrowed: usize,
}

impl Gone {
    fn add(&mut self, flight: &Flight) {
        self.all += 1;
        self.borrowed += usize::from(matches!(flight.completion, Completion::Borrowed(_)));
    }
}

impl Collecting {
    /// Publishes every dispatch that has finished.
    pub fn land(&mut self, agent: Agent, read_index: u64) -> Gone {
        self.flights.extend(self.incoming.drain(..));
        let (mut gone, mut waiting, mut recorded) = (Gone::default(), 0, 0);
        let mut ended_before = 0;
        while let Some(flight) = self.flights.get(waiting) {
            // Behind an unfinished dispatch, only those that may overtake it can have finished.
            if waiting > 0 && (flight.has_barrier || flight.index > read_index + READ_INDEX_LAG) {
                break;
            }
            let mut is_done = flight.completion.is_done();
            if !is_done && waiting == 0 && flight.index >= ended_before {
                ended_before = self.ended_before(read_index);
                is_done = flight.completion.is_done();
            }
            // The program waits for a relayed signal, so that one is never given up.
            let is_relayed = matches!(flight.completion, Completion::Relayed { .. });
            if !is_done && (flight.index >= ended_before || is_relayed) {
                waiting += 1;
                continue;
            }
            let flight = &mut self.flights[waiting];
            if is_done {
                flight.publish(agent, &mut self.skew);
                flight.completion.pass_on();
                if let Completion::Pooled(signal) = flight.completion {
                    signal.rearm();
                    self.signals.push(signal);
                }
            } else {
                // Its signal is not used again, in case the GPU writes it after all.
                flight.audience.miss(Tally::UntimedDispatches, 1);
            }
            self.slots.extend(flight.slot.inspect(|slot| slot.clear()));
            recorded += i64::from(flight.audience.is_recorded);
            gone.add(flight);
            match waiting {
                0 => drop(self.flights.pop_front()),
                _ => drop(self.flights.remove(waiting)),
            }
        }
        recorder::count(header::DISPATCHES_COLLECTED, recorded);
        gone
    }

    /// An index before which all packets have ended: that of a finished dispatch with the barrier bit.
    /// One of them whose signal is still not complete has run without it.
    fn ended_before(&self, read_index: u64) -> u64 {
        let ahead = self.flights.iter().take(LOOK_AHEAD);
        let mut started = ahead.take_while(|flight| flight.index < read_index);
        let proof = started.find(|flight| flight.has_barrier && flight.completion.is_done());
        proof.map_or(0, |flight| flight.index)
    }

    /// Gives up on unfinished dispatches, which the reader then counts as missing.
    pub fn abandon(&mut self, is_lost: impl Fn(&Flight) -> bool) -> Gone {
        let mut gone = Gone::default();
        self.flights.retain_mut(|flight| {
            let is_lost = is_lost(flight);
            if is_lost {
                gone.add(flight);
                flight.audience.publish(&Notice::Missed(1));
                // Work that the program leaves behind as it ends stays in flight.
                self.slots.extend(
                    flight
                        .slot
                        .filter(|_| !super::collector::is_stopping())
                        .inspect(|slot| slot.clear()),
                );
            }
            !is_lost
        });
        gone
    }
}

impl Flight {
    #[inline]
    fn publish(&mut self, agent: Agent, skew: &mut SkewCorrection) {
        if self.audience.is_empty() && self.is_waiting_barrier.is_none() {
            return;
        }
        let times = self.completion.dispatch_times(agent);
        let Some(times) = times.and_then(|times| skew.apply(times, self.submitted_ns)) else {
            return self.audience.miss(Tally::UntimedDispatches, 1);
        };
        (self.record.start_ns, self.record.end_ns) = (times.start_ns, times.end_ns);
        match self.is_waiting_barrier {
            None => self.audience.publish(&Notice::Dispatched(&self.record)),
            Some(waits) => recorder::take_barrier(waits, &self.record),
        }
    }
}
