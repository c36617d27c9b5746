//! The records of a chunk. Each is a [`Head`] word and a body; an event's body begins with its start.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{Pod, Zeroable};

use crate::live::layout::chunk;

/// The longest text in an event. Kernel names are definitions, and have no such limit.
pub const TEXT_LIMIT_BYTES: usize = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Detail: the function. Body: [`Interval`], a word for the result, the arguments, any text.
    /// For a function with neither, it may end after [`Interval::BRIEF_WORDS`].
    Call = 1,
    /// Detail: one of [`marker`]. Body: [`Interval`], the range's id, the text.
    Marker,
    /// Detail: one of [`close`]. Body: [`Close`].
    Close,
    /// Detail: bits of [`dispatch`].
    Dispatch,
    /// Detail: 2 if the source is a GPU, plus 1 if the destination is.
    Copy,
    /// Detail: 1 for a free, plus 2 for the virtual-memory API.
    Allocation,
    /// Detail: 0 for an allocation, 1 for a free, 2 for a reclaim.
    Scratch,
    /// Detail: one of [`definition::kind`](crate::live::definition::kind).
    Definition,
    /// One event's counts around a dispatch. Detail: the group times 65,536, plus the read.
    /// Body: the time of reading, the dispatch's id, the samples.
    Samples,
    /// Call stacks, each a frame deeper than the one before. Detail: the id of the first; the others
    /// count on. Body: the id of the first one's caller or 0, then a [`location`] for each.
    Stacks,
    /// Detail: one of [`activity`]. Body: [`StackSample`].
    StackSample,
    /// Detail: the gauge. Body: the time, the bits of an `f64`.
    Reading,
    /// A barrier packet. Detail: 1 if it waits for a signal. Body: a [`Dispatch`] without id or kernel.
    Barrier,
    /// Detail: the agent times 2, plus 1 if it is stochastic. Body: [`PcSample`].
    PcSample,
    /// While sampling, a dispatch has been written to a slot of a queue. Detail: the agent. Body: [`Slot`].
    Slot,
    /// Body: that of a [slot](crate::live::in_flight).
    InFlight,
    /// Detail: the runtime's type of event. Body: [`Fault`].
    Fault,
    /// Detail: the driver's [event](crate::kfd) times 256, plus its operation. Body: [`DriverEvent`].
    Driver,
}

pub mod activity {
    pub const RUNNING: u32 = 0;
    pub const WAITING: u32 = 1;
    pub const PREEMPTED: u32 = 2;
    pub const LAUNCHING: u32 = 3;
}

/// A place in the code: a module, and an address as its file gives it. That of a caller is inside
/// the call instruction.
pub mod location {
    pub fn pack(module: u16, address: u64) -> u64 {
        u64::from(module) << 48 | address & (u64::MAX >> 16)
    }

    pub fn unpack(word: u64) -> (u16, u64) {
        ((word >> 48) as u16, word & (u64::MAX >> 16))
    }
}

pub mod dispatch {
    /// `Samples` records belong to it.
    pub const COUNTED: u32 = 1;
    /// It is no part of a kernel trace.
    pub const UNTRACED: u32 = 2;
}

pub mod marker {
    pub const MARK: u32 = 0;
    pub const THREAD_RANGE: u32 = 1;
    pub const PROCESS_RANGE: u32 = 2;
    /// A range of a thread from PyTorch, whose text has lines: `o` for an operator or `m` for a marker,
    /// with any sequence number; the name; and any arguments, as a JSON object.
    pub const OPERATOR: u32 = 3;
}

/// What a [`Close`] names its interval by.
pub mod close {
    pub const CORRELATION: u32 = 0;
    pub const RANGE_ID: u32 = 1;
}

#[derive(Debug, Clone, Copy)]
pub struct Head {
    pub kind: Kind,
    pub detail: u32,
    pub body_words: usize,
}

impl Head {
    #[inline]
    pub fn pack(kind: Kind, detail: u32, body_words: usize) -> u64 {
        kind as u64 | (body_words as u64) << 16 | u64::from(detail) << 32
    }

    #[inline]
    pub fn unpack(word: u64) -> Option<Self> {
        use Kind::*;
        let kinds = [
            Call,
            Marker,
            Close,
            Dispatch,
            Copy,
            Allocation,
            Scratch,
            Definition,
            Samples,
            Stacks,
            StackSample,
            Reading,
            Barrier,
            PcSample,
            Slot,
            InFlight,
            Fault,
            Driver,
        ];
        Some(Self {
            kind: *kinds.get(usize::from(word as u16).checked_sub(1)?)?,
            detail: (word >> 32) as u32,
            body_words: usize::from((word >> 16) as u16),
        })
    }
}

/// The start of a call or marker. It is written on entry with no end, so a crash inside shows.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Interval {
    pub start_ns: u64,
    pub end_ns: u64,
    pub correlation: u64,
    pub parent: u64,
}

impl Interval {
    pub const END_WORD: usize = 1;
    /// Without its parent.
    pub const BRIEF_WORDS: usize = 3;
    /// The word after the interval: a call's result, or a range's id.
    pub const VALUE_WORD: usize = 4;
    /// Where a call's arguments or a marker's text begin.
    pub const REST_WORD: usize = 5;

    #[inline(always)]
    pub fn store(&self, body: &[AtomicU64], value: u64) {
        let words = [
            self.start_ns,
            self.end_ns,
            self.correlation,
            self.parent,
            value,
        ];
        for (slot, word) in body[..Self::REST_WORD].iter().zip(words) {
            slot.store(word, Relaxed);
        }
    }
}

