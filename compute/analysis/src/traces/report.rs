//! What the analysis of a trace found, as typed rows. Its rules and its tables are made from these.
//!
//! Lists are whole, the most time first. Moments are counted from the first record of the trace.

use std::collections::HashSet;
use std::ops::{AddAssign, Range};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Evidence, Finding, Kernel, RuleKind, Subject};
use rocprof_events::Activity;
use rocprof_events::stacks::{CallTree, Function};
use rocprof_run::KernelKind;
use rocprof_text::strip_descriptor_suffix;

use crate::traces::Timing;
use crate::traces::code::KernelCode;
use crate::traces::model::Model;
use crate::traces::prediction::Predictions;
use crate::traces::timing::percent;

#[derive(Debug, Clone)]
pub struct Report {
    pub path: PathBuf,
    /// Of the whole trace.
    pub duration_ns: u64,
    pub window_ns: Range<u64>,
    pub contents: Contents,
    pub processes: usize,
    /// The selection picked some dispatches.
    pub is_of_chosen_kernels: bool,
    pub steps: Option<Steps>,
    pub model: Model,
    pub predictions: Predictions,
    /// One for each GPU of each process.
    pub gpus: Vec<GpuUse>,
    /// Their sum.
    pub usage: Usage,
    pub longest_gaps: Vec<Gap>,
    /// Where the program seems to be through with setting up, if that took much of the GPUs' time.
    pub steady_from_ns: Option<u64>,
    pub latency: Latency,
    pub kernels: Vec<KernelRow>,
    pub calls: Vec<CallRow>,
    pub copies: Vec<CopyRow>,
    pub ranges: Vec<RangeRow>,
    pub memory: Vec<MemoryPeak>,
    /// The kernels whose code is known, or that were sampled.
    pub code: Vec<Arc<KernelCode>>,
    pub host: Host,
    /// The oldest of each queue come first.
    pub in_flight: Vec<InFlightRow>,
    pub faults: Vec<FaultRow>,
    pub driver: Vec<DriverRow>,
    /// Where several processes ran kernels side by side.
    pub balance: Option<Balance>,
    /// The most time at stake first.
    pub findings: Vec<Finding>,
    /// The variables that rules about the whole run are written in.
    pub figures: Vec<Evidence>,
    /// What a reader must know to trust the rest: lost records, impossible times and the like.
    pub caveats: Vec<String>,
}

impl Report {
    pub fn pc_samples(&self) -> u64 {
        self.code.iter().map(|code| code.total.samples).sum()
    }

    /// For kernels whose counters are analysed too, drops the guesses that those settle.
    pub fn defer_to_counters<'a>(&mut self, counted: impl Iterator<Item = &'a Kernel>) {
        let counted: HashSet<&str> = counted
            .map(|kernel| strip_descriptor_suffix(&kernel.name))
            .collect();
        self.findings.retain_mut(|finding| {
            if !matches!(finding.subject, Subject::Kernel(_))
                || finding.place.is_some()
                || !counted.contains(&*finding.kernel)
            {
                return true;
            }
            "See the analysis of its hardware counters.".clone_into(&mut finding.advice);
            finding.kind == RuleKind::Limit
        });
    }
}

/// A step's time is the period at which steps finish on the GPU. Warm-up is in no time.
#[derive(Debug, Clone)]
pub struct Steps {
    pub source: StepSource,
    /// With the warm-up.
    pub count: usize,
    pub warm_up: usize,
    pub median_ns: f64,
    pub quartiles_ns: [f64; 2],
    pub min_ns: f64,
    pub max_ns: f64,
    /// The dispatches and copies of the median step.
    pub launches: usize,
    /// The time in which any of those kernels ran.
    pub busy_ns: f64,
    /// If the slowest stands out: its position, and what sets it apart.
    pub slow: Option<(usize, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepSource {
    /// PyTorch's `ProfilerStep`, or an optimizer's steps.
    Profiler,
    Range(String),
    Pattern,
}

/// The kinds of record that the trace has, selected or not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Contents {
    pub kernels: bool,
    pub calls: bool,
    pub copies: bool,
    pub ranges: bool,
    pub allocations: bool,
    /// Samples of the host's threads.
    pub stacks: bool,
    pub is_pytorch: bool,
}

#[derive(Debug, Clone)]
pub struct GpuUse {
    /// `rank 3` or `pid 4711`.
    pub process: String,
    pub id: u32,
    pub product: String,
    pub target: String,
    pub compute_units: Option<u64>,
    /// From its first work to its last.
    pub active_ns: Range<u64>,
    pub usage: Usage,
    /// The share of each equal slice of the window in which kernels ran, from 0 to 1.
    pub activity: Vec<f32>,
}

/// How the time from a GPU's first work to its last divides. Work that overlaps counts once.
#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    /// Some kernel ran.
    pub busy_ns: f64,
    /// Some kernel ran that is no collective.
    pub compute_ns: f64,
    pub copy_ns: f64,
    /// Of that, while computing.
    pub hidden_copy_ns: f64,
    pub collective_ns: f64,
    pub hidden_collective_ns: f64,
    pub(crate) idle_ns: [f64; Cause::ALL.len()],
}

