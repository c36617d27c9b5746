//! What is said once of a process: who it was, and the tables that its events point into.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Category, Listing, Span};

macro_rules! table_index {
    ($($index:ident into $table:ident of $entry:ty;)*) => {$(
        #[doc = concat!("A position in [`Process::", stringify!($table), "`].")]
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize)]
        pub struct $index(pub u32);

        impl Index<$index> for Process {
            type Output = $entry;

            fn index(&self, index: $index) -> &$entry {
                &self.$table[index.0 as usize]
            }
        }
    )*};
}

table_index! {
    AgentIndex into agents of Agent;
    KernelIndex into kernels of Kernel;
    FunctionIndex into functions of Function;
    CounterIndex into counters of Counter;
    FrameIndex into frames of Frame;
    StackIndex into stacks of Stack;
    GaugeIndex into gauges of Gauge;
    ArgumentsIndex into argument_sets of Arguments;
}

/// Named values: numbers, texts, truths and lists of them. Those of PyTorch keep the names that its
/// profiler gives them, such as `Input Dims`.
pub type Arguments = serde_json::Map<String, serde_json::Value>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub parent_pid: u32,
    pub host: String,
    /// The MPI or Slurm rank.
    pub rank: Option<u32>,
    /// The id that all processes and passes of one profiler command share, where the source has it.
    pub run: Option<String>,
    /// Which counter pass ran it, from 1. Each pass runs the same program again.
    pub pass: Option<u32>,
    /// PyTorch's profiler recorded it, so it began in the middle of the program.
    pub is_pytorch: bool,
    pub command: Vec<String>,
    /// The variables that steer ROCm or the job. Never the whole environment, which holds secrets.
    pub environment: BTreeMap<String, String>,
    /// From the start of tracing to the last sign of life.
    pub span: Span,
    pub clock: Option<ClockReading>,
    pub ending: Ending,
    /// What should be in the trace and is not, and calls that were misused.
    pub notices: Vec<Notice>,
    pub agents: Vec<Agent>,
    pub code_objects: Vec<CodeObject>,
    /// Of the kernels that were sampled or traced, and of those that took the most time.
    pub listings: Vec<Listing>,
    pub kernels: Vec<Kernel>,
    pub functions: Vec<Function>,
    pub counters: Vec<Counter>,
    pub frames: Vec<Frame>,
    /// Each comes after its caller.
    pub stacks: Vec<Stack>,
    pub gauges: Vec<Gauge>,
    /// Events with equal arguments share one set, so a repeated shape costs nothing.
    pub argument_sets: Vec<Arguments>,
    pub thread_names: BTreeMap<u32, String>,
}

impl Process {
    /// The frames of a stack, innermost first.
    pub fn frames_of(&self, stack: StackIndex) -> impl Iterator<Item = &Frame> {
        let stacks = std::iter::successors(Some(stack), |&stack| self[stack].caller);
        stacks.map(|stack| &self[self[stack].frame])
    }

    /// The functions of a stack from the outermost on, with `;` between them.
    pub fn folded(&self, stack: StackIndex) -> String {
        let mut names: Vec<&str> = self
            .frames_of(stack)
            .map(|frame| &*frame.function)
            .collect();
        names.reverse();
        names.join(";")
    }
}

/// One moment on the clock of the events and on the wall clock, to align hosts by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ClockReading {
    pub boottime_ns: u64,
    /// Since the Unix epoch.
    pub realtime_ns: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    /// The source does not say.
    #[default]
    Unknown,
    /// It ran its exit handlers.
    Exited,
    Signal(i32),
    /// It skipped its exit handlers: a signal that we did not see, `_exit` or `exec`.
    Abrupt,
    StillRunning,
}

/// A count that every output with room for it stores, so that no loss is silent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Notice {
    /// A stable name for programs, such as `records_dropped`.
    pub name: String,
    pub count: u64,
    /// What was counted, to follow the number: `records were dropped because ...`.
    pub meaning: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum AgentKind {
    Cpu,
    #[default]
    Gpu,
}

/// A CPU socket or a GPU.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Agent {
    pub kind: AgentKind,
    /// The driver's node number: the 2 of `Agent 2`.
    pub node_id: u32,
    /// The position among the nodes that the process could see.
    pub logical_node_id: u32,
    /// The position among agents of its kind: the 0 of `GPU 0`.
    pub kind_index: u32,
    /// The gfx target of a GPU, or the model of a CPU.
    pub name: String,
    pub vendor_name: String,
    pub product_name: String,
    pub model_name: String,
    /// The numeric columns of `agent_info.csv` from `Cpu_Cores_Count` on, by their names in lower
    /// case, and whatever else the driver lists.
    pub properties: BTreeMap<String, u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CodeObject {
    /// From 1 in its process.
    pub id: u64,
    pub agent: AgentIndex,
    pub uri: String,
    pub load_base: u64,
    pub load_size: u64,
    pub load_delta: i64,
    /// The files in which a recording keeps the parts of it that were used.
    pub pieces: Vec<PathBuf>,
}

