//! What happens in a process. Times are nanoseconds of its host's `CLOCK_BOOTTIME`.

use crate::{AgentIndex, CounterIndex, FunctionIndex, GaugeIndex, KernelIndex, StackIndex};

/// Ties work on a GPU to the call that asked for it. Unique in its process; 0 means none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CorrelationId(pub u64);

/// A hardware queue, numbered from 1 in its process. Streams share queues.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(pub u64);

/// A HIP stream, numbered from 1 in its process. 0 is the default stream, or work outside HIP.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StreamId(pub u64);

/// Numbers a process's dispatches from 1, in order of submission.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DispatchId(pub u64);

/// Times as measured. A GPU can report an end before the start; such times are never shifted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    pub start_ns: u64,
    pub end_ns: u64,
}

impl Span {
    /// `None` for an impossible reading: an end before the start.
    pub fn duration_ns(self) -> Option<u64> {
        self.end_ns.checked_sub(self.start_ns)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event<'a> {
    Call(Call<'a>),
    Marker(Marker<'a>),
    Dispatch(Dispatch),
    Copy(MemoryCopy),
    Allocation(Allocation),
    Scratch(Scratch),
    Counters(Counters<'a>),
    PcSample(PcSample<'a>),
    Stack(StackSample),
    Reading(Reading),
}

impl Event<'_> {
    pub fn span(&self) -> Span {
        match self {
            Event::Call(call) => call.span,
            Event::Marker(marker) => marker.span,
            Event::Dispatch(dispatch) => dispatch.span,
            Event::Copy(copy) => copy.span,
            Event::Allocation(allocation) => allocation.span,
            Event::Scratch(scratch) => scratch.span,
            Event::Counters(counters) => counters.dispatch.span,
            Event::PcSample(sample) => sample.span,
            Event::Stack(sample) => sample.span,
            Event::Reading(reading) => reading.span,
        }
    }

    pub fn span_mut(&mut self) -> &mut Span {
        match self {
            Event::Call(call) => &mut call.span,
            Event::Marker(marker) => &mut marker.span,
            Event::Dispatch(dispatch) => &mut dispatch.span,
            Event::Copy(copy) => &mut copy.span,
            Event::Allocation(allocation) => &mut allocation.span,
            Event::Scratch(scratch) => &mut scratch.span,
            Event::Counters(counters) => &mut counters.dispatch.span,
            Event::PcSample(sample) => &mut sample.span,
            Event::Stack(sample) => &mut sample.span,
            Event::Reading(reading) => &mut reading.span,
        }
    }
}

/// One call of an API function.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Call<'a> {
    pub function: FunctionIndex,
    pub tid: u32,
    pub correlation: CorrelationId,
    /// The traced call or pushed range that this one was made inside.
    pub parent: CorrelationId,
    pub span: Span,
    /// The process ended inside the call; the span runs to the process's end.
    pub unfinished: bool,
    /// `None` where the function returns nothing, or the source does not say.
    pub result: Option<Value<'a>>,
    /// Empty, or one for each of the function's [`parameters`](crate::Function::parameters).
    pub arguments: &'a [Value<'a>],
}

/// An argument or a return value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Signed(i64),
    Unsigned(u64),
    /// A pointer or a handle.
    Address(u64),
    Dim3([u32; 3]),
    Text(&'a str),
}

impl std::fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Value::Signed(number) => write!(f, "{number}"),
            Value::Unsigned(number) => write!(f, "{number}"),
            Value::Address(address) => write!(f, "{address:#x}"),
            Value::Dim3([x, y, z]) => write!(f, "{{x={x}, y={y}, z={z}}}"),
            Value::Text(text) => f.write_str(text),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum MarkerKind {
    /// A point in time.
    #[default]
    Mark,
    /// From a push to its pop: these nest with one another on their thread.
    ThreadRange,
    /// From a start to its stop, perhaps on another thread: these may overlap anything.
    ProcessRange,
}

/// A ROCTx mark or range, or a Kokkos region.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Marker<'a> {
    pub kind: MarkerKind,
    pub text: &'a str,
    pub tid: u32,
    pub correlation: CorrelationId,
    pub parent: CorrelationId,
    pub span: Span,
    /// The range was never closed; the span runs to the process's end.
    pub unfinished: bool,
}

/// Who asked for a piece of work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    pub tid: u32,
    pub correlation: CorrelationId,
    pub stream: StreamId,
}