impl Usage {
    pub fn idle_for(&self, cause: Cause) -> f64 {
        self.idle_ns[cause as usize]
    }

    pub fn idle_ns(&self) -> f64 {
        self.idle_ns.iter().sum()
    }

    pub fn span_ns(&self) -> f64 {
        self.busy_ns + self.idle_ns()
    }

    /// In percent of the span.
    pub fn share(&self, ns: f64) -> f64 {
        percent(ns, self.span_ns())
    }

    /// Those that have any time, the most first.
    pub fn causes(&self) -> Vec<(Cause, f64)> {
        let all = Cause::ALL.into_iter().zip(self.idle_ns);
        let mut causes: Vec<_> = all.filter(|&(_, ns)| ns > 0.0).collect();
        causes.sort_by(|a, b| b.1.total_cmp(&a.1));
        causes
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.busy_ns += other.busy_ns;
        self.compute_ns += other.compute_ns;
        self.copy_ns += other.copy_ns;
        self.hidden_copy_ns += other.hidden_copy_ns;
        self.collective_ns += other.collective_ns;
        self.hidden_collective_ns += other.hidden_collective_ns;
        for (own, ns) in self.idle_ns.iter_mut().zip(other.idle_ns) {
            *own += ns;
        }
    }
}

/// Why no kernel was running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The host was issuing work, but more slowly than the GPU finished it.
    Launching,
    /// The host was at something else for a millisecond or more.
    Host,
    /// The host was inside a traced call that neither waits, copies nor allocates.
    Call,
    Synchronisation,
    Copy,
    Allocation,
    OtherStream,
    OtherProcess,
    /// The work was submitted and had yet to start.
    Latency,
    /// The call that ended the gap is not in the trace, and the gap is under 100 us.
    Brief,
    /// The same, and longer.
    Unknown,
}

impl Cause {
    pub const ALL: [Self; 11] = [
        Self::Launching,
        Self::Host,
        Self::Call,
        Self::Synchronisation,
        Self::Copy,
        Self::Allocation,
        Self::OtherStream,
        Self::OtherProcess,
        Self::Latency,
        Self::Brief,
        Self::Unknown,
    ];

    /// Stable, for programs. Rules know its time as `$idle_NAME`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn title(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Launching => ("launching", "host late between launches"),
            Self::Host => ("host", "host late with other work"),
            Self::Call => ("call", "host inside slow calls"),
            Self::Synchronisation => ("synchronisation", "synchronisation"),
            Self::Copy => ("copy", "copies"),
            Self::Allocation => ("allocation", "allocating and freeing"),
            Self::OtherStream => ("other_stream", "waiting on another stream"),
            Self::OtherProcess => ("other_process", "another process had the GPU"),
            Self::Latency => ("latency", "launched, not yet started"),
            Self::Brief => ("brief", "gaps under 100 us"),
            Self::Unknown => ("unknown", "cause not recorded"),
        }
    }
}

/// A time in which a GPU neither ran a kernel nor copied.
#[derive(Debug, Clone)]
pub struct Gap {
    /// A position in [`Report::gpus`].
    pub gpu: usize,
    pub start_ns: u64,
    pub duration_ns: u64,
    /// Of most of it.
    pub cause: Cause,
    /// For [`Cause::Call`], the function that took longest.
    pub call: Option<String>,
    /// The name of the work that ended it.
    pub before: String,
}

/// From the start of a call to the start of the kernel that it launched.
#[derive(Debug, Clone, Copy, Default)]
pub struct Latency {
    /// With the wait behind earlier work.
    pub all: Timing,
    /// Of launches made while the GPU had nothing to do.
    pub when_idle: Timing,
}

#[derive(Debug, Clone)]
pub struct KernelRow {
    /// Its count includes dispatches with impossible times, as that of the timing does not.
    pub kernel: Kernel,
    pub kind: KernelKind,
    pub timing: Timing,
    /// The variables that rules about a kernel are written in.
    pub figures: Vec<Evidence>,
}

#[derive(Debug, Clone)]
pub struct CallRow {
    pub name: String,
    pub timing: Timing,
    /// Without the calls that a library made inside other calls, which are listed too.
    pub own: Timing,
    /// Of the time in all such calls, in percent.
    pub share: f64,
}

