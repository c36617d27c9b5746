//! The words that AMD's files use for kinds and operations.

use rocprof_events::{
    Activity, AgentKind, AllocationKind, Category, CopyDirection, Domain, EdgeKind, Event,
    MarkerKind, Process, ScratchKind,
};

pub(crate) const KERNEL_DISPATCH: &str = "KERNEL_DISPATCH";
pub(crate) const MEMORY_COPY: &str = "MEMORY_COPY";
pub(crate) const MEMORY_ALLOCATION: &str = "MEMORY_ALLOCATION";
pub(crate) const SCRATCH_MEMORY: &str = "SCRATCH_MEMORY";
pub(crate) const MARKER_RANGE: &str = "MARKER_CORE_RANGE_API";
pub(crate) const COUNTER_COLLECTION: &str = "COUNTER_COLLECTION";
pub(crate) const PC_SAMPLING: &str = "PC_SAMPLING";
pub(crate) const EDGE: &str = "EDGE";

/// A word that is none of the names of a [`Named`] type.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} '{name}': expected {choices}")]
pub struct UnknownName {
    what: String,
    name: String,
    choices: String,
}

/// A set of values with the names that files and options give them.
pub trait Named: Copy + PartialEq + 'static {
    const ALL: &'static [Self];

    /// The name that we write, then those of other releases.
    fn spellings(self) -> &'static [&'static str];

    /// The place in [`Self::ALL`].
    fn position(self) -> usize {
        Self::ALL.iter().take_while(|value| **value != self).count()
    }

    fn name(self) -> &'static str {
        self.spellings()[0]
    }

    /// The value with this spelling, in any case.
    fn from_name(name: &str) -> Option<Self> {
        let matches = |spelling: &&str| spelling.eq_ignore_ascii_case(name.trim());
        let mut all = Self::ALL.iter().copied();
        all.find(|value| value.spellings().iter().any(matches))
    }

    /// Like [`Self::from_name`], with a message that lists the choices.
    fn parse(name: &str, what: &str) -> Result<Self, UnknownName> {
        Self::from_name(name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|value| value.name()).collect();
            UnknownName {
                what: what.to_owned(),
                name: rocprof_text::elide(name, 60),
                choices: names.join(", "),
            }
        })
    }
}

macro_rules! named {
    ($type:ty { $($value:ident = $($spelling:literal)|+,)+ }) => {
        impl $crate::Named for $type {
            const ALL: &'static [Self] = &[$(Self::$value),+];

            fn spellings(self) -> &'static [&'static str] {
                match self {
                    $(Self::$value => &[$($spelling),+],)+
                }
            }
        }
    };
}
pub(crate) use named;

/// Declares an enum together with its names.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $type:ident { $($value:ident = $($spelling:literal)|+,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum $type { $($value),+ }

        $crate::names::named!($type { $($value = $($spelling)|+,)+ });
    };
}
pub(crate) use vocabulary;

named!(AgentKind {
    Cpu = "CPU",
    Gpu = "GPU",
});

named!(Domain {
    HipRuntime = "HIP_RUNTIME_API_EXT" | "HIP_RUNTIME_API" | "HIP_API_DOMAIN" | "HIP_API",
    HipCompiler = "HIP_COMPILER_API_EXT" | "HIP_COMPILER_API",
    HsaCore = "HSA_CORE_API" | "HSA_API_DOMAIN" | "HSA_API",
    HsaAmd = "HSA_AMD_EXT_API",
    HsaImage = "HSA_IMAGE_EXT_API",
    HsaFinalizer = "HSA_FINALIZE_EXT_API",
    Rccl = "RCCL_API",
    MarkerControl = "MARKER_CONTROL_API",
    MarkerName = "MARKER_NAME_API",
    RocDecode = "ROCDECODE_API_EXT" | "ROCDECODE_API",
    RocJpeg = "ROCJPEG_API",
    UserFunction = "USER_FUNCTION",
    Mpi = "MPI_API",
    OpenMp = "OMPT",
    Pthread = "PTHREAD_API",
    Python = "PYTHON_FUNCTION",
    OpenCl = "OPENCL_API",
    HipEvent = "HIP_EVENT",
    HipGraph = "HIP_GRAPH",
    KfdPageMigrate = "KFD_PAGE_MIGRATE",
    KfdPageFault = "KFD_PAGE_FAULT",
    KfdQueue = "KFD_QUEUE",
    KfdUnmap = "KFD_EVENT_UNMAP_FROM_GPU",
    KfdDropped = "KFD_EVENT_DROPPED_EVENTS",
});

named!(Category {
    Call = "call",
    Marker = "marker",
    Operator = "operator",
    Module = "module",
    PythonFrame = "python_frame",
    Step = "step",
    Kernel = "kernel",
    Copy = "copy",
    Fill = "fill",
    Barrier = "barrier",
CriticalPath = "critical_path",
InFlight = "in_flight",
Fault = "fault",
});

named!(EdgeKind {
    Launch = "launch",
    StreamOrder = "stream_order",
    Event = "event",
    HostWait = "host_wait",
    Collective = "collective",
    ForwardToBackward = "forward_to_backward",
});

