//! On standby, starts and stops tracing as an attached command asks. The collecting thread does this,
//! and between windows sleeps until the next.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::{fs, iter};

use rocprof_protocol::live::layout::header;
use rocprof_protocol::live::{Tracing, Window, boottime_ns, is_held};

use super::{collector, counting, driver_events, kept_code, load};
use crate::process::{self, Run, lock};
use crate::subscribers::recorder;
use crate::{api, opencl};

/// How often we look whether the command is still there.
const CHECK_INTERVAL_NS: u64 = 50_000_000;

struct State {
    /// The number of the last window that was acted on.
    answered: Option<u64>,
    is_tracing: bool,
    checked_ns: u64,
    /// Work of the last window has not finished, so its signals are still watched.
    is_lingering: bool,
    /// Nobody else needs the collecting thread either.
    may_sleep: bool,
}

impl State {
    const NEW: Self = Self {
        answered: None,
        is_tracing: false,
        checked_ns: 0,
        is_lingering: false,
        may_sleep: false,
    };
}

static STATE: Mutex<State> = Mutex::new(State::NEW);

fn run() -> Option<&'static Run> {
    process::run().filter(|run| run.is_standby())
}

/// A process that starts the runtime while a window is open is traced from there.
pub fn start() {
    *lock(&STATE) = State {
        is_lingering: true,
        ..State::NEW
    };
    follow();
}

/// Acts on any change of the window.
pub fn follow() -> Option<()> {
    let (run, mut state) = (run()?, lock(&STATE));
    let (window, now_ns) = (run.control.window(), boottime_ns());
    let is_attached = || is_held(&run.control.folder().join(Window::FILE_NAME));
    if state.answered != Some(window.number) {
        if state.is_tracing {
            state.leave(run, is_attached());
        }
        let arena = process::arena()?;
        if window.is_open() && is_chosen(&window) && is_attached() {
            arena.header(header::JOINED).store(window.number, Relaxed);
            state.enter(run, window.tracing);
        }
        state.answered = Some(window.number);
        arena
            .header(header::ANSWERED)
            .store(window.number + 1, Release);
    } else if state.is_tracing && now_ns - state.checked_ns > CHECK_INTERVAL_NS {
        state.checked_ns = now_ns;
        if !is_attached() {
            state.leave(run, false);
        }
    }
    if state.is_lingering && collector::outstanding() == 0 {
        state.is_lingering = false;
        state.may_sleep = !load::watch(Tracing::NOTHING).has(Tracing::KERNELS | Tracing::COPIES);
        process::arena()?.evict();
    }
    Some(())
}

impl State {
    fn enter(&mut self, run: &Run, tracing: Tracing) {
        (self.is_tracing, self.is_lingering, self.may_sleep) = (true, false, false);
        run.set_tracing(tracing);
        // Work of the window before may still be in flight.
        load::watch(if collector::outstanding() > 0 {
            Tracing::KERNELS
        } else {
            Tracing::NOTHING
        });
        api::reconsider();
        driver_events::start();
        process::set_on_standby(false);
    }

    /// A command that `is_waiting` gets the work that is under way too.
    fn leave(&mut self, run: &Run, is_waiting: bool) {
        (self.is_tracing, self.is_lingering) = (false, true);
        driver_events::stop();
        process::set_on_standby(true);
        if is_waiting {
            collector::drain_while(|| collector::outstanding().min(recorder::unfinished()));
            counting::await_reads();
        }
        kept_code::write_used();
        run.set_tracing(Tracing::NOTHING);
        api::reconsider();
        opencl::forget_calls();
    }
}

fn is_chosen(window: &Window) -> bool {
    let parent = |pid: &u32| {
        let status = fs::read(format!("/proc/{pid}/stat"))
            .ok()
            .filter(|_| window.has_children)?;
        String::from_utf8_lossy(&status)
            .rsplit_once(')')?
            .1
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    };
    window.pid == 0
        || iter::successors(Some(std::process::id()), parent).any(|pid| pid == window.pid)
}

/// Sleeps until the window changes, if there is nothing to do until then. Returns whether it slept.
pub fn sleep() -> bool {
    let state = lock(&STATE);
    let answered = state
        .answered
        .filter(|_| state.may_sleep && recorder::wanted() == Tracing::NOTHING);
    drop(state);
    run()
        .zip(answered)
        .inspect(|(run, number)| run.control.await_window(*number))
        .is_some()
}

/// The collecting thread has ended, so nobody is to wait for an answer.
pub fn stop() {
    run()
        .and_then(|_| process::arena())
        .inspect(|arena| arena.header(header::ANSWERED).store(0, Release));
}

pub fn wake() {
    run().inspect(|run| run.control.wake());
}
