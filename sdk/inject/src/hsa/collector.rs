//! The thread that polls for finished work, and the last collection at exit.
//!
//! One poll a millisecond costs the program far less than a handler for each dispatch would.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rocprof_protocol::live::boottime_ns;

use super::queue::{self, Queue};
use super::{copies, counting, driver_events, faults, is_active, kept_code, pc_sampling, standby};
use crate::process::{guarded, lock};
use crate::subscribers::recorder;
use crate::sys;

const BUSY_INTERVAL: Duration = Duration::from_millis(1);
const IDLE_INTERVAL: Duration = Duration::from_millis(10);
/// Polls that find nothing outstanding before the interval lengthens.
const IDLE_POLLS: u32 = 100;
/// At exit we wait for work that the program left running, unless none finishes for this long.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_POLLS: u32 = 1000;

static STOPPING: AtomicBool = AtomicBool::new(false);
static THREAD: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);

/// Publishes all work that has finished.
pub fn collect() {
    if is_active() {
        queue::all().for_each(Queue::collect);
        counting::serve();
        copies::collect();
    }
}

/// With `wait`, also the work that is under way, for as long as the program's exit would wait.
pub fn collect_for_tool(wait: bool) {
    if wait && is_active() {
        drain();
    }
    collect();
    if is_active() {
        counting::await_reads();
    }
}

/// Also hands the GPUs any packets that have been waiting.
pub fn step() {
    if is_active() {
        let now_ns = boottime_ns();
        queue::all().for_each(|queue| queue.nudge(now_ns));
        collect();
    }
}

pub fn outstanding() -> usize {
    queue::all().map(Queue::outstanding).sum::<usize>()
        + copies::outstanding()
        + counting::outstanding()
}

/// Whether the program or its runtime is ending.
pub fn is_stopping() -> bool {
    STOPPING.load(Relaxed)
}

pub fn start() {
    static AT_EXIT: Once = Once::new();
    AT_EXIT.call_once(|| sys::at_exit(on_exit));
    STOPPING.store(false, Relaxed);
    // Without the thread, work is still collected whenever the program waits.
    *lock(&THREAD) = sys::spawn_deaf("rocprof-collect", poll).ok();
}

fn poll() {
    let mut idle_polls = 0;
    while !STOPPING.load(Relaxed) {
        if !standby::sleep() {
            thread::park_timeout(if idle_polls < IDLE_POLLS {
                BUSY_INTERVAL
            } else {
                IDLE_INTERVAL
            });
        }
        idle_polls = if outstanding() > 0 {
            0
        } else {
            IDLE_POLLS.min(idle_polls + 1)
        };
        guarded(step);
        if is_active() {
            guarded(kept_code::write_used);
            guarded(|| {
                let now_ns = boottime_ns();
                queue::note_waits(now_ns);
                recorder::note_waiting(now_ns);
            });
            guarded(standby::follow);
        }
    }
}

fn stop() {
    STOPPING.store(true, Relaxed);
    if let Some(thread) = lock(&THREAD).take() {
        thread.thread().unpark();
        // It may be just about to sleep.
        while !thread.is_finished() {
            standby::wake();
            thread::sleep(Duration::from_micros(50));
        }
        let _ = thread.join();
    }
    driver_events::stop();
    standby::stop();
}

fn drain() {
    drain_while(outstanding);
}

/// Waits for as long as what is `left` keeps falling.
pub fn drain_while(left: impl Fn() -> usize) {
    let (mut fewest, mut since) = (usize::MAX, Instant::now());
    loop {
        step();
        match left() {
            0 => return,
            left if left < fewest => (fewest, since) = (left, Instant::now()),
            _ if since.elapsed() > EXIT_PATIENCE => return,
            _ => thread::sleep(Duration::from_micros(200)),
        }
    }
}

/// Runs before the runtime's own destructors, which ROCm 5.2 runs without calling `OnUnload`.
extern "C" fn on_exit() {
    if !is_active() {
        return;
    }
    if is_interrupted() {
        return super::abandon();
    }
    guarded(|| {
        // After a fault nothing more will finish.
        if !faults::has_happened() {
            drain();
        }
        stop();
        kept_code::write_used();
        pc_sampling::stop();
    });
}

/// Whether `exit` was called by a signal handler in the middle of one of our hooks, whose lock will
/// then never be released. Any other holder lets go within microseconds.
fn is_interrupted() -> bool {
    let stays = |is_in_use: &dyn Fn() -> bool| {
        (0..LOCK_POLLS).all(|_| {
            let is_held = is_in_use();
            if is_held {
                thread::sleep(BUSY_INTERVAL);
            }
            is_held
        })
    };
    queue::all().any(|queue| stays(&|| queue.is_in_use())) || stays(&copies::is_in_use)
}

/// The runtime is closing: after this we make no call to it.
pub fn shut_down() {
    stop();
    collect();
    kept_code::forget_all();
    pc_sampling::stop();
    queue::all().for_each(Queue::vacate);
    copies::forget_all();
    counting::forget_all();
}
