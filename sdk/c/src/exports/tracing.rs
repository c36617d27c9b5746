//! Configuring the services of `callback_tracing.h` and `buffer_tracing.h`.

use super::{List, exports, given};
use crate::abi::*;
use crate::operations::Kind;
use crate::{Outcome, buffer, context};

fn check(kind: Kind, operations: &[i32]) -> Outcome {
    kind.operations()?;
    operations
        .iter()
        .try_for_each(|&operation| match (kind, operation as u32) {
            (
                Kind::Callback(CALLBACK_TRACING_CODE_OBJECT),
                CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER,
            ) => Err(STATUS_ERROR_NOT_IMPLEMENTED),
            _ => kind.operation_name(operation).map(drop),
        })
}

exports! {
    fn rocprofiler_configure_callback_tracing_service(
        context: u64,
        kind: u32,
        operations: List<i32>,
        count: usize,
        callback: Option<TracingCallback>,
        data: Data,
    ) {
        let (operations, target) = (operations.of(count)?, (given(callback)?, data));
        check(Kind::Callback(kind), operations)?;
        context::configure(context, |services| services.callbacks.add(kind, operations, target))
    }

    fn rocprofiler_configure_buffer_tracing_service(
        context: u64,
        kind: u32,
        operations: List<i32>,
        count: usize,
        buffer: u64,
    ) {
        let operations = operations.of(count)?;
        check(Kind::Buffer(kind), operations)?;
        context::configure(context, |services| {
            services.buffers.add(kind, operations, buffer::find(buffer)?)
        })
    }
}
