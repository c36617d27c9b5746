//! Each thread's count of the delay that it has served, and the sleeps that bring it up to date.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::path::Path;
use std::sync::OnceLock;

use rocprof_protocol::hooks::{Backend, Board};
use rocprof_protocol::live::boottime_ns;

use super::scope;
use super::timer::{self, SampleTimer};
use crate::local::{self, in_profiler, zeroed_thread_local};

/// Delays shorter than this accumulate until they are worth a sleep.
const LEAST_SLEEP_NS: u64 = 20_000;
/// The most oversleeping that is credited against later delays. More is taken to be preemption.
const CREDIT_LIMIT_NS: u64 = 2_000_000;
/// At 100 the other threads would stand still while the code runs, and so for ever if it polls for them.
const MOST_PERCENT: u64 = 98;

static EXPERIMENTS: OnceLock<(Board, Backend)> = OnceLock::new();

struct ThreadDelay {
    has_joined: Cell<bool>,
    delay_ns: Cell<u64>,
    /// How much longer than asked the thread has slept.
    credit_ns: Cell<u64>,
    /// The thread's time on a processor at its last sample.
    cpu_ns: Cell<u64>,
    /// Set during an update, so that the signal handler leaves the counts alone.
    is_updating: Cell<bool>,
    timer: SampleTimer,
}

zeroed_thread_local! {
    fn thread_delay() -> &ThreadDelay
}

/// The delay that this thread has served, which a new thread inherits.
pub fn served_ns() -> u64 {
    thread_delay().delay_ns.get()
}

#[inline]
pub fn is_on() -> bool {
    EXPERIMENTS.get().is_some()
}

pub fn start(folder: &Path, backend: Backend) {
    if let Ok(board) = Board::open(folder) {
        let delay_ns = board.delay_ns();
        let _ = EXPERIMENTS.set((board, backend));
        scope::find_unwinder();
        timer::handle_ticks(on_sample);
        begin_thread(delay_ns);
    }
}

pub fn begin_thread(delay_ns: u64) {
    let (Some((board, backend)), delay) = (EXPERIMENTS.get(), thread_delay()) else {
        return;
    };
    delay.delay_ns.set(delay_ns);
    delay.cpu_ns.set(timer::cpu_ns());
    delay.has_joined.set(true);
    local::clean_up_at_exit();
    delay.timer.start(*backend, board);
}

pub fn end_thread() {
    catch_up();
    thread_delay().has_joined.set(false);
    thread_delay().timer.stop();
}

pub fn after_fork() {
    if is_on() {
        in_profiler(|| begin_thread(served_ns()));
    }
}

/// Runs `work` on this thread's counts, if it takes part in the experiments.
#[inline(always)]
fn with_thread_delay(work: impl FnOnce(&ThreadDelay, &Board)) {
    let delay = thread_delay();
    if let Some((board, _)) = EXPERIMENTS.get()
        && delay.has_joined.get()
        && !delay.is_updating.replace(true)
    {
        timer::fenced(|| work(delay, board));
        delay.is_updating.set(false);
    }
}

/// Sleeps until this thread has had all the delay that is due.
#[inline]
pub fn catch_up() {
    with_thread_delay(ThreadDelay::catch_up);
}

/// Counts all delay as served, for a thread that another has just woken.
pub fn skip_delay() {
    with_thread_delay(|delay, board| delay.delay_ns.set(board.delay_ns()));
}

#[inline(always)]
pub fn visit() {
    let delay = thread_delay();
    if let Some((board, _)) = EXPERIMENTS.get() {
        let delay_ns = match delay.has_joined.get() {
            true => delay.delay_ns.get() + delay.credit_ns.get(),
            false => board.delay_ns(),
        };
        board.visit(boottime_ns().saturating_sub(delay_ns));
    }
}

/// The thread has been interrupted at `address`.
fn on_sample(address: u64) {
    with_thread_delay(|delay, board| {
        let cpu_ns = timer::cpu_ns();
        let ran_ns = cpu_ns.saturating_sub(delay.cpu_ns.replace(cpu_ns));
        let (candidate, speedup) = (scope::candidate(address), board.speedup());
        board.add_sample(candidate);
        if candidate != 0 && candidate == speedup.candidate {
            let saved_ns = ran_ns * u64::from(speedup.percent).min(MOST_PERCENT) / 100;
            delay.delay_ns.update(|delay_ns| delay_ns + saved_ns);
            board.raise_delay(delay.delay_ns.get());
        }
        delay.catch_up(board);
    });
}

impl ThreadDelay {
    #[inline]
    fn catch_up(&self, board: &Board) {
        loop {
            let due_ns = board.delay_ns().saturating_sub(self.delay_ns.get());
            if due_ns < LEAST_SLEEP_NS {
                return;
            }
            let mut slept_ns = self.credit_ns.get();
            if due_ns > slept_ns {
                let before_ns = boottime_ns();
                timer::sleep(due_ns - slept_ns);
                slept_ns += boottime_ns() - before_ns;
            }
            let paid_ns = slept_ns.min(due_ns);
            self.delay_ns.update(|delay_ns| delay_ns + paid_ns);
            self.credit_ns
                .set((slept_ns - paid_ns).min(CREDIT_LIMIT_NS));
        }
    }
}
