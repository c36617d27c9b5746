/* Prints the GPU time of every dispatch: rocprofv3 --tool libkernel_times.so -- ./app */
#include <inttypes.h>
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdio.h>

/* By kernel id. A name is stored before any dispatch of its kernel. */
enum { KERNEL_LIMIT = 1 << 20 };
static const char* names[KERNEL_LIMIT];

static void on_code(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t* kept,
                    void* data) {
  const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t* kernel =
      record.payload;
  (void)kept, (void)data;
  if (record.phase == ROCPROFILER_CALLBACK_PHASE_LOAD && kernel->kernel_id < KERNEL_LIMIT) {
    names[kernel->kernel_id] = kernel->kernel_name;
  }
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t buffer,
                       rocprofiler_record_header_t** headers, size_t count, void* data,
                       uint64_t dropped) {
  (void)context, (void)buffer, (void)data, (void)dropped;
  for (size_t i = 0; i < count; i++) {
    const rocprofiler_buffer_tracing_kernel_dispatch_record_t* dispatch = headers[i]->payload;
    const uint64_t id = dispatch->dispatch_info.kernel_id;
    fprintf(stderr, "%12" PRIu64 " ns  %s\n", dispatch->end_timestamp - dispatch->start_timestamp,
            id < KERNEL_LIMIT && names[id] ? names[id] : "?");
  }
}

static int initialize(rocprofiler_client_finalize_t finalize, void* data) {
  const rocprofiler_tracing_operation_t symbols =
      ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
  rocprofiler_context_id_t context = {0};
  rocprofiler_buffer_id_t buffer = {0};
  (void)finalize, (void)data;
  return rocprofiler_create_context(&context) ||
         rocprofiler_configure_callback_tracing_service(
             context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, &symbols, 1, on_code, NULL) ||
         rocprofiler_create_buffer(context, 1 << 16, 1 << 15, ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                                   on_records, NULL, &buffer) ||
         rocprofiler_configure_buffer_tracing_service(
             context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0, buffer) ||
         rocprofiler_start_context(context);
}

rocprofiler_tool_configure_result_t* rocprofiler_configure(uint32_t version,
                                                           const char* version_text,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t* id) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, NULL, NULL};
  (void)version, (void)version_text, (void)priority;
  id->name = "kernel_times";
  return &result;
}
