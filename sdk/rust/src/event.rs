//! What a tool is told, by a running program and by a trace alike.

use std::sync::{Arc, OnceLock};

use crate::Agent;

/// What can be subscribed to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Topic {
    /// Calls of the HIP runtime.
    Hip,
    /// The calls that HIP's compiler generates, whose names begin with `__hip`.
    HipCompiler,
    /// Calls of the HSA runtime and its extensions.
    Hsa,
    /// Calls of RCCL.
    Rccl,
    /// ROCTx marks and ranges, and its other functions as calls.
    Markers,
    /// Kernels that have run.
    Dispatches,
    /// Copies made by the HSA runtime. Those that HIP makes with a kernel are dispatches.
    Copies,
    /// Memory taken from and given back to the HSA runtime.
    Allocations,
    /// GPU code, as it is loaded.
    CodeObjects,
}

/// Something that has happened in a process.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// In a trace, the events from here on are of this process.
    Process(Process),
    /// An API function has returned.
    Call(Call),
    /// A mark was made, or a range has ended.
    Marker(Marker),
    /// A kernel has run.
    Dispatch(Dispatch),
    /// A kernel has been counted.
    Counters(Counters),
    /// A copy has ended.
    Copy(MemoryCopy),
    /// Memory was allocated or freed.
    Allocation(Allocation),
    /// Code was loaded on a GPU.
    CodeObject(CodeObject),
}

/// Nanoseconds of the host's `CLOCK_BOOTTIME`, as measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    /// When it began.
    pub start_ns: u64,
    /// When it ended.
    pub end_ns: u64,
}

impl Span {
    /// `None` for an end before the start, which a GPU can report.
    pub fn duration_ns(self) -> Option<u64> {
        self.end_ns.checked_sub(self.start_ns)
    }
}

/// Who made a call, or asked for a piece of work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The kernel's id of the thread.
    pub thread: u32,
    /// The same for a call and the work that it asked for, in every tool and in a trace of that run.
    pub correlation: u64,
    /// The id that this tool had [pushed](crate::Control::push_external_id), or 0.
    pub external: u64,
    /// The HIP stream of GPU work, from 1. It is 0 for the default stream, and for calls.
    pub stream: u64,
}

/// One process of a trace.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// 0 where the trace does not say.
    pub pid: u32,
    /// Empty where the trace does not say.
    pub host: String,
    /// The MPI or Slurm rank.
    pub rank: Option<u32>,
    /// Those of its machine.
    pub agents: Vec<Agent>,
}

/// One call of an API function.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// Its name.
    pub function: &'static str,
    /// Its thread and ids.
    pub origin: Origin,
    /// The correlation id of the traced call that it was made inside, or 0.
    pub parent: u64,
    /// From entry to return.
    pub span: Span,
    /// By name. A parameter through which the call stored a pointer or handle has what it stored.
    pub arguments: Vec<(&'static str, Value)>,
    /// `None` where the function returns nothing, or the trace does not say.
    pub result: Option<Value>,
}

/// An argument or a result.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// A signed integer, or an enumerator.
    Signed(i64),
    /// A size, a count or flags.
    Unsigned(u64),
    /// A pointer or a handle.
    Address(u64),
    /// The size of a grid or a block.
    Dim3([u32; 3]),
    /// A string.
    Text(String),
}

/// How a marker began and ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MarkerKind {
    /// A point in time.
    Mark,
    /// From a push to its pop.
    ThreadRange,
    /// From a start to its stop, perhaps on another thread.
    ProcessRange,
}

/// A ROCTx mark or range.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marker {
    /// Which it is.
    pub kind: MarkerKind,
    /// What the program called it.
    pub text: String,
    /// Of the call that began it.
    pub origin: Origin,
    /// A mark begins and ends at once.
    pub span: Span,
}

/// A kernel as loaded on one GPU.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) symbol: String,
    pub(crate) name: OnceLock<String>,
    pub(crate) code_object: u64,
}

impl Kernel {
    /// Demangled, as `c++filt` shows it.
    pub fn name(&self) -> &str {
        self.name
            .get_or_init(|| rocprof_text::demangle(&self.symbol))
    }

    /// Mangled, with its `.kd`. Empty where a trace does not say.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The [`CodeObject::id`] of the code that holds it, or 0.
    pub fn code_object(&self) -> u64 {
        self.code_object
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (self.code_object, self.name()) == (other.code_object, other.name())
    }
}

/// One run of a kernel.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Dispatch {
    /// From 1 in its process, in order of submission.
    pub id: u64,
    /// What ran.
    pub kernel: Arc<Kernel>,
    /// The [`Agent::id`] of its GPU.
    pub agent: u32,
    /// Its hardware queue, from 1 in its process. Streams share queues.
    pub queue: u64,
    /// Who launched it.
    pub origin: Origin,
    /// On the GPU. It is 0 to 0 for a dispatch that has yet to run.
    pub span: Span,
    /// In work-items, not workgroups.
    pub grid: [u32; 3],
    /// In work-items.
    pub workgroup: [u32; 3],
    /// Static and dynamic LDS of one workgroup.
    pub lds_bytes: u32,
    /// Private memory of one work-item.
    pub scratch_bytes: u32,
}

/// The counters of one dispatch.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Counters {
    /// What was counted.
    pub dispatch: Dispatch,
    /// By name, over the whole GPU. `None` is undefined, as after a division by zero, and not 0.
    pub values: Vec<(&'static str, Option<f64>)>,
}

/// Whose memory a copy reads, and whose it writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

/// A copy made by the HSA runtime.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryCopy {
    /// By the owners of its two ends.
    pub direction: Direction,
    /// An [`Agent::id`].
    pub source_agent: u32,
    /// An [`Agent::id`].
    pub destination_agent: u32,
    /// `None` where a trace does not say.
    pub bytes: Option<u64>,
    /// Who asked for it.
    pub origin: Origin,
    /// On the engine that made it.
    pub span: Span,
}

/// Memory taken from or given back to the HSA runtime.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// For the virtual-memory API, the handle.
    pub address: u64,
    /// The [`Agent::id`] of its owner, and its size in bytes. `None` for a free.
    pub taken: Option<(u32, u64)>,
    /// Who asked.
    pub origin: Origin,
    /// Of the runtime's call.
    pub span: Span,
}

/// Code on one GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeObject {
    /// From 1 in its process.
    pub id: u64,
    /// An [`Agent::id`].
    pub agent: u32,
    /// The file or memory that it came from.
    pub uri: String,
    /// Its address on the GPU.
    pub load_base: u64,
    /// The bytes that it takes there.
    pub load_size: u64,
}
