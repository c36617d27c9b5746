//! The usual call that the recorder does not want: a tool watches it, or somebody wants its work.
//!
//! All there is to do is to note in the thread whose work it is. Nothing here can panic.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use rocprof_protocol::live::definition::domain;

use super::call::request_for;
use super::entry::Arguments;
use super::{COUNT, FUNCTIONS, GPU_WORK, Role, quick};
use crate::subscribers;
use crate::sys::tls;
use crate::thread::{Request, Thread};

static SUITS: [AtomicBool; COUNT] = [const { AtomicBool::new(false) }; COUNT];

/// Has the function's later calls come here, if they can.
#[inline]
pub fn consider(row: usize) {
    let function = &FUNCTIONS[row];
    if !function.matters_to_recorder() && quick::ends_plainly(function) {
        SUITS[row].store(true, SeqCst);
        // An attach may have begun meanwhile.
        if function.matters_to_recorder() {
            SUITS[row].store(false, Relaxed);
        }
    }
}

pub fn forget() {
    SUITS.iter().for_each(|suits| suits.store(false, Relaxed));
}

/// Ends its call when dropped.
pub struct Unrecorded {
    thread: &'static Thread,
    outer_call: u64,
    outer_request: Request,
}

impl Unrecorded {
    /// `None` if nothing has been done, and the call is for the general path. `watched` is as it is there.
    #[inline(always)]
    pub fn begin(row: usize, arguments: Arguments<'_>, watched: u64) -> Option<Self> {
        let (thread, function) = (tls::existing()?, &FUNCTIONS[row]);
        let process = thread.process.filter(|_| SUITS[row].load(Relaxed))?;
        let (outer_call, outer_request) = (thread.call.get(), thread.request.get());
        if watched != 0 {
            thread.call.set(watched);
        }
        let asks_for_work = function.role != Role::Plain || watched != 0;
        if function.domain == domain::HIP_RUNTIME
            && asks_for_work
            && subscribers::wanted().has(GPU_WORK)
        {
            let correlation = if watched == 0 {
                thread.new_correlation()
            } else {
                watched
            };
            thread.request.set(request_for(
                thread,
                process,
                function,
                arguments,
                correlation,
            ));
        }
        Some(Self {
            thread,
            outer_call,
            outer_request,
        })
    }
}

impl Drop for Unrecorded {
    #[inline(always)]
    fn drop(&mut self) {
        self.thread.call.set(self.outer_call);
        self.thread.request.set(self.outer_request);
    }
}