/// A kernel as loaded on one GPU. A renamed kernel has an entry for each name, under one id.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kernel {
    /// From 1 in its process.
    pub id: u64,
    /// The name to show: demangled, unless the user chose otherwise.
    pub name: String,
    /// The mangled symbol with its `.kd`, where the source has it.
    pub symbol: String,
    /// The [`CodeObject::id`], or 0.
    pub code_object: u64,
    /// The device address of its descriptor.
    pub address: u64,
    pub kernarg_bytes: u32,
    pub kernarg_alignment: u32,
    pub static_lds_bytes: u32,
    pub static_scratch_bytes: u32,
    pub registers: Option<Registers>,
    /// `Kernel`, or the `Copy`, `Fill` or `Barrier` that the runtime dispatches it for.
    pub category: Category,
}

impl Default for Kernel {
    fn default() -> Self {
        Self {
            id: 0,
            name: String::new(),
            symbol: String::new(),
            code_object: 0,
            address: 0,
            kernarg_bytes: 0,
            kernarg_alignment: 0,
            static_lds_bytes: 0,
            static_scratch_bytes: 0,
            registers: None,
            category: Category::Kernel,
        }
    }
}

impl Kernel {
    /// For readers whose source states no category: the one that the name shows.
    pub fn category_by_name(&self) -> Category {
        const PREFIXES: [(&str, Category); 4] = [
            ("__amd_rocclr_copy", Category::Copy),
            ("__amd_rocclr_fill", Category::Fill),
            // The names of a memset in PyTorch and roctracer, which is all that a CSV file keeps.
            ("Memset (", Category::Fill),
            ("FillBuffer", Category::Fill),
        ];
        let begins = |prefix| match prefix {
            "FillBuffer" => self.name == prefix,
            _ => self.name.starts_with(prefix) || self.symbol.starts_with(prefix),
        };
        let found = PREFIXES.into_iter().find(|&(prefix, _)| begins(prefix));
        found.map_or(Category::Kernel, |(_, category)| category)
    }

    /// Whether this is one of the runtime's own copy and fill kernels.
    pub fn is_runtime_internal(&self) -> bool {
        [&self.name, &self.symbol]
            .iter()
            .any(|name| name.starts_with("__amd_rocclr_"))
    }
}

/// Registers allocated, which is the number used rounded up to the hardware's granule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers {
    pub vgpr: u32,
    pub accum_vgpr: u32,
    pub sgpr: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Domain {
    #[default]
    HipRuntime,
    HipCompiler,
    HsaCore,
    HsaAmd,
    HsaImage,
    HsaFinalizer,
    Rccl,
    /// ROCTx's pause and resume.
    MarkerControl,
    /// ROCTx's naming calls.
    MarkerName,
    RocDecode,
    RocJpeg,
    /// A function of the program, instrumented on request.
    UserFunction,
    Mpi,
    OpenMp,
    Pthread,
    Python,
    OpenCl,
    /// The barriers with which a GPU records HIP's events and waits for them.
    HipEvent,
    /// The launches of HIP's graphs.
    HipGraph,
    KfdPageMigrate,
    KfdPageFault,
    /// The driver took a process's queues off a GPU.
    KfdQueue,
    KfdUnmap,
    KfdDropped,
}

impl Domain {
    /// Whether its calls are the program's own code, and not calls of a library's interface.
    pub fn is_program_code(self) -> bool {
        matches!(self, Self::UserFunction | Self::OpenMp | Self::Python)
    }

    /// Whether it is of what a GPU or the driver did. Such a record has the shape of a call, with its
    /// fields as arguments, but no thread spends the time.
    pub fn is_activity(self) -> bool {
        self >= Self::HipEvent
    }

    /// Whether it is no part of ROCm.
    pub fn is_host(self) -> bool {
        self.is_program_code() || matches!(self, Self::Mpi | Self::Pthread)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Function {
    pub domain: Domain,
    pub name: String,
    /// Those that are recorded.
    pub parameters: Vec<Parameter>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    /// As the C header spells it.
    pub type_name: String,
}

/// A hardware counter or a metric derived from some, whole or one instance (`TCC_HIT[3]`).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counter {
    pub name: String,
    pub description: String,
    /// The hardware block and event id of a basic counter.
    pub event: Option<(String, u32)>,
    /// The formula of a derived counter.
    pub expression: Option<String>,
}

/// A place in the host's code.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Demangled. What is no function is in brackets, such as `[kernel]`.
    pub function: String,
    /// The path of the program or library.
    pub module: String,
    /// Empty, and the line 0, without debug information.
    pub file: String,
    pub line: u32,
    /// The compiler put this function inside its caller.
    pub is_inlined: bool,
}

/// A call stack, as its innermost frame and the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    pub frame: FrameIndex,
    pub caller: Option<StackIndex>,
}

/// A quantity of the process, the machine or a GPU that is read again and again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Gauge {
    /// Such as `GPU 0 power`.
    pub name: String,
    /// Such as `W`, `B` or `B/s`. A unit that ends in `/s` is that of a rate.
    pub unit: String,
}
