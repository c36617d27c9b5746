//! The dispatches of one queue that the GPU has been given, until each is recorded.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_abi::hsa::Agent;
use rocprof_live::Tracing;
use rocprof_live::layout::{Tally, header};
use rocprof_live::record::{Dispatch, Kind, dispatch};

use super::completion::{Completion, LiveSignal};
use super::counting::Admitted;
use crate::process;
use crate::thread::{self, Thread};

/// How far past the read index a packet might have finished, since the GPU reports it lazily.
const READ_INDEX_LAG: u64 = 256;

pub struct Flight {
    pub completion: Completion,
    pub index: u64,
    pub has_barrier: bool,
    /// Its standing among counted dispatches, which lasts as long as the flight.
    pub admitted: Option<Admitted>,
    pub record: Dispatch,
}

#[derive(Default)]
pub struct Collecting {
    flights: VecDeque<Flight>,
    /// Those just taken over from the launching threads.
    pub incoming: Vec<Flight>,
    /// Ours, ready to be used again.
    pub signals: Vec<LiveSignal>,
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
    /// Records every dispatch that has finished.
    pub fn land(&mut self, agent: Agent, read_index: u64) -> Gone {
        self.flights.extend(self.incoming.drain(..));
        let (thread, is_traced) = (
            thread::current(),
            !process::tracing().has(Tracing::ONLY_COUNTED),
        );
        let (mut gone, mut waiting, mut numbered) = (Gone::default(), 0, 0);
        while let Some(flight) = self.flights.get(waiting) {
            // Behind an unfinished dispatch, only those that may overtake it can have finished.
            if waiting > 0 && (flight.has_barrier || flight.index > read_index + READ_INDEX_LAG) {
                break;
            }
            if !flight.completion.is_done() {
                waiting += 1;
                continue;
            }
            if flight.record.id != 0 {
                flight.write(thread, agent, is_traced);
                numbered += 1;
            }
            flight.completion.pass_on();
            if let Completion::Pooled(signal) = flight.completion {
                signal.rearm();
                self.signals.push(signal);
            }
            gone.add(flight);
            self.flights.remove(waiting);
        }
        if let Some(arena) = process::arena() {
            arena
                .header(header::DISPATCHES_COLLECTED)
                .fetch_add(numbered, Relaxed);
        }
        gone
    }

    /// Gives up on unfinished dispatches, which the reader then counts as missing.
    pub fn abandon(&mut self, is_lost: impl Fn(&Flight) -> bool) -> Gone {
        let mut gone = Gone::default();
        self.flights
            .iter()
            .filter(|flight| is_lost(flight))
            .for_each(|flight| gone.add(flight));
        self.flights.retain(|flight| !is_lost(flight));
        gone
    }
}

impl Flight {
    #[inline]
    fn write(&self, thread: &Thread, agent: Agent, is_traced: bool) {
        let flags = match (
            self.admitted.as_ref().is_some_and(Admitted::is_counted),
            is_traced,
        ) {
            (false, false) => return,
            (false, true) => 0,
            (true, true) => dispatch::COUNTED,
            (true, false) => dispatch::COUNTED | dispatch::UNTRACED,
        };
        let Some(times) = self.completion.dispatch_times(agent) else {
            return process::tally(Tally::UntimedDispatches);
        };
        let record = Dispatch {
            start_ns: times.start_ns,
            end_ns: times.end_ns,
            ..self.record
        };
        thread.write(|writer| writer.append_fixed(Kind::Dispatch, flags, &record));
    }
}
