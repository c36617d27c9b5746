//! What happens in a process. Times are nanoseconds of its host's `CLOCK_BOOTTIME`.

use serde::{Deserialize, Serialize};

use crate::{
    AgentIndex, ArgumentsIndex, CounterIndex, CounterRow, Edge, FunctionIndex, GaugeIndex,
    KernelIndex, Process, StackIndex,
};

/// Names a call or a range, and ties work on a GPU to the call that asked for it. Unique in its
/// process; 0 means none.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct CorrelationId(pub u64);

/// A hardware queue, numbered from 1 in its process. Streams share queues.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct QueueId(pub u64);

/// A HIP stream, numbered from 1 in its process. 0 is the default stream, or work outside HIP.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct StreamId(pub u64);

/// Numbers a process's dispatches from 1, in order of submission.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct DispatchId(pub u64);

/// Times as measured. A GPU can report an end before the start; such times are never shifted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Event<'a> {
    #[serde(borrow)]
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
    Edge(Edge),
}

/// What a span of time on a thread or a GPU stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Category {
    /// A call of an API, or of an instrumented function.
    Call,
    /// A mark or range that the program named.
    Marker,
    /// An operator of a framework, such as `aten::addmm`.
    Operator,
    /// The forward call of a model's layer, such as `nn.Module: Linear_0`.
    Module,
    PythonFrame,
    /// One iteration of the program's main loop.
    Step,
    Kernel,
    Copy,
    /// A memset.
    Fill,
    /// A packet that only orders the work of queues.
    Barrier,
    /// A call or a piece of work on the critical path, drawn once more on a track of its own.
    CriticalPath,
    /// Work that had been submitted and had not finished when the recording ended.
    InFlight,
    /// A GPU touched memory that it may not, or failed in another way.
    Fault,
}

impl Event<'_> {
    /// `None` for samples, readings, counters, edges and changes of memory.
    pub fn category(&self, process: &Process) -> Option<Category> {
        match self {
            Event::Call(call) => Some(match process[call.function].domain {
                crate::Domain::Python => Category::PythonFrame,
                _ => Category::Call,
            }),
            Event::Marker(marker) => Some(marker.category),
            Event::Dispatch(dispatch) => Some(process[dispatch.kernel].category),
            Event::Copy(_) => Some(Category::Copy),
            _ => None,
        }
    }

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
            Event::Edge(edge) => edge.span,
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
            Event::Edge(edge) => &mut edge.span,
        }
    }
}

/// One call of an API function.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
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
    #[serde(borrow)]
    pub result: Option<Value<'a>>,
    /// Empty, or one for each of the function's [`parameters`](crate::Function::parameters).
    /// Serde cannot borrow a list, so it leaves this one out.
    #[serde(skip)]
    pub arguments: &'a [Value<'a>],
}

/// An argument or a return value.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MarkerKind {
    /// A point in time.
    #[default]
    Mark,
    /// From a push to its pop: these nest with one another on their thread.
    ThreadRange,
    /// From a start to its stop, perhaps on another thread: these may overlap anything.
    ProcessRange,
}

/// The text of the marks of PyTorch's allocator. Their arguments have its names, such as `Bytes`.
pub const ALLOCATOR_MARK: &str = "[memory]";

/// A named range or point on the host: of ROCTx, Kokkos or a framework such as PyTorch.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Marker<'a> {
    pub kind: MarkerKind,
    /// `Marker`, `Operator`, `Module`, `PythonFrame` or `Step`.
    pub category: Category,
    pub text: &'a str,
    pub tid: u32,
    pub correlation: CorrelationId,
    /// The call or range that this one lies directly inside, on its thread.
    pub parent: CorrelationId,
    pub span: Span,
    /// The range was never closed; the span runs to the process's end.
    pub unfinished: bool,
    /// Such as an operator's shapes and types.
    pub arguments: Option<ArgumentsIndex>,
    /// Autograd's sequence number, which a forward operator shares with its backward one.
    pub sequence: Option<u64>,
}

