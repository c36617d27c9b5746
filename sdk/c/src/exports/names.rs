//! The names of kinds and operations.

use std::ffi::{CStr, c_char, c_int};

use super::{Out, exports, given, put_if_wanted};
use crate::Outcome;
use crate::abi::*;
use crate::operations::{Kind, short_name};

type Text<'a> = Out<'a, *const c_char>;
type KindVisitor = Option<extern "C-unwind" fn(u32, Data) -> c_int>;
type OperationVisitor = Option<extern "C-unwind" fn(u32, i32, Data) -> c_int>;

fn give(name: Outcome<&'static CStr>, text: Text<'_>, length: Out<'_, u64>) -> Outcome {
    put_if_wanted(text, name?.as_ptr());
    put_if_wanted(length, name?.count_bytes() as u64);
    Ok(())
}

fn visit_kinds(count: u32, visit: KindVisitor, data: Data) -> Outcome {
    let visit = given(visit)?;
    (0..count).find(|&kind| visit(kind, data) != 0);
    Ok(())
}

fn visit_operations(
    list: fn(u32) -> Kind,
    kind: u32,
    visit: OperationVisitor,
    data: Data,
) -> Outcome {
    let visit = given(visit)?;
    (0..list(kind).operations()?.len() as i32).find(|&operation| visit(kind, operation, data) != 0);
    Ok(())
}

exports! {
    fn rocprofiler_query_callback_tracing_kind_name(kind: u32, text: Text, length: Out<u64>) {
        give(Kind::Callback(kind).name(), text, length)
    }

    fn rocprofiler_query_buffer_tracing_kind_name(kind: u32, text: Text, length: Out<u64>) {
        give(Kind::Buffer(kind).name(), text, length)
    }

    fn rocprofiler_query_external_correlation_id_request_kind_name(kind: u32, text: Text, length: Out<u64>) {
        let names = EXTERNAL_CORRELATION_ID_REQUEST_KIND_NAMES;
        let name = short_name(names, kind, "EXTERNAL_CORRELATION_REQUEST_");
        give(name.ok_or(STATUS_ERROR_KIND_NOT_FOUND), text, length)
    }

    fn rocprofiler_query_callback_tracing_kind_operation_name(kind: u32, operation: i32, text: Text, length: Out<u64>) {
        give(Kind::Callback(kind).operation_name(operation), text, length)
    }

    fn rocprofiler_query_buffer_tracing_kind_operation_name(kind: u32, operation: i32, text: Text, length: Out<u64>) {
        give(Kind::Buffer(kind).operation_name(operation), text, length)
    }

    fn rocprofiler_iterate_callback_tracing_kinds(visit: KindVisitor, data: Data) {
        visit_kinds(CALLBACK_TRACING_LAST, visit, data)
    }

    fn rocprofiler_iterate_buffer_tracing_kinds(visit: KindVisitor, data: Data) {
        visit_kinds(BUFFER_TRACING_LAST, visit, data)
    }

    fn rocprofiler_iterate_callback_tracing_kind_operations(kind: u32, visit: OperationVisitor, data: Data) {
        visit_operations(Kind::Callback, kind, visit, data)
    }

    fn rocprofiler_iterate_buffer_tracing_kind_operations(kind: u32, visit: OperationVisitor, data: Data) {
        visit_operations(Kind::Buffer, kind, visit, data)
    }
}
