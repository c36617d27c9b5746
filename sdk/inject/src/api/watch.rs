//! Publishes a call to the tools that watch its function, as it begins and as it ends.
//!
//! Their callbacks run outside the times that anybody takes of the call.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rocprof_link::{Call, SUBSCRIBER_LIMIT, Slice, Slot, Subscriber};

use super::entry::{Arguments, UNWOUND};
use super::table::EXPORTS;
use super::{COUNT, FUNCTIONS, forget_targets};
use crate::process;
use crate::subscribers::tools;
use crate::sys::{Errno, elf};
use crate::thread::{self, Thread};

/// For each function, a bit for each tool.
static WATCHERS: [AtomicU32; COUNT] = [const { AtomicU32::new(0) }; COUNT];

#[inline]
pub fn is_watched(row: usize) -> bool {
    WATCHERS[row].load(Relaxed) != 0
}

/// Returns false if the program's calls of such a function go past our stub.
pub fn add_watcher(tool: usize, rows: &[bool]) -> bool {
    let rows = || (0..COUNT).filter(|&row| rows.get(row) == Some(&true));
    for row in rows() {
        WATCHERS[row].fetch_or(1 << tool, Release);
        process::current().quick[row].store(false, Relaxed);
    }
    forget_targets();
    rows().all(|row| row >= EXPORTS || elf::find_earlier(FUNCTIONS[row].symbol).is_none())
}

pub fn forget_watchers() {
    WATCHERS
        .iter()
        .for_each(|watchers| watchers.store(0, Relaxed));
}

/// Makes the call, giving it the correlation id that the tools know it by, or 0.
#[inline(always)]
pub fn around(
    row: usize,
    arguments: Arguments<'_>,
    vectors: [f64; 2],
    errno: Errno,
    make_call: impl FnOnce(u64) -> u64,
) -> u64 {
    let mut watchers = WATCHERS[row].load(Acquire);
    let thread = (watchers != 0).then(|| errno.kept(thread::current));
    let Some(thread) = thread.filter(|thread| !thread.is_muted.get()) else {
        return make_call(0);
    };
    let text = FUNCTIONS[row].text.and_then(|word| arguments.text(word));
    let mut seats = [const { MaybeUninit::uninit() }; SUBSCRIBER_LIMIT];
    let (mut taken, mut is_timed) = (0, false);
    while watchers != 0 {
        let tool = tools::get(watchers.trailing_zeros() as usize);
        if let Some(tool) = tool.filter(|tool| tool.is_started.load(Relaxed)) {
            seats[taken].write((tool, Slot::default()));
            (taken, is_timed) = (taken + 1, is_timed | tool.wants_times);
        }
        watchers &= watchers - 1;
    }
    if taken == 0 {
        return make_call(0);
    }
    let mut watch = Watch {
        // SAFETY: so many have just been written.
        seats: unsafe { seats[..taken].assume_init_mut() },
        call: Call {
            row: row as u32,
            tid: thread.tid,
            correlation: thread.new_correlation(),
            parent: thread.call.get(),
            registers: arguments.registers(),
            vector_registers: vectors.map(f64::to_bits),
            stack: Slice::new(arguments.stack()),
            text: Slice::new(text.unwrap_or_default()),
            has_returned: false,
            result: 0,
            output: 0,
            start_ns: 0,
            end_ns: 0,
        },
        arguments,
        thread,
        errno,
        is_timed,
    };
    watch.publish();
    watch.call.start_ns = watch.now_ns();
    watch.call.result = UNWOUND;
    let result = make_call(watch.call.correlation);
    watch.call.result = result;
    result
}

/// Ends its call when dropped, and so also when an exception from a callback passes through.
struct Watch<'a> {
    seats: &'a mut [(&'static Subscriber, Slot)],
    call: Call<'a>,
    arguments: Arguments<'a>,
    thread: &'static Thread,
    errno: Errno,
    is_timed: bool,
}

impl Watch<'_> {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        match self.is_timed {
            true => self.errno.kept(|| self.thread.clock.now_ns()),
            false => 0,
        }
    }

    #[inline(always)]
    fn publish(&mut self) {
        self.thread.is_muted.set(true);
        self.errno.kept(|| {
            for (tool, slot) in self.seats.iter_mut() {
                (tool.on_call)(tool.state, &self.call, slot);
            }
        });
        self.thread.is_muted.set(false);
    }
}

impl Drop for Watch<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        (self.call.end_ns, self.call.has_returned) = (self.now_ns(), true);
        self.call.output =
            FUNCTIONS[self.call.row as usize].output(self.arguments, self.call.result);
        self.publish();
    }
}
