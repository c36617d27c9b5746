//! The rest of rocprofiler-sdk 1.0, exported so that a tool loads and is told what is missing.

use std::ffi::c_char;
use std::ptr;

use crate::abi::STATUS_ERROR_NOT_IMPLEMENTED;

macro_rules! lacking {
    ($result:ty = $value:expr; $($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $result {
            $value
        }
    )*};
}

lacking! {
    u32 = STATUS_ERROR_NOT_IMPLEMENTED;
    rocprofiler_at_intercept_table_registration
    rocprofiler_configure_device_counting_service
    rocprofiler_configure_device_thread_trace_service
    rocprofiler_configure_dispatch_thread_trace_service
    rocprofiler_configure_pc_sampling_service
    rocprofiler_configure_spm_service
    rocprofiler_create_counter
    rocprofiler_load_counter_definition
    rocprofiler_ompt_is_finalized
    rocprofiler_ompt_is_initialized
    rocprofiler_query_intercept_table_name
    rocprofiler_query_pc_sampling_agent_configurations
    rocprofiler_sample_device_counting_service
    rocprofiler_thread_trace_decoder_codeobj_load
    rocprofiler_thread_trace_decoder_codeobj_unload
    rocprofiler_thread_trace_decoder_create
    rocprofiler_thread_trace_decoder_destroy
    rocprofiler_trace_decode
}

lacking! {
    *const c_char = ptr::null();
    rocprofiler_get_pc_sampling_instruction_not_issued_reason_name
    rocprofiler_get_pc_sampling_instruction_type_name
    rocprofiler_ompt_start_tool
    rocprofiler_thread_trace_decoder_info_string
}
