//! Where things are in a chunk. All positions count little-endian 64-bit words.

/// The version of the recording format.
pub const VERSION: u64 = 2;
pub const MAGIC: u64 = u64::from_le_bytes(*b"ROCPROFR");

/// 16 KiB: small, since every thread holds one, and yet hundreds of records.
pub const CHUNK_WORDS: usize = 2048;
pub const CHUNK_BYTES: usize = CHUNK_WORDS * 8;

/// The start of every chunk.
pub mod chunk {
    /// Numbers the fillings of all chunks of a process from 1. 0 is the process's header.
    pub const SEQUENCE: usize = 0;
    /// With the marks below in its upper half.
    pub const TID: usize = 1;
    /// How many words of whole records follow. 0 in a free chunk.
    pub const USED: usize = 2;
    /// Links the list of free chunks, or is [`SEALED`].
    pub const NEXT: usize = 3;
    pub const RECORDS: usize = 4;

    pub const SEALED: u64 = u64::MAX;
    /// It holds definitions that must outlast the events around them, and is never sealed.
    pub const LASTING: u64 = 1 << 32;
    /// It holds [slots](crate::live::in_flight), and is never sealed.
    pub const IN_FLIGHT: u64 = 1 << 33;
}

/// The first chunk of a process, which has these fields in place of records.
pub mod header {
    pub const MAGIC: usize = 4;
    pub const VERSION: usize = 5;
    pub const PID: usize = 6;
    pub const PARENT_PID: usize = 7;
    pub const START_NS: usize = 8;
    /// Set by the process when it runs its exit handlers.
    pub const EXIT_NS: usize = 9;
    /// Set by the launcher when it sees that the process has gone.
    pub const GONE_NS: usize = 10;
    /// Set by the launcher for its own child.
    pub const SIGNAL: usize = 11;
    /// Set by the launcher when it stops following a process that still runs.
    pub const LEFT_RUNNING_NS: usize = 12;
    /// How many chunks the file has room for.
    pub const CHUNKS: usize = 13;
    /// 1 in the file that the sampler writes of a process, beside the process's own.
    pub const IS_SAMPLED: usize = 14;
    /// Set by a flight recorder: records from before this time may have been overwritten.
    pub const KEPT_FROM_NS: usize = 15;
    // Words that change often keep a cache line each.
    pub const FREE: usize = 16;

    pub const SEQUENCE: usize = 18;
    /// Sealed chunks that the launcher has yet to move.
    pub const BACKLOG: usize = 19;
    /// On standby, the number after that of the last [`Window`](crate::live::Window) acted on. 0 if the process does not listen.
    pub const ANSWERED: usize = 20;
    /// The last window in which it was traced.
    pub const JOINED: usize = 21;
    pub const FAULTS: usize = 22;
    /// When the process last looked at its work in flight. That is its end if the launcher is killed with it.
    pub const WAITED_NS: usize = 23;
    pub const DISPATCHES_SUBMITTED: usize = 24;
    pub const DISPATCHES_COLLECTED: usize = 32;
    pub const COPIES_SUBMITTED: usize = 33;
    pub const COPIES_COLLECTED: usize = 34;
    /// The first of the [`Tally`](super::Tally) counts.
    pub const TALLIES: usize = 40;
    pub const WORDS: usize = 72;
}

/// The host's functions are numbered from here, above those of ROCm.
pub const FIRST_HOOKS_FUNCTION: u32 = 1 << 12;
/// The sampler numbers modules and stacks from 1, and the tracing library from these.
pub const FIRST_TRACING_MODULE: u16 = 1 << 15;
pub const FIRST_TRACING_STACK: u32 = 1 << 31;

/// What a process counts because it could not be recorded. The order is part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tally {
    RecordsDropped,
    UnseenDoorbells,
    UntimedDispatches,
    UnseenCopies,
    NullMarkerText,
    UnmatchedPop,
    TruncatedText,
    InternalErrors,
    ScratchUnsupported,
    RangesTooDeep,
    RecordsInterrupted,
    TooManyCallSites,
    SkewedTimes,
    LostSamples,
    UnkeptCode,
    LostDriverEvents,
}

impl Tally {
    pub fn word(self) -> usize {
        header::TALLIES + self as usize
    }
}
