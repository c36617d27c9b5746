//! Records a GPU's fault, before the runtime ends the program for it.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_abi::hsa::{INVALID_ARGUMENT, Status, SystemEvent};
use rocprof_protocol::live::layout::header;
use rocprof_protocol::live::record::{Fault, Kind};
use rocprof_protocol::live::{Tracing, boottime_ns};

use super::{agents, collector, is_active, kept_code, real};
use crate::process::guarded;
use crate::subscribers::recorder;
use crate::thread;

const HARDWARE_EXCEPTION: u32 = 1;
const MEMORY_ERROR: u32 = 2;

static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);

pub fn has_happened() -> bool {
    HAS_HAPPENED.load(Relaxed)
}

pub fn listen() {
    // SAFETY: the runtime is up, and the handler ignores its data.
    unsafe { real::add_event_handler(on_event, 0) };
}

/// A handler that succeeds keeps the runtime from aborting, so this one always fails.
extern "C" fn on_event(event: &SystemEvent, _: usize) -> Status {
    if event.kind <= MEMORY_ERROR && is_active() && recorder::wanted() != Tracing::NOTHING {
        guarded(|| {
            let (address, reason) = match event.kind {
                HARDWARE_EXCEPTION => (0, (event.address >> 32) as u32),
                _ => (event.address, event.reason),
            };
            let fault = Fault {
                time_ns: boottime_ns(),
                address,
                agent: agents::of(event.agent).number,
                reason,
            };
            thread::current().write(|writer| writer.append_fixed(Kind::Fault, event.kind, &fault));
            recorder::count(header::FAULTS, 1);
            HAS_HAPPENED.fetch_or(event.kind != MEMORY_ERROR, Relaxed);
            // What has finished is not to be taken for in flight.
            collector::collect();
            kept_code::write_used();
        });
    }
    INVALID_ARGUMENT
}
