//! The run that this process belongs to, and its own live file.

use std::env;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};

use rocprof_protocol::live::boottime_ns;
use rocprof_protocol::live::definition::{environment, identity};
use rocprof_protocol::live::layout::{Tally, header};
use rocprof_protocol::live::{Arena, Control, FOLDER_VARIABLE, Sighting, Tracing, Writer};
use rocprof_protocol::tool::{C_LIBRARY_VARIABLE, ENTRY};

use crate::numbering::Numbering;
use crate::subscribers::{c_api, tools};
use crate::{api, children, hsa, ompt, sys, thread};

/// The reasons not to record just now.
static HELD: AtomicU8 = AtomicU8::new(0);
const PAUSED: u8 = 1;
/// The program has yet to pause or to resume, and the trace is to start paused.
const NOT_RESUMED: u8 = 2;
const ON_STANDBY: u8 = 4;
static HAS_RESUMED: AtomicBool = AtomicBool::new(false);

pub struct Run {
    pub control: Control,
    /// All that may be traced. On standby that is more than what is.
    pub prepared: Tracing,
    tracing: AtomicU64,
    /// The value of [`C_LIBRARY_VARIABLE`], before the program could change it.
    pub c_library: Option<CString>,
}

/// What a forked child must not share with its parent.
pub struct Process {
    start_ns: u64,
    arena: OnceLock<Option<Arena>>,
    /// For definitions, in a run whose events may be given up.
    pub lasting: Mutex<Option<Writer<'static>>>,
    pub streams: Numbering,
    pub last_dispatch: AtomicU64,
    /// Which functions have their definition in the live file.
    pub defined: [AtomicBool; api::COUNT],
    /// Which of those may take the quick path.
    pub quick: [AtomicBool; api::COUNT],
    /// Set only in a forked child, which leaves all of the above untouched.
    successor: OnceLock<Box<Process>>,
}

/// `None` if no launcher started us. Libraries may call in before our constructor has run.
#[inline]
pub fn run() -> Option<&'static Run> {
    static RUN: OnceLock<Option<Run>> = OnceLock::new();
    RUN.get_or_init(join_run).as_ref()
}

fn join_run() -> Option<Run> {
    // The program's stderr is not ours; `guarded` counts the panic for the launcher to report.
    panic::set_hook(Box::new(|_| {}));
    sys::after_fork(on_fork);
    current();
    let control = Control::open(Path::new(&env::var_os(FOLDER_VARIABLE)?)).ok()?;
    control.report(Sighting::LibraryLoaded);
    let c_library = env::var_os(C_LIBRARY_VARIABLE);
    let run = Run {
        prepared: control.tracing(),
        tracing: AtomicU64::new(0),
        control,
        c_library: c_library.and_then(|path| CString::new(path.into_vec()).ok()),
    };
    run.restart();
    Some(run)
}

pub fn current() -> &'static Process {
    static FIRST: OnceLock<Process> = OnceLock::new();
    let mut process = FIRST.get_or_init(Process::new);
    while let Some(successor) = process.successor.get() {
        process = successor;
    }
    process
}

pub fn report(sighting: Sighting) {
    if let Some(run) = run() {
        run.control.report(sighting);
    }
}

/// This process's live file, which is created when it is first asked for.
pub fn arena() -> Option<&'static Arena> {
    let (run, process) = (run()?, current());
    process
        .arena
        .get_or_init(|| create_arena(run, process))
        .as_ref()
}

pub fn tally(tally: Tally) {
    if let Some(arena) = arena() {
        arena.tally(tally, 1);
    }
}

fn hold(reason: u8, holds: bool) {
    match holds {
        true => HELD.fetch_or(reason, SeqCst),
        false => HELD.fetch_and(!reason, SeqCst),
    };
}

pub fn set_on_standby(is_on_standby: bool) {
    hold(ON_STANDBY, is_on_standby);
}

pub fn set_paused(paused: bool) {
    HAS_RESUMED.fetch_or(!paused, Relaxed);
    hold(PAUSED, paused);
    hold(NOT_RESUMED, false);
    report(if paused {
        Sighting::Paused
    } else {
        Sighting::Resumed
    });
}

/// Whether what begins now is to be recorded.
#[inline]
pub fn is_collecting() -> bool {
    run().is_some_and(Run::is_collecting)
}

/// Runs our own work so that a panic in it is counted and goes no further.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.map_err(|_| tally(Tally::InternalErrors)).ok()
}

/// Locks a mutex whose holder may have panicked: what it guards is still the best that we have.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_locked<T>(mutex: &Mutex<T>) -> bool {
    matches!(mutex.try_lock(), Err(TryLockError::WouldBlock))
}

impl Run {
    #[inline]
    pub fn is_collecting(&self) -> bool {
        HELD.load(Relaxed) == 0 && !self.control.is_suspended()
    }

    #[inline]
    pub fn tracing(&self) -> Tracing {
        Tracing(self.tracing.load(SeqCst))
    }

    pub fn set_tracing(&self, tracing: Tracing) {
        self.tracing.store(tracing.0, SeqCst);
        hold(
            NOT_RESUMED,
            tracing.has(Tracing::START_PAUSED) && !HAS_RESUMED.load(Relaxed),
        );
    }

    #[inline]
    pub fn is_standby(&self) -> bool {
        self.prepared.has(Tracing::STANDBY)
    }

    pub fn keeps_definitions(&self) -> bool {
        self.prepared
            .has(Tracing::STANDBY | Tracing::FLIGHT_RECORDER)
    }

    fn restart(&self) {
        set_on_standby(self.is_standby());
        self.set_tracing(if self.is_standby() {
            Tracing::NOTHING
        } else {
            self.prepared
        });
    }
}

impl Process {
    fn new() -> Self {
        Self {
            start_ns: boottime_ns(),
            arena: OnceLock::new(),
            lasting: Mutex::new(None),
            streams: Numbering::new(),
            last_dispatch: AtomicU64::new(0),
            defined: [const { AtomicBool::new(false) }; api::COUNT],
            quick: [const { AtomicBool::new(false) }; api::COUNT],
            successor: OnceLock::new(),
        }
    }
}

fn create_arena(run: &Run, process: &Process) -> Option<Arena> {
    let created = Arena::create(run.control.folder(), process.start_ns);
    let arena = created.map_err(|_| report(Sighting::NoLiveFile)).ok()?;
    let mut writer = if run.keeps_definitions() {
        Writer::lasting(&arena)
    } else {
        Writer::new(&arena, sys::tid())
    };
    writer.define(&identity());
    writer.define(&environment());
    drop(writer);
    Some(arena)
}

pub extern "C" fn on_library_load() {
    sys::elf::earlier_objects();
    guarded(|| {
        if run().is_none() && sys::elf::find_first(ENTRY).is_some() {
            hsa::invite_runtime();
        }
        hsa::keep_rings_on_host();
        children::remember();
        api::weak::clear_references();
    });
}

pub extern "C" fn on_exit() {
    guarded(|| {
        ompt::report_unanswered();
        let arena = current().arena.get()?.as_ref()?;
        c_api::report_unserved();
        arena.header(header::EXIT_NS).store(boottime_ns(), Relaxed);
        Some(())
    });
}

extern "C" fn on_fork() {
    current().successor.get_or_init(|| Box::new(Process::new()));
    run().inspect(|run| run.restart());
    api::forget_quick_targets();
    tools::forget_after_fork();
    hsa::abandon();
    guarded(thread::restart_after_fork);
}
