//! The arguments of a call, one by one and as text.

use std::ffi::{CStr, CString, c_char, c_int};
use std::slice;

use super::{exports, given};
use crate::Outcome;
use crate::abi::*;
use crate::operations::{Form, Kind, Parameter};

type Name = *const c_char;
type CallbackVisitor =
    extern "C-unwind" fn(u32, i32, u32, usize, i32, Name, Name, Name, i32, Data) -> c_int;
type BufferVisitor =
    extern "C-unwind" fn(u32, i32, u32, usize, i32, Name, Name, Name, Data) -> c_int;

struct Argument {
    number: u32,
    address: usize,
    indirections: i32,
    type_name: Name,
    name: Name,
    text: CString,
    is_followed: bool,
}

/// # Safety
/// `union` is the address of this operation's arguments. With `follows`, its call is in progress.
unsafe fn arguments(
    kind: Kind,
    operation: i32,
    union: usize,
    follows: bool,
) -> Outcome<Vec<Argument>> {
    let family = kind
        .name()
        .and(kind.family().ok_or(STATUS_ERROR_NOT_IMPLEMENTED))?;
    let operation = family
        .operations
        .get(operation as usize)
        .ok_or(STATUS_ERROR_OPERATION_NOT_FOUND)?;
    let argument = |(parameter, number): (&Parameter, u32)| {
        let address = union + parameter.offset;
        // SAFETY: the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(address as *const u8, parameter.bytes) };
        let is_followed = follows && parameter.form == Form::Text && number_of(bytes) != 0;
        Argument {
            number,
            address,
            indirections: parameter
                .type_name
                .to_bytes()
                .iter()
                .filter(|&&byte| byte == b'*')
                .count() as i32,
            type_name: parameter.type_name.as_ptr(),
            name: parameter.name.as_ptr(),
            text: match is_followed {
                // SAFETY: the program has passed a string, which lasts as long as the call.
                true => unsafe { CStr::from_ptr(number_of(bytes) as Name) }.into(),
                false => CString::new(shown(parameter.form, bytes)).unwrap_or_default(),
            },
            is_followed,
        }
    };
    Ok(operation.parameters.iter().zip(0..).map(argument).collect())
}

fn number_of(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn shown(form: Form, bytes: &[u8]) -> String {
    let (number, third) = (number_of(bytes), |at: usize| {
        number_of(&bytes[4 * at..][..4])
    });
    match form {
        Form::Signed if bytes.len() == 4 => (number as i32).to_string(),
        Form::Signed => (number as i64).to_string(),
        Form::Unsigned => number.to_string(),
        Form::Address | Form::Text => format!("{number:#x}"),
        Form::Float => f32::from_bits(number as u32).to_string(),
        Form::Dim3 => format!("{{x={}, y={}, z={}}}", third(0), third(1), third(2)),
        Form::Bytes => {
            let words = bytes
                .chunks(8)
                .map(|word| format!("{:#x}", number_of(word)));
            format!("{{{}}}", words.collect::<Vec<_>>().join(", "))
        }
    }
}

exports! {
    fn rocprofiler_iterate_callback_tracing_kind_operation_args(
        record: callback_tracing_record,
        visit: Option<CallbackVisitor>,
        dereference_limit: i32,
        data: Data,
    ) {
        let callback_tracing_record { kind, operation, payload, .. } = record;
        let (visit, union) = (given(visit)?, given((payload != 0).then_some(payload))? + size_of::<u64>());
        // SAFETY: the tool passes the record that its callback has been given.
        for it in unsafe { arguments(Kind::Callback(kind), operation, union, dereference_limit > 0) }? {
            let (text, followed) = (it.text.as_ptr(), it.is_followed.into());
            if visit(kind, operation, it.number, it.address, it.indirections, it.type_name, it.name, text, followed, data) != 0 {
                break;
            }
        }
        Ok(())
    }

    fn rocprofiler_iterate_buffer_tracing_record_args(header: RecordHeader, visit: Option<BufferVisitor>, data: Data) {
        let (visit, kind) = (given(visit)?, header.kind);
        let is_extended = Kind::Buffer(kind).family().is_some_and(|it| it.extended == Some(kind));
        if header.category != BUFFER_CATEGORY_TRACING || !is_extended {
            return Err(STATUS_ERROR_NOT_IMPLEMENTED);
        }
        let record = header.payload as *const buffer_tracing_hip_api_record;
        // SAFETY: the tool passes a header that its callback has been given, whose arguments follow this record.
        let (operation, all) = unsafe {
            let operation = given(record.as_ref())?.operation;
            (operation, arguments(Kind::Buffer(kind), operation, record.add(1) as usize, false)?)
        };
        for it in all {
            if visit(kind, operation, it.number, it.address, it.indirections, it.type_name, it.name, it.text.as_ptr(), data) != 0 {
                break;
            }
        }
        Ok(())
    }
}
