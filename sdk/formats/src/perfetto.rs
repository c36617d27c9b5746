//! The part of Perfetto's schema that we use, and the names that its writer and reader agree on.

use crate::names::vocabulary;

/// The one field of a trace.
pub(crate) const PACKET: u64 = 1;

/// Names the metadata entry that describes a process, before its track's uuid.
pub(crate) const PROCESS_METADATA: &str = "rocprof.process.";

pub(crate) mod packet {
    pub const CHROME_EVENTS: u64 = 5;
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const DEFAULTS: u64 = 59;
    pub const TRACK_DESCRIPTOR: u64 = 60;

    pub const STATE_CLEARED: u64 = 1;
}

pub(crate) mod metadata {
    pub const ENTRY: u64 = 2;
    pub const NAME: u64 = 1;
    pub const TEXT: u64 = 2;
}

pub(crate) mod event {
    pub const CATEGORY_IID: u64 = 3;
    pub const ANNOTATION: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_IID: u64 = 10;
    pub const TRACK: u64 = 11;
    pub const CATEGORY: u64 = 22;
    pub const NAME: u64 = 23;
    pub const REAL_COUNTER: u64 = 44;
    pub const FLOW: u64 = 47;

    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

pub(crate) mod annotation {
    pub const NAME_IID: u64 = 1;
    pub const UNSIGNED: u64 = 3;
    pub const SIGNED: u64 = 4;
    pub const REAL: u64 = 5;
    pub const TEXT: u64 = 6;
    pub const POINTER: u64 = 7;
    pub const NAME: u64 = 10;
    pub const ENTRY: u64 = 11;
}

pub(crate) mod interned {
    pub const CATEGORIES: u64 = 1;
    pub const EVENT_NAMES: u64 = 2;
    pub const ANNOTATION_NAMES: u64 = 3;

    pub const IID: u64 = 1;
    pub const TEXT: u64 = 2;
}

pub(crate) mod track {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const THREAD: u64 = 4;
    pub const PARENT: u64 = 5;
    pub const COUNTER: u64 = 8;

    pub const PID: u64 = 1;
    pub const TID: u64 = 2;
    pub const THREAD_NAME: u64 = 5;
    pub const PROCESS_NAME: u64 = 6;
    pub const UNIT: u64 = 3;
    pub const UNIT_BYTES: u64 = 3;
}

vocabulary! {
    Category {
        HipApi = "hip_api",
        HsaApi = "hsa_api",
        MarkerApi = "marker_api",
        RcclApi = "rccl_api",
        RocDecodeApi = "rocdecode_api",
        RocJpegApi = "rocjpeg_api",
        KernelDispatch = "kernel_dispatch",
        MemoryCopy = "memory_copy",
        MemoryAllocation = "memory_allocation",
        ScratchMemory = "scratch_memory",
        CounterCollection = "counter_collection",
        PcSampling = "pc_sampling",
        Notice = "notice",
        UserFunction = "user_function",
        MpiApi = "mpi",
        OpenMp = "ompt",
        PthreadApi = "pthread",
        Python = "python",
        Sampling = "sampling",
        Edge = "edge",
        OpenClApi = "opencl_api",
        Kfd = "kfd",
    }
}

vocabulary! {
    /// The arguments of slices.
    Key {
        BeginNs = "begin_ns",
        EndNs = "end_ns",
        DeltaNs = "delta_ns",
        Kind = "kind",
        Operation = "operation",
        Correlation = "corr_id",
        Parent = "ancestor_id",
        Tid = "tid",
        Unfinished = "unfinished",
        Arguments = "args",
        Result = "retval",
        Agent = "agent",
        Queue = "queue",
        Stream = "stream_ID",
        KernelId = "kernel_id",
        DispatchId = "dispatch_id",
        PrivateSegment = "private_segment_size",
        GroupSegment = "group_segment_size",
        Workgroup = "workgroup_size",
        WorkgroupY = "workgroup_size_y",
        WorkgroupZ = "workgroup_size_z",
        Grid = "grid_size",
        GridY = "grid_size_y",
        GridZ = "grid_size_z",
        Vgpr = "vgpr_count",
        AccumVgpr = "accum_vgpr_count",
        Sgpr = "sgpr_count",
        RuntimeInternal = "runtime_internal",
        SourceAgent = "src_agent",
        DestinationAgent = "dst_agent",
        SourceAddress = "src_address",
        DestinationAddress = "dst_address",
        CopyBytes = "copy_bytes",
        Address = "address",
        AllocationSize = "allocation_size",
        Flags = "flags",
        Counters = "counters",
        ExecMask = "exec_mask",
        Source = "source",
        Issued = "issued",
        InstructionType = "instruction_type",
        StallReason = "stall_reason",
        WaveCount = "wave_count",
        Extra = "extra",
    }
}
