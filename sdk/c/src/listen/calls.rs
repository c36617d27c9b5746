//! API calls, with their arguments laid out as the headers' unions have them.
#![allow(unsafe_code)]

use std::collections::HashMap;

use rocprof_link::{Call, Hub, Slot};

use super::{Head, Listening};
use crate::abi::*;
use crate::buffer::{Buffer, Word, words_of};
use crate::context::Services;
use crate::operations::{FAMILIES, FIRST_VECTOR, Family, Operation, Returns};

/// Room for the size, for arguments at any offset that a byte can give, and for the result.
type Payload = [Word; 40];
const CHANNEL_FORMAT_BYTES: usize = 20;

/// What a context does with the calls of one function.
pub struct Row {
    family: &'static Family,
    operation: &'static Operation,
    number: u32,
    callback: Option<(TracingCallback, Data)>,
    buffer: Option<&'static Buffer>,
    extended: Option<(u32, &'static Buffer)>,
    asks_for_id: bool,
}

pub fn rows(hub: &Hub, services: &Services) -> Vec<Option<Row>> {
    let mut by_name = HashMap::new();
    for family in &FAMILIES {
        for (operation, number) in family.operations.iter().zip(0..) {
            let names = operation
                .aliases
                .iter()
                .map(|alias| alias.as_bytes())
                .chain([operation.name.to_bytes()]);
            by_name.extend(names.map(|name| (name, (family, operation, number))));
        }
    }
    let row = |function: rocprof_link::Function| {
        let &(family, operation, number) = by_name.get(function.name.items())?;
        let row = Row {
            family,
            operation,
            number,
            callback: services.callbacks.get(family.callback, number),
            buffer: services.buffers.get(family.buffer, number),
            extended: family
                .extended
                .and_then(|kind| Some((kind, services.buffers.get(kind, number)?))),
            asks_for_id: services
                .request
                .as_ref()
                .is_some_and(|it| it.for_operation(family.request).is_some()),
        };
        (row.callback.is_some() || row.is_buffered()).then_some(row)
    };
    rocprof_client::functions(hub).map(row).collect()
}

impl Row {
    #[inline]
    pub fn is_buffered(&self) -> bool {
        self.buffer.is_some() || self.extended.is_some()
    }

    /// Returns how many words it has filled.
    #[inline(always)]
    fn fill(&self, call: &Call<'_>, payload: &mut Payload) -> usize {
        let (family, arguments) = (self.family, payload[1..].as_mut_ptr().cast::<u8>());
        for &(word, offset) in self.operation.moves {
            let value = match word.checked_sub(FIRST_VECTOR) {
                Some(register) => call.vector_registers[usize::from(register) % 2],
                None => call.word(word.into()),
            };
            // A narrow argument spills into the place of the next, which is written after it.
            // SAFETY: the payload has room for a word at any such offset.
            unsafe {
                arguments
                    .add(offset.into())
                    .cast::<u64>()
                    .write_unaligned(value)
            };
        }
        let result = match self.operation.returns {
            Returns::HalfWord => [call.result & u64::from(u32::MAX), 0, 0],
            Returns::Word => [call.result, 0, 0],
            Returns::ChannelFormat if call.has_returned && call.result == call.word(0) => {
                let mut format = [0_u64; 3];
                // SAFETY: the function has returned the address of the structure that it filled.
                unsafe {
                    format
                        .as_mut_ptr()
                        .cast::<u8>()
                        .copy_from(call.result as *const u8, CHANNEL_FORMAT_BYTES)
                };
                format
            }
            Returns::ChannelFormat | Returns::Nothing => [0; 3],
        };
        let words = 1 + family.argument_words + family.result_words;
        payload[1 + family.argument_words..][..3].copy_from_slice(&result.map(Word::new));
        payload[0].write(8 * words as u64);
        words
    }
}

impl Listening {
    #[inline(always)]
    pub(super) fn on_call(&self, row: &Row, call: &Call<'_>, slot: &mut Slot) {
        let externals = &self.context.controls.externals;
        let mut requested = None;
        if !call.has_returned {
            if row.asks_for_id {
                requested =
                    self.requested(row.family.request, row.number, call.tid, call.correlation);
            }
            slot.external = requested.unwrap_or_else(|| externals.current());
        }
        let correlation = correlation_id {
            internal: call.correlation,
            external: slot.external,
            ancestor: call.parent,
        };
        if let Some(callback) = row.callback {
            let head = Head {
                kind: row.family.callback,
                operation: row.number,
                tid: call.tid.into(),
                correlation,
            };
            let phase = if call.has_returned {
                CALLBACK_PHASE_EXIT
            } else {
                CALLBACK_PHASE_ENTER
            };
            let mut payload = [Word::uninit(); _];
            row.fill(call, &mut payload);
            self.invoke(callback, head, phase, &mut payload, &mut slot.data);
            // An id that the callback has just pushed is for this call too.
            if !call.has_returned && requested.is_none() {
                slot.external = externals.current();
            }
        }
        if call.has_returned && row.is_buffered() {
            buffer(row, call, correlation);
        }
    }
}

#[inline(never)]
fn buffer(row: &Row, call: &Call<'_>, correlation_id: correlation_id) {
    let record = buffer_tracing_hip_api_record {
        size: size::<buffer_tracing_hip_api_record>(),
        kind: row.family.buffer,
        operation: row.number as i32,
        correlation_id,
        start_timestamp: call.start_ns,
        end_timestamp: call.end_ns,
        thread_id: call.tid.into(),
    };
    if let Some(buffer) = row.buffer {
        buffer.trace(record.kind, &record);
    }
    if let Some((kind, buffer)) = row.extended {
        let mut payload = [Word::new(0); _];
        let words = row.fill(call, &mut payload);
        let rest = &payload[1..words];
        let record = buffer_tracing_hip_api_record {
            size: record.size + size_of_val(rest) as u64,
            kind,
            ..record
        };
        buffer.add(&[(
            BUFFER_CATEGORY_TRACING,
            kind,
            &[words_of(&record), rest].concat(),
        )]);
    }
}
