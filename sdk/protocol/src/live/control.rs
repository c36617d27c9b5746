//! The one page that a launcher shares with all processes of its run.

use std::fs::File;
use std::io;
use std::ops::BitOr;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::live::layout::VERSION;
use crate::live::mapping::{self, Mapping};

const BYTES: usize = 4096;

const FORMAT: usize = 0;
const TRACING: usize = 1;
const SUSPENDED: usize = 2;
const LAUNCHER_PID: usize = 3;
const PROGRAM_PID: usize = 4;
const SIGHTINGS: usize = 8;
/// The first of the fields of the [`Window`].
const WINDOW: usize = 64;

/// A set of things to trace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tracing(pub u64);

impl Tracing {
    pub const NOTHING: Self = Self(0);
    pub const HIP_RUNTIME: Self = Self(1 << 0);
    pub const HIP_COMPILER: Self = Self(1 << 1);
    pub const HSA_CORE: Self = Self(1 << 2);
    pub const HSA_AMD: Self = Self(1 << 3);
    pub const HSA_IMAGE: Self = Self(1 << 4);
    pub const HSA_FINALIZER: Self = Self(1 << 5);
    pub const RCCL: Self = Self(1 << 6);
    pub const MARKERS: Self = Self(1 << 7);
    pub const KERNELS: Self = Self(1 << 8);
    pub const COPIES: Self = Self(1 << 9);
    pub const ALLOCATIONS: Self = Self(1 << 10);
    pub const SCRATCH: Self = Self(1 << 11);
    /// Each dispatch carries the text of the range that it was launched in.
    pub const RANGE_LABELS: Self = Self(1 << 12);
    /// Nothing is recorded until the program calls `roctxProfilerResume`.
    pub const START_PAUSED: Self = Self(1 << 13);
    /// The live folder has a request for hardware counters.
    pub const COUNTERS: Self = Self(1 << 14);
    /// Dispatches are followed for the sake of those counters, and no kernel trace is wanted.
    pub const ONLY_COUNTED: Self = Self(1 << 15);
    /// The call stack of the thread that submits each dispatch.
    pub const LAUNCH_STACKS: Self = Self(1 << 16);
    /// The calls that record HIP's events and wait for them, with their barriers on the GPU.
    pub const HIP_EVENTS: Self = Self(1 << 17);
    /// The calls that launch and destroy HIP's graphs.
    pub const HIP_GRAPHS: Self = Self(1 << 18);
    /// The code of the kernels that run.
    pub const CODE: Self = Self(1 << 19);
    /// The live folder has a request for PC samples.
    pub const PC_SAMPLES: Self = Self(1 << 20);
    pub const OPENCL: Self = Self(1 << 21);
    pub const ROCDECODE: Self = Self(1 << 22);
    pub const ROCJPEG: Self = Self(1 << 23);
    /// OpenMP's target regions.
    pub const OMPT: Self = Self(1 << 24);
    pub const KFD_MIGRATIONS: Self = Self(1 << 25);
    /// Page faults, and pages taken from a GPU.
    pub const KFD_MAPPINGS: Self = Self(1 << 26);
    pub const KFD_QUEUES: Self = Self(1 << 27);
    pub const KFD_DROPPED: Self = Self(1 << 28);
    pub const KFD: Self = Self(0b1111 << 25);
    /// Nothing is recorded but in a [`Window`], which may ask for any of the rest of this set.
    pub const STANDBY: Self = Self(1 << 29);
    /// Only the latest records are kept.
    pub const FLIGHT_RECORDER: Self = Self(1 << 30);
    /// What a program on standby is always ready for.
    pub const ATTACHABLE: Self = Self(
        ((1 << 29) - 1)
            & !(Self::START_PAUSED.0
                | Self::COUNTERS.0
                | Self::ONLY_COUNTED.0
                | Self::PC_SAMPLES.0),
    );

