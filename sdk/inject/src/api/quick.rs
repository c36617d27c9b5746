//! The usual recorded call, with nothing in its way: no system call, no allocation, no copying.
//!
//! A function comes here once the general path of [`call`](super::call) has defined it, if its
//! record is only its arguments. The general path also takes any call for which the chunk lacks room.
//! Nothing here can panic, as every index is from the built-in table, so nothing is guarded.

use std::mem;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rocprof_protocol::live::Place;
use rocprof_protocol::live::definition::domain;
use rocprof_protocol::live::record::{Close, Interval, Kind, close};

use super::call::request_for;
use super::entry::{Arguments, UNWOUND};
use super::{FUNCTIONS, Function, GPU_WORK, Role};
use crate::hsa;
use crate::process::{self, guarded};
use crate::subscribers::tools;
use crate::sys::{Errno, tls};
use crate::thread::{Request, Thread};

/// Whether calls of this function may take the quick path from now on.
pub fn suits(function: &Function) -> bool {
    let is_plain =
        function.output.is_none() && function.text.is_none() && function.elements.is_none();
    is_plain && ends_plainly(function)
}

/// Whether nothing but its record is left to do when such a call returns.
pub fn ends_plainly(function: &Function) -> bool {
    match function.role {
        Role::Plain | Role::Work | Role::Enqueue => true,
        // Until then, each launch has to be reported as unseen.
        Role::Launch => hsa::has_loaded(),
        _ => false,
    }
}

/// Dropped without [`end`](Self::end) only when an exception from a callback passes through.
pub struct Quick {
    thread: &'static Thread,
    place: Place,
    correlation: u64,
    outer_call: u64,
    /// Only a call of HIP's runtime changes the thread's request.
    outer_request: Option<Request>,
}

impl Quick {
    /// `None` if nothing has been done, and the call is for the general path. `watched` is as it is there.
    #[inline(always)]
    pub fn begin(row: usize, arguments: Arguments<'_>, watched: u64) -> Option<Self> {
        let function = &FUNCTIONS[row];
        tls::existing()?
            .process
            .filter(|process| process.quick[row].load(Relaxed))?;
        let (words, is_hip) = (
            function.words.iter().copied(),
            function.domain == domain::HIP_RUNTIME,
        );
        Self::begin_known(row, arguments, words, is_hip, watched)
    }

    /// The same for a function that is known to take this path, with the words that it records.
    #[inline(always)]
    pub fn begin_known(
        row: usize,
        arguments: Arguments<'_>,
        recorded: impl ExactSizeIterator<Item = u8>,
        is_hip: bool,
        watched: u64,
    ) -> Option<Self> {
        let (run, thread) = (process::run()?, tls::existing()?);
        let process = thread
            .process
            .filter(|_| run.is_collecting() && !thread.is_muted.get())?;
        let words = Interval::REST_WORD + recorded.len();
        let (place, correlation) = thread.write_if_ready(
            #[inline(always)]
            |writer| {
                if !writer.has_room(words) {
                    return None;
                }
                let interval = thread.begin_as(watched);
                let place = writer.append(
                    Kind::Call,
                    row as u32,
                    words,
                    #[inline(always)]
                    |body| {
                        interval.store(body, 0);
                        for (slot, word) in body[Interval::REST_WORD..].iter().zip(recorded) {
                            slot.store(arguments.word(word), Relaxed);
                        }
                    },
                )?;
                Some((place, interval.correlation))
            },
        )?;
        let outer_request = (is_hip && (run.prepared | tools::wanted()).has(GPU_WORK)).then(
            #[inline(always)]
            || {
                let request = request_for(thread, process, &FUNCTIONS[row], arguments, correlation);
                thread.request.replace(request)
            },
        );
        Some(Self {
            thread,
            place,
            correlation,
            outer_call: thread.call.replace(correlation),
            outer_request,
        })
    }

    #[inline(always)]
    pub fn end(self, result: u64) {
        self.finish(result);
        mem::forget(self);
    }

    #[inline(always)]
    fn finish(&self, result: u64) {
        let (thread, end_ns) = (self.thread, self.thread.clock.now_ns());
        thread.call.set(self.outer_call);
        if let Some(request) = self.outer_request {
            thread.request.set(request);
        }
        let in_place = thread.write_if_ready(
            #[inline(always)]
            |writer| {
                let body = writer.reopen(self.place)?;
                body[Interval::VALUE_WORD].store(result, Relaxed);
                body[Interval::END_WORD].store(end_ns, Release);
                Some(())
            },
        );
        if in_place.is_none() {
            close_elsewhere(thread, self.correlation, end_ns, result);
        }
    }
}

impl Drop for Quick {
    #[inline(always)]
    fn drop(&mut self) {
        self.finish(UNWOUND);
    }
}

/// Calls made inside this one have filled its chunk.
#[cold]
#[inline(never)]
fn close_elsewhere(thread: &Thread, key: u64, end_ns: u64, result: u64) {
    let close = Close {
        key,
        end_ns,
        result,
        output: 0,
    };
    let write = || thread.finish(Place::default(), close::CORRELATION, close, |_| {});
    Errno::of_this_thread().kept(|| guarded(write));
}
