//! Events as bytes, for files that do not outlive the process that wrote them.

use rocprof_events::*;

use crate::Named;
use crate::protobuf::{Encoder, take_varint};

/// Reading gives `None` where the bytes end early.
trait Stored<'a>: Sized {
    fn put(&self, bytes: &mut Vec<u8>);

    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
}

/// Types that are stored as another: `type as other: from the type, back to it`.
macro_rules! stored_as {
    ($($type:ty as $other:ty: $to:expr, $from:expr;)+) => {$(
        impl<'a> Stored<'a> for $type {
            fn put(&self, bytes: &mut Vec<u8>) {
                let to: fn(Self) -> $other = $to;
                to(*self).put(bytes);
            }

            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                let from: fn($other) -> Option<Self> = $from;
                from(Stored::take(bytes)?)
            }
        }
    )+};
}

macro_rules! stored_ids {
    ($($id:ident($inner:ty)),+) => {
        stored_as! { $($id as $inner: |id| id.0, |inner| Some($id(inner));)+ }
    };
}

macro_rules! stored_names {
    ($($type:ty),+) => {
        stored_as! {$(
            $type as u64: |value| value.position() as u64, |at| Self::ALL.get(at as usize).copied();
        )+}
    };
}

/// Fields after `..` are lists, which the event stores itself.
macro_rules! stored_fields {
    ($($type:ty { $($field:ident),+ $(.. $list:ident)? })+) => {$(
        impl<'a> Stored<'a> for $type {
            fn put(&self, bytes: &mut Vec<u8>) {
                $(self.$field.put(bytes);)+
            }

            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: Stored::take(bytes)?,)+ $($list: &[])? })
            }
        }
    )+};
}

macro_rules! stored_variants {
    ($($type:ty { $($tag:literal $variant:ident),+ })+) => {$(
        impl<'a> Stored<'a> for $type {
            fn put(&self, bytes: &mut Vec<u8>) {
                match self {$(
                    Self::$variant(inner) => {
                        bytes.push($tag);
                        inner.put(bytes);
                    }
                )+}
            }

            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                match bytes.split_off_first()? {
                    $($tag => Stored::take(bytes).map(Self::$variant),)+
                    _ => None,
                }
            }
        }
    )+};
}

impl Stored<'_> for u64 {
    fn put(&self, bytes: &mut Vec<u8>) {
        Encoder(bytes).varint(*self);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        take_varint(bytes).ok()
    }
}

impl<'a> Stored<'a> for &'a str {
    fn put(&self, bytes: &mut Vec<u8>) {
        (self.len() as u64).put(bytes);
        bytes.extend_from_slice(self.as_bytes());
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let length = u64::take(bytes)? as usize;
        str::from_utf8(bytes.split_off(..length)?).ok()
    }
}

impl<'a, T: Stored<'a>> Stored<'a> for Option<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_list(self.as_slice(), bytes);
    }

    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        match bool::take(bytes)? {
            true => T::take(bytes).map(Some),
            false => Some(None),
        }
    }
}

impl Stored<'_> for [u32; 3] {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|axis| axis.put(bytes));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some([u32::take(bytes)?, u32::take(bytes)?, u32::take(bytes)?])
    }
}

stored_as! {
    u32 as u64: u64::from, |number| number.try_into().ok();
    i64 as u64: i64::cast_unsigned, |bits| Some(bits.cast_signed());
    f64 as u64: f64::to_bits, |bits| Some(f64::from_bits(bits));
    bool as u64: u64::from, |number| Some(number != 0);
}

stored_ids!(
    CorrelationId(u64),
    QueueId(u64),
    StreamId(u64),
    DispatchId(u64)
);
stored_ids!(
    AgentIndex(u32),
    KernelIndex(u32),
    FunctionIndex(u32),
    CounterIndex(u32),
    StackIndex(u32),
    GaugeIndex(u32)
);
stored_names!(
    MarkerKind,
    CopyDirection,
    AllocationKind,
    ScratchKind,
    Activity
);

stored_fields! {
    Span { start_ns, end_ns }
    Origin { tid, correlation, stream }
    Call<'a> { function, tid, correlation, parent, span, unfinished, result .. arguments }
    Marker<'a> { kind, text, tid, correlation, parent, span, unfinished }
    Dispatch { id, kernel, agent, queue, origin, span, grid, workgroup, lds_bytes, scratch_bytes }
    MemoryCopy {
        direction, source_agent, destination_agent, source_address, destination_address, bytes,
        origin, span
    }
    Allocation { kind, agent, address, bytes, origin, span }
    Scratch { kind, agent, queue, tid, flags, bytes, span }
    Counters<'a> { dispatch .. values }
    CounterValue { counter, value }
    PcSample<'a> { span, dispatch, correlation, exec_mask, instruction, source, issue }
    StackSample { tid, stack, activity, span, weight_ns, dispatch }
    Reading { gauge, span, value }
    WaveIssue<'a> { issued, instruction_type, stall_reason, wave_count }
}

stored_variants! {
    Value<'a> { 0 Signed, 1 Unsigned, 2 Address, 3 Dim3, 4 Text }
    Event<'a> {
        0 Call, 1 Marker, 2 Dispatch, 3 Copy, 4 Allocation, 5 Scratch, 6 Counters, 7 PcSample,
        8 Stack, 9 Reading
    }
}

fn put_list<'a, T: Stored<'a>>(list: &[T], bytes: &mut Vec<u8>) {
    (list.len() as u64).put(bytes);
    list.iter().for_each(|entry| entry.put(bytes));
}

fn take_list<'a, T: Stored<'a>>(bytes: &mut &'a [u8]) -> Option<Vec<T>> {
    (0..u64::take(bytes)?).map(|_| T::take(bytes)).collect()
}

pub(super) fn put(event: &Event<'_>, bytes: &mut Vec<u8>) {
    event.put(bytes);
    match event {
        Event::Call(call) => put_list(call.arguments, bytes),
        Event::Counters(counters) => put_list(counters.values, bytes),
        _ => {}
    }
}

/// Shows `visit` the event that the bytes begin with.
pub(super) fn with_event<T>(mut bytes: &[u8], visit: impl FnOnce(&Event<'_>) -> T) -> Option<T> {
    Some(match Event::take(&mut bytes)? {
        Event::Call(call) => visit(&Event::Call(Call {
            arguments: &take_list(&mut bytes)?,
            ..call
        })),
        Event::Counters(counters) => visit(&Event::Counters(Counters {
            values: &take_list(&mut bytes)?,
            ..counters
        })),
        event => visit(&event),
    })
}