    /// Whether the sets have anything in common.
    #[inline]
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Tracing {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What the processes of a run report even if they record nothing, to explain an empty trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sighting {
    LibraryLoaded,
    RuntimeHooked,
    /// The runtime's tables had a layout that we do not know.
    RuntimeRefused,
    /// HIP launched work in a process whose HSA runtime never called us.
    RuntimeMissed,
    /// The process holds a profiler of its own, and the user has asked us not to serve it.
    OtherProfiler,
    /// The process could not create its live file.
    NoLiveFile,
    Paused,
    Resumed,
    TurnTimedOut,
    ToolStarted,
    /// A tool could not start, or one of its callbacks failed. It has said why.
    ToolFailed,
    /// A child got an environment of its own, with no room for our variables.
    ChildMissed,
}

/// What an attached command asks of the processes of a run on standby.
#[derive(Debug, Clone, Copy, Default)]
pub struct Window {
    /// It only grows, and is odd while the window is open.
    pub number: u64,
    pub tracing: Tracing,
    /// The process to trace, in its own namespace, or 0 for all.
    pub pid: u32,
    pub has_children: bool,
}

impl Window {
    /// A file of the live folder that the command holds for as long as it lives.
    pub const FILE_NAME: &str = "attached";

    pub fn is_open(&self) -> bool {
        self.number % 2 == 1
    }
}

pub struct Control {
    page: Mapping,
    folder: PathBuf,
}

impl Control {
    pub const FILE_NAME: &str = "control";

    /// Creates the page in `folder`. It counts as held until this process drops it or dies.
    pub fn create(folder: &Path, tracing: Tracing) -> io::Result<Self> {
        let file = File::create_new(folder.join(Self::FILE_NAME))?;
        file.lock()?;
        mapping::reserve(&file, 0, BYTES)?;
        let control = Self::map(&file, folder)?;
        control.word(TRACING).store(tracing.0, Relaxed);
        control
            .word(LAUNCHER_PID)
            .store(std::process::id().into(), Relaxed);
        control.word(FORMAT).store(VERSION, Relaxed);
        Ok(control)
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        let file = mapping::reopen(&folder.join(Self::FILE_NAME))?;
        let whole = file.metadata()?.len() >= BYTES as u64;
        let control = Self::map(&file, folder)?;
        if !whole || control.word(FORMAT).load(Relaxed) != VERSION {
            return Err(io::Error::other("made by another version"));
        }
        // A forked child belongs to the same run.
        Ok(Self {
            page: control.page.inherited(),
            ..control
        })
    }

    fn map(file: &File, folder: &Path) -> io::Result<Self> {
        Ok(Self {
            page: Mapping::new(file, 0, BYTES)?,
            folder: folder.to_owned(),
        })
    }

    #[inline]
    fn word(&self, at: usize) -> &AtomicU64 {
        &self.page.words()[at]
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the launcher of the run in `folder` is still there.
    pub fn is_attended(folder: &Path) -> bool {
        mapping::is_held(&folder.join(Self::FILE_NAME))
    }

    pub fn tracing(&self) -> Tracing {
        Tracing(self.word(TRACING).load(Relaxed))
    }

    /// Whether the run is between collection periods, or over.
    #[inline]
    pub fn is_suspended(&self) -> bool {
        self.word(SUSPENDED).load(Relaxed) != 0
    }

    pub fn set_suspended(&self, suspended: bool) {
        self.word(SUSPENDED).store(suspended.into(), Relaxed);
    }

    /// Those of the launcher and of its program.
    pub fn pids(&self) -> [u32; 2] {
        [LAUNCHER_PID, PROGRAM_PID].map(|at| self.word(at).load(Relaxed) as u32)
    }

    pub fn set_program(&self, pid: u32) {
        self.word(PROGRAM_PID).store(pid.into(), Relaxed);
    }

    pub fn window(&self) -> Window {
        let [number, tracing, pid, children] =
            [0, 1, 2, 3].map(|at| self.word(WINDOW + at).load(Acquire));
        Window {
            number,
            tracing: Tracing(tracing),
            pid: pid as u32,
            has_children: children != 0,
        }
    }

    pub fn set_window(&self, window: Window) {
        let words = [
            window.number,
            window.tracing.0,
            window.pid.into(),
            window.has_children.into(),
        ];
        for (at, word) in words.into_iter().enumerate().rev() {
            self.word(WINDOW + at).store(word, Release);
        }
        self.wake();
    }

    /// Sleeps while the window has this number, or until [`wake`](Self::wake).
    pub fn await_window(&self, number: u64) {
        mapping::wait(self.word(WINDOW), number);
    }

    pub fn wake(&self) {
        mapping::wake(self.word(WINDOW));
    }

    pub fn report(&self, sighting: Sighting) {
        self.word(SIGHTINGS + sighting as usize)
            .fetch_add(1, Relaxed);
    }

    /// How many times this was reported.
    pub fn sightings(&self, sighting: Sighting) -> u64 {
        self.word(SIGHTINGS + sighting as usize).load(Relaxed)
    }
}