impl CallRow {
    /// Whether the program itself never called it.
    pub fn is_nested(&self) -> bool {
        self.own.count == 0
    }
}

#[derive(Debug, Clone)]
pub struct CopyRow {
    pub name: String,
    pub timing: Timing,
    /// Unless the size of some copy is not recorded.
    pub bytes: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub struct RangeRow {
    pub name: String,
    /// On the host.
    pub timing: Timing,
    /// The dispatches and copies launched inside it, whenever they ran.
    pub operations: u64,
    /// The sum of their durations.
    pub gpu_ns: f64,
    /// From the first of them to the last, summed over the range's instances.
    pub projected_ns: f64,
}

#[derive(Debug, Clone, Default)]
pub struct MemoryPeak {
    pub process: String,
    /// `None` for host memory that the runtime allocated.
    pub gpu: Option<u32>,
    pub peak_bytes: u64,
    pub peak_at_ns: u64,
    pub allocations: u64,
    /// At the end of the window.
    pub held_bytes: u64,
}

/// What `rocprof-sys` adds to a trace.
#[derive(Debug, Clone, Default)]
pub struct Host {
    /// Where all threads were while they ran.
    pub running: CallTree,
    /// For each GPU whose idle time has samples.
    pub idle: Vec<IdleStacks>,
    /// The most GPU time first.
    pub launches: Vec<LaunchSite>,
    pub tracks: Vec<TrackRow>,
}

impl Host {
    pub fn is_empty(&self) -> bool {
        self.running.total_ns == 0 && self.idle.is_empty() && self.tracks.is_empty()
    }
}

/// What the threads that then gave a GPU work were doing while it had none.
#[derive(Debug, Clone)]
pub struct IdleStacks {
    /// A position in [`Report::gpus`].
    pub gpu: usize,
    /// The time in which it neither ran a kernel nor copied.
    pub idle_ns: u64,
    pub stacks: Vec<IdleStack>,
}

#[derive(Debug, Clone)]
pub struct IdleStack {
    /// Innermost first. Of the runtime's and the system's functions only the one that the program
    /// called is kept.
    pub functions: Vec<Function>,
    pub activity: Activity,
    pub time_ns: u64,
}

/// The dispatches of one kernel from one call stack.
#[derive(Debug, Clone)]
pub struct LaunchSite {
    pub kernel: String,
    /// As in [`IdleStack::functions`].
    pub functions: Vec<Function>,
    pub dispatches: u64,
    pub gpu_ns: u64,
}

#[derive(Debug, Clone)]
pub struct TrackRow {
    pub process: String,
    pub name: String,
    pub unit: String,
    /// Over time.
    pub mean: f64,
    pub min: f64,
    pub max: f64,
}

#[derive(Debug, Clone)]
pub struct Balance {
    /// In the order of their ranks.
    pub ranks: Vec<RankRow>,
    /// The position of the one that the others wait for: that with the least time in collectives,
    /// or without those, that with the most compute.
    pub straggler: usize,
    /// How far the most compute of any rank is above the mean, in percent.
    pub imbalance: f64,
}

#[derive(Debug, Clone)]
pub struct RankRow {
    pub process: String,
    pub host: String,
    pub usage: Usage,
    pub finished_at_ns: u64,
}

/// Work that had been submitted and had not finished when the recording ended.
#[derive(Debug, Clone)]
pub struct InFlightRow {
    pub process: String,
    pub gpu: Option<u64>,
    /// `None` for a copy.
    pub queue: Option<u64>,
    /// In its queue, from 1.
    pub position: u64,
    pub name: String,
    /// Since its submission.
    pub age_ns: u64,
    /// Of the oldest, for how long its queue has finished nothing.
    pub stalled_ns: Option<u64>,
    pub stream: Option<u64>,
    pub dispatch: Option<u64>,
    pub grid: Option<String>,
    pub workgroup: Option<String>,
    pub bytes: Option<u64>,
    pub call: Option<String>,
    pub range: Option<String>,
    pub waits_for_queue: Option<u64>,
    /// How many more stand behind it, which are not listed.
    pub behind: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct FaultRow {
    pub process: String,
    pub gpu: Option<u64>,
    pub name: String,
    pub at_ns: u64,
    pub address: Option<String>,
    pub reason: Option<String>,
    /// Where the address lies, in words.
    pub buffer: Option<String>,
}

/// The driver's events of one operation.
#[derive(Debug, Clone, Default)]
pub struct DriverRow {
    pub name: String,
    pub count: u64,
    pub total_ns: f64,
    pub bytes: Option<f64>,
}