/// One run of a kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Dispatch {
    pub id: DispatchId,
    pub kernel: KernelIndex,
    pub agent: AgentIndex,
    pub queue: QueueId,
    pub origin: Origin,
    pub span: Span,
    /// In work-items, not workgroups.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Static and dynamic LDS of one workgroup.
    pub lds_bytes: u32,
    /// Private memory of one work-item.
    pub scratch_bytes: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CopyDirection {
    HostToHost,
    #[default]
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

/// A copy made by the HSA runtime. Those that HIP makes with a kernel are dispatches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MemoryCopy {
    pub direction: CopyDirection,
    pub source_agent: AgentIndex,
    pub destination_agent: AgentIndex,
    /// 0 where the source does not say.
    pub source_address: u64,
    pub destination_address: u64,
    pub bytes: Option<u64>,
    pub origin: Origin,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AllocationKind {
    #[default]
    Allocate,
    Free,
    /// Physical memory for the virtual-memory API; its address is its handle.
    VirtualAllocate,
    VirtualFree,
}

/// Memory taken from or given back to the HSA runtime.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Allocation {
    pub kind: AllocationKind,
    /// The owner of the memory. A free has that of its allocation, if that was recorded.
    pub agent: Option<AgentIndex>,
    pub address: u64,
    /// A free has the size of its allocation, or 0 if that was not recorded.
    pub bytes: u64,
    pub origin: Origin,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ScratchKind {
    #[default]
    Allocate,
    Free,
    AsyncReclaim,
}

/// The runtime changed the scratch memory of a queue.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Scratch {
    pub kind: ScratchKind,
    pub agent: AgentIndex,
    pub queue: QueueId,
    pub tid: u32,
    /// The runtime's flags: 1 for memory used once, 2 for the alternate region.
    pub flags: u32,
    pub bytes: u64,
    pub span: Span,
}

/// The hardware counters of one dispatch. With a kernel trace, the dispatch also comes on its own,
/// and by then [`Process::counters`](crate::Process::counters) is not empty.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counters<'a> {
    pub dispatch: Dispatch,
    pub values: &'a [CounterValue],
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CounterValue {
    pub counter: CounterIndex,
    /// `None` where the value is undefined or was not collected, which is not 0.
    pub value: Option<f64>,
}

/// Where one wave was at one moment. Only imported files have these.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PcSample<'a> {
    /// It starts and ends at the moment of the sample.
    pub span: Span,
    pub dispatch: DispatchId,
    pub correlation: CorrelationId,
    /// A bit for each active lane.
    pub exec_mask: u64,
    pub instruction: &'a str,
    /// `file:line` where the code had debug information.
    pub source: &'a str,
    /// What stochastic sampling adds.
    pub issue: Option<WaveIssue<'a>>,
}

/// Whether a sampled wave issued its instruction, and if not, why.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WaveIssue<'a> {
    pub issued: bool,
    pub instruction_type: &'a str,
    pub stall_reason: &'a str,
    /// The waves on its compute unit.
    pub wave_count: u32,
}

/// What a thread was doing when its stack was taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    #[default]
    Running,
    /// Blocked: asleep, or waiting for a lock, a device or I/O.
    Waiting,
    /// Ready to run, while others had the CPUs.
    Preempted,
    /// Submitting a dispatch. Such a stack stands for no time.
    Launching,
}

/// The call stack of a host thread. The spans of one thread's samples do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct StackSample {
    pub tid: u32,
    pub stack: StackIndex,
    pub activity: Activity,
    pub span: Span,
    /// The time that it stands for. That exceeds its span if the time came in several pieces.
    pub weight_ns: u64,
    /// What was launched; otherwise 0.
    pub dispatch: DispatchId,
}

/// The value of a [`Gauge`](crate::Gauge), which holds until the next.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reading {
    pub gauge: GaugeIndex,
    /// It starts and ends at one moment.
    pub span: Span,
    pub value: f64,
}