/// Ends an interval whose own record is out of reach: sealed, or another thread's.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Close {
    pub key: u64,
    pub end_ns: u64,
    pub result: u64,
    /// What the call stored through its `out` parameter.
    pub output: u64,
}

/// Who asked for a piece of work.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Origin {
    pub correlation: u64,
    pub tid: u32,
    pub stream: u32,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Dispatch {
    pub start_ns: u64,
    pub end_ns: u64,
    pub id: u64,
    pub origin: Origin,
    /// The [`label`] of the range that it was launched in, or 0.
    pub label: u64,
    pub kernel: u32,
    pub queue: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub grid: [u32; 3],
    pub agent: u32,
    pub workgroup: [u16; 3],
    pub reserved: u16,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct MemoryCopy {
    pub start_ns: u64,
    pub end_ns: u64,
    pub origin: Origin,
    pub bytes: u64,
    pub source: u64,
    pub destination: u64,
    pub source_agent: u32,
    pub destination_agent: u32,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Allocation {
    pub start_ns: u64,
    pub end_ns: u64,
    pub origin: Origin,
    pub address: u64,
    pub bytes: u64,
    /// 0 for a free. Agents are numbered from 1.
    pub agent: u32,
    pub reserved: u32,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Scratch {
    pub start_ns: u64,
    pub end_ns: u64,
    pub bytes: u64,
    pub agent: u32,
    pub queue: u32,
    pub tid: u32,
    pub flags: u32,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct StackSample {
    pub start_ns: u64,
    pub end_ns: u64,
    /// The time that it stands for, or the id of the dispatch that was launched.
    pub value: u64,
    pub stack: u32,
    pub tid: u32,
}

/// The runtime's `perf_sample_snapshot_v1_t`, with its first word and its time exchanged.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PcSample {
    pub time_ns: u64,
    pub exec_mask: u64,
    pub workgroup: [u32; 3],
    pub wave_and_die: u32,
    pub hardware_id: u32,
    pub snapshot: [u32; 3],
    pub pc: u64,
    /// Its [`Slot::key`], among other bits.
    pub slot: u64,
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    pub time_ns: u64,
    /// 0 if the dispatch is not recorded, and neither are its samples.
    pub dispatch: u64,
    pub correlation: u64,
    pub kernel: u64,
    /// The slot's position in its ring, and from bit 32 the position of the queue's doorbell.
    pub key: u64,
}

impl Slot {
    /// Of a doorbell's position, only the bits within its page are sure to be the hardware's.
    pub const KEY_BITS: u64 = 0x1ff << 32 | 0x1ff_ffff;
}

#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Fault {
    pub time_ns: u64,
    pub address: u64,
    pub agent: u32,
    /// The runtime's bits.
    pub reason: u32,
}

/// GPUs have the driver's ids, and the host has 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DriverEvent {
    pub start_ns: u64,
    pub end_ns: u64,
    pub address: u64,
    /// Bytes, or the number of events that were dropped.
    pub size: u64,
    pub gpu: u32,
    /// That of a migration, which comes from `gpu`.
    pub destination: u32,
    pub error: i64,
}

#[inline]
pub fn words_of(body: &impl Pod) -> &[u64] {
    bytemuck::cast_slice(bytemuck::bytes_of(body))
}

/// The fixed part at the start of a body, unless the body is too short for it.
#[inline]
pub fn fixed<T: Pod>(body: &[u64]) -> Option<&T> {
    bytemuck::try_from_bytes(bytemuck::cast_slice(body).get(..size_of::<T>())?).ok()
}

/// A text as words: its length, then its bytes, padded with zeros.
#[inline]
pub fn text_words(text: &[u8]) -> impl Iterator<Item = u64> {
    let packed = text.chunks(8).map(|bytes| {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        u64::from_le_bytes(word)
    });
    std::iter::once(text.len() as u64).chain(packed)
}

pub fn text_word_count(text: &[u8]) -> usize {
    1 + text.len().div_ceil(8)
}

/// The text at the start of `words`, and the words after it.
pub fn split_text(words: &[u64]) -> Option<(&[u8], &[u64])> {
    let (&bytes, rest) = words.split_first()?;
    let bytes = usize::try_from(bytes).ok()?;
    let (text, rest) = rest.split_at_checked(bytes.div_ceil(8))?;
    Some((&bytemuck::cast_slice(text)[..bytes], rest))
}

/// Stands for a range's text in a dispatch: its FNV-1a hash, never 0.
pub fn label(text: &[u8]) -> u64 {
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    text.iter().fold(0xcbf2_9ce4_8422_2325, mix).max(1)
}

/// The record at a position in a chunk's words. `None` if there is no whole record there.
#[inline]
pub fn record_at(words: &[u64], position: usize) -> Option<(Head, &[u64])> {
    let head = Head::unpack(*words.get(position)?)?;
    let body = words.get(position + 1..)?.get(..head.body_words)?;
    (!body.is_empty()).then_some((head, body))
}

/// A chunk's records with their positions, up to any damage.
pub fn records(words: &[u64]) -> impl Iterator<Item = (usize, Head, &[u64])> {
    let mut next = chunk::RECORDS;
    std::iter::from_fn(move || {
        let (position, (head, body)) = (next, record_at(words, next)?);
        next += 1 + body.len();
        Some((position, head, body))
    })
}
