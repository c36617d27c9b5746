//! GPU work, seen through the function tables that the HSA runtime hands to a tool.

mod agents;
mod allocations;
mod authors;
mod batches;
mod code;
mod collector;
mod completion;
mod copies;
pub mod counting;
mod driver_events;
mod faults;
mod flights;
mod kept_code;
mod load;
mod pc_sampling;
mod queue;
mod queue_hooks;
mod real;
mod ring;
mod scratch;
mod signal_hooks;
mod skew;
mod standby;
mod tables;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub use collector::collect_for_tool;
pub use load::{has_started_without_us, invite_runtime};
pub use queue::Queue;
pub use queue_hooks::keep_rings_on_host;

static HAS_LOADED: AtomicBool = AtomicBool::new(false);
/// Set while the runtime is up and is this process's own. Otherwise hooks only pass calls on.
static ACTIVE: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn has_loaded() -> bool {
    HAS_LOADED.load(Relaxed)
}

#[inline]
fn is_active() -> bool {
    ACTIVE.load(Acquire)
}

/// Leaves the runtime to itself. A forked child has its parent's queues in memory, but neither their
/// GPU nor our thread.
pub fn abandon() {
    ACTIVE.store(false, Relaxed);
}

/// A function that takes the place of one in a table, by its slot since ROCm 5.6.
type Hook = (rocprof_abi::table::Table, usize, usize);

/// Lists hooks by table and slot. Each takes its slot as a const parameter, to find its original.
macro_rules! hooks {
    ($($table:ident $($slot:literal)+ => $hook:ident;)*) => {
        vec![$($(
            (rocprof_abi::table::Table::$table, $slot, $hook::<$slot> as *const () as usize),
        )+)*]
    };
}
use hooks;