impl Default for Marker<'_> {
    fn default() -> Self {
        Self {
            kind: MarkerKind::default(),
            category: Category::Marker,
            text: "",
            tid: 0,
            correlation: CorrelationId(0),
            parent: CorrelationId(0),
            span: Span::default(),
            unfinished: false,
            arguments: None,
            sequence: None,
        }
    }
}

impl Marker<'_> {
    /// Whether it belongs among the program's marks and ranges, in files that have no categories.
    pub fn is_named_range(&self) -> bool {
        matches!(
            self.category,
            Category::Marker | Category::Operator | Category::Step
        )
    }

    /// Whether it is part of a Python call stack. Those outnumber the ranges that a program names,
    /// so summaries of ranges leave them out.
    pub fn is_python(&self) -> bool {
        matches!(self.category, Category::PythonFrame | Category::Module)
    }
}

/// Who asked for a piece of work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub tid: u32,
    pub correlation: CorrelationId,
    pub stream: StreamId,
}

/// One run of a kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Such as a collective's size and group.
    pub arguments: Option<ArgumentsIndex>,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub enum CopyDirection {
    HostToHost,
    #[default]
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

/// A copy made by the HSA runtime. Those that HIP makes with a kernel are dispatches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Such as whether the memory on the host is pageable.
    pub arguments: Option<ArgumentsIndex>,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub enum AllocationKind {
    #[default]
    Allocate,
    Free,
    /// Physical memory for the virtual-memory API; its address is its handle.
    VirtualAllocate,
    VirtualFree,
}

/// Memory taken from or given back to the HSA runtime.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub enum ScratchKind {
    #[default]
    Allocate,
    Free,
    AsyncReclaim,
}

/// The runtime changed the scratch memory of a queue.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters<'a> {
    pub dispatch: Dispatch,
    /// Serde cannot borrow a list, so it leaves this one out.
    #[serde(skip)]
    pub values: &'a [CounterValue],
    #[serde(skip)]
    pub row: Option<&'a CounterRow>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct CounterValue {
    pub counter: CounterIndex,
    /// `None` where the value is undefined or was not collected, which is not 0.
    pub value: Option<f64>,
}

/// Where one wave was at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PcSample<'a> {
    /// It starts and ends at the moment of the sample.
    pub span: Span,
    pub dispatch: DispatchId,
    pub correlation: CorrelationId,
    /// A bit for each active lane.
    pub exec_mask: u64,
    /// The [`CodeObject::id`](crate::CodeObject::id) of the sampled instruction, or 0 if unknown.
    pub code_object: u64,
    /// The instruction's address in that code object, as a disassembly gives it.
    pub offset: u64,
    pub instruction: &'a str,
    /// `file:line` where the code had debug information.
    pub source: &'a str,
    /// What stochastic sampling adds.
    pub issue: Option<WaveIssue<'a>>,
    /// Only recordings have it, and only JSON has room for it.
    pub wave: Option<Wave>,
}

/// Which wave was sampled, and where it ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wave {
    pub workgroup: [u32; 3],
    pub in_workgroup: u8,
    pub die: u8,
    /// The register `HW_ID` of a CDNA GPU.
    pub hardware_id: Option<u32>,
    /// The first word of a stochastic sample's snapshot, which says what each pipe did.
    pub snapshot: u32,
}

/// Whether a sampled wave issued its instruction, and if not, why.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaveIssue<'a> {
    pub issued: bool,
    pub instruction_type: &'a str,
    pub stall_reason: &'a str,
    /// The waves on its compute unit.
    pub wave_count: u32,
}

/// What a thread was doing when its stack was taken.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub gauge: GaugeIndex,
    /// It starts and ends at one moment.
    pub span: Span,
    pub value: f64,
}
