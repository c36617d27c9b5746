//! One process of a run: its GPUs, where its spans lie, and its samples.

use rocprof_events::stacks::StackId;
use rocprof_events::{
    self as events, Activity, Agent, Allocation, CodeObject, Scratch, Span, StackIndex,
};

use crate::{InstructionId, ListingId, SpanRows, StringId, WaveStateId};

#[derive(Debug, Default)]
pub struct Process {
    /// Who it was and how it ended, with its agents, code objects and source lines. Its tables of
    /// kernels, functions, arguments, counters, gauges and listings are empty, as the run has those.
    pub info: events::Process,
    /// From its first record to its last.
    pub span: Span,
    /// Its first record comes this long after the first of the run.
    pub delay_ns: u64,
    /// Its profiling windows, if it had several. Its times leave out the pauses between them.
    pub windows: Vec<Window>,
    /// Collecting counters runs kernels one at a time, with pauses between them.
    pub has_counters: bool,
    /// Some of its ranges are PyTorch's operators.
    pub has_operators: bool,
    /// The ids between its first dispatch and its last that the trace lacks.
    pub missing_dispatches: u64,
    /// Work whose recorded duration cannot be true, and which has none here.
    pub overruns: Vec<Overrun>,
    /// Those that it used, by id.
    pub gpus: Vec<Gpu>,
    pub calls: SpanRows,
    /// Those of its threads and those of the whole process.
    pub ranges: SpanRows,
    /// PyTorch's Python frames and modules.
    pub python: SpanRows,
    pub marks: SpanRows,
    /// By start.
    pub allocations: Vec<Allocation>,
    pub scratch: Vec<Scratch>,
    pub pc_samples: Vec<PcSample>,
    /// Each with a code object that holds it.
    pub listings: Vec<(u64, ListingId)>,
    /// By start.
    pub stacks: Vec<StackSample>,
    /// By dispatch id, the stack that launched each.
    pub launches: Vec<(u64, StackSample)>,
    pub gauges: Vec<Gauge>,
}

impl Process {
    /// How long after the start of the run a time of this process is.
    #[inline]
    pub fn elapsed_ns(&self, time_ns: u64) -> u64 {
        let own = time_ns.saturating_sub(self.span.start_ns);
        own.saturating_add(self.delay_ns)
    }

    pub fn label(&self) -> String {
        match self.info.rank {
            Some(rank) => format!("rank {rank}"),
            None => format!("pid {}", self.info.pid),
        }
    }

    /// The one that a [`Variant`](crate::Variant) or a [`CodeAddress`] names.
    pub fn code_object(&self, id: u64) -> Option<&CodeObject> {
        self.info.code_objects.iter().find(|object| object.id == id)
    }
}

/// A dispatch or copy that was recorded as ending after later work of its stream.
#[derive(Debug, Clone, Copy)]
pub struct Overrun {
    pub name: StringId,
    pub recorded_ns: u64,
}

/// One of the stretches in which a process was recorded.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub span: Span,
    /// Its start as its file has it.
    pub recorded_start_ns: u64,
}

/// One GPU as one process used it.
#[derive(Debug, Clone)]
pub struct Gpu {
    /// The 2 of `Agent 2`.
    pub id: u32,
    /// The driver's number, which is the same for every process of a host.
    pub node: u32,
    pub target: String,
    pub product: String,
    pub compute_units: Option<u64>,
    /// Its dispatches and copies.
    pub work: SpanRows,
}

impl Gpu {
    pub(crate) fn new(agent: &Agent, work: SpanRows) -> Self {
        let property = |name: &str| agent.properties.get(name).copied();
        let from_simds = || property("simd_count")?.checked_div(property("simd_per_cu")?);
        Self {
            id: agent.logical_node_id,
            node: agent.node_id,
            target: agent.name.clone(),
            product: agent.product_name.clone(),
            compute_units: from_simds().or(property("cu_count")).filter(|&cus| cus > 0),
            work,
        }
    }
}

/// Where one wave was at one moment.
#[derive(Debug, Clone, Copy)]
pub struct PcSample {
    pub time_ns: u64,
    pub dispatch_id: u64,
    pub instruction: InstructionId,
    pub state: WaveStateId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub text: StringId,
    /// `file:line`, where the code had debug information.
    pub source: Option<StringId>,
    pub address: Option<CodeAddress>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CodeAddress {
    /// For [`Process::code_object`] of the sample's process.
    pub code_object: u64,
    pub offset: u64,
}

/// What a sampled wave was doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WaveState {
    pub active_lanes: u32,
    /// Only a stochastic sample says whether the wave issued its instruction.
    pub is_stochastic: bool,
    /// If it did not, the position of the reason in [`STALL_REASONS`](events::STALL_REASONS).
    pub stall: Option<usize>,
}

/// Where a host thread was. The spans of one thread do not overlap.
#[derive(Debug, Clone, Copy)]
pub struct StackSample {
    pub span: Span,
    /// The time that it stands for, which can exceed its span.
    pub weight_ns: u64,
    pub tid: u32,
    /// Its functions, in [`Run::stacks`](crate::Run::stacks).
    pub stack: StackId,
    /// The same stack with its source lines, in [`Process::info`].
    pub frames: StackIndex,
    pub activity: Activity,
}

impl StackSample {
    /// The part of its weight that falls into a window.
    pub fn weight_in(&self, window: Span) -> u64 {
        let Span { start_ns, end_ns } = self.span;
        let inside = (end_ns.min(window.end_ns)).checked_sub(start_ns.max(window.start_ns));
        match (inside, end_ns.saturating_sub(start_ns)) {
            (None, _) => 0,
            (_, 0) => self.weight_ns * u64::from(start_ns < window.end_ns),
            (Some(inside), whole) => {
                (u128::from(self.weight_ns) * u128::from(inside) / u128::from(whole)) as u64
            }
        }
    }
}

/// A quantity over time, such as a GPU's power.
#[derive(Debug, Clone, Default)]
pub struct Gauge {
    pub name: String,
    pub unit: String,
    /// By time. Each value holds until the next.
    pub points: Vec<(u64, f64)>,
}