named!(Activity {
    Running = "running",
    Waiting = "waiting",
    Preempted = "preempted",
    Launching = "launching",
});

named!(MarkerKind {
    Mark = "roctxMarkA",
    ThreadRange = "roctxThreadRangeA" | "roctxRangePushA" | "roctxRangePop",
    ProcessRange = "roctxProcessRangeA" | "roctxRangeStartA" | "roctxRangeStop",
});

named!(CopyDirection {
    HostToHost = "MEMORY_COPY_HOST_TO_HOST" | "HOST_TO_HOST" | "CopyHostToHost",
    HostToDevice = "MEMORY_COPY_HOST_TO_DEVICE" | "HOST_TO_DEVICE" | "CopyHostToDevice",
    DeviceToHost = "MEMORY_COPY_DEVICE_TO_HOST" | "DEVICE_TO_HOST" | "CopyDeviceToHost",
    DeviceToDevice = "MEMORY_COPY_DEVICE_TO_DEVICE" | "DEVICE_TO_DEVICE" | "CopyDeviceToDevice",
});

named!(AllocationKind {
    Allocate = "MEMORY_ALLOCATION_ALLOCATE",
    VirtualAllocate = "MEMORY_ALLOCATION_VMEM_ALLOCATE",
    Free = "MEMORY_ALLOCATION_FREE",
    VirtualFree = "MEMORY_ALLOCATION_VMEM_FREE",
});

named!(ScratchKind {
    Allocate = "SCRATCH_MEMORY_ALLOC",
    Free = "SCRATCH_MEMORY_FREE",
    AsyncReclaim = "SCRATCH_MEMORY_ASYNC_RECLAIM",
});

/// The kinds of record that JSON and Perfetto files give by number: the position in this list.
pub(crate) const KINDS: [&str; 40] = [
    "NONE",
    "HSA_CORE_API",
    "HSA_AMD_EXT_API",
    "HSA_IMAGE_EXT_API",
    "HSA_FINALIZE_EXT_API",
    "HIP_RUNTIME_API",
    "HIP_COMPILER_API",
    "MARKER_CORE_API",
    "MARKER_CONTROL_API",
    "MARKER_NAME_API",
    MEMORY_COPY,
    KERNEL_DISPATCH,
    SCRATCH_MEMORY,
    "CORRELATION_ID_RETIREMENT",
    "RCCL_API",
    "OMPT",
    MEMORY_ALLOCATION,
    "RUNTIME_INITIALIZATION",
    "ROCDECODE_API",
    "ROCJPEG_API",
    "HIP_STREAM",
    "HIP_RUNTIME_API_EXT",
    "HIP_COMPILER_API_EXT",
    "ROCDECODE_API_EXT",
    "KFD_EVENT_PAGE_MIGRATE",
    "KFD_EVENT_PAGE_FAULT",
    "KFD_EVENT_QUEUE",
    "KFD_EVENT_UNMAP_FROM_GPU",
    "KFD_EVENT_DROPPED_EVENTS",
    "KFD_PAGE_MIGRATE",
    "KFD_PAGE_FAULT",
    "KFD_QUEUE",
    MARKER_RANGE,
    "USER_FUNCTION",
    "MPI_API",
    "PTHREAD_API",
    "PYTHON_FUNCTION",
    "HIP_GRAPH",
    "HIP_EVENT",
    "OPENCL_API",
];

pub(crate) fn kind_number(kind: &str) -> usize {
    KINDS.iter().position(|name| *name == kind).unwrap_or(0)
}

/// The kind of record that an event is. Counters and samples have none of the numbered kinds.
pub(crate) fn kind_of(process: &Process, event: &Event<'_>) -> &'static str {
    match event {
        Event::Call(call) => process[call.function].domain.name(),
        Event::Marker(_) => MARKER_RANGE,
        Event::Dispatch(_) => KERNEL_DISPATCH,
        Event::Copy(_) => MEMORY_COPY,
        Event::Allocation(_) => MEMORY_ALLOCATION,
        Event::Scratch(_) => SCRATCH_MEMORY,
        Event::Counters(_) => COUNTER_COLLECTION,
        Event::PcSample(_) => PC_SAMPLING,
        Event::Stack(_) => "HOST_STACK",
        Event::Reading(_) => "HOST_READING",
        Event::Edge(_) => EDGE,
    }
}

/// The domain of a function, for sources that give only its name.
pub(crate) fn domain_of(function: &str) -> Option<Domain> {
    let prefixes = [
        ("__hip", Domain::HipCompiler),
        ("hip", Domain::HipRuntime),
        ("hsa_amd_", Domain::HsaAmd),
        ("hsa_ext_program_", Domain::HsaFinalizer),
        ("hsa_ext_", Domain::HsaImage),
        ("hsa_", Domain::HsaCore),
        ("nccl", Domain::Rccl),
        ("rocDec", Domain::RocDecode),
        ("rocJpeg", Domain::RocJpeg),
    ];
    let found = prefixes.iter().find(|(p, _)| function.starts_with(p));
    found.map(|&(_, domain)| domain)
}
