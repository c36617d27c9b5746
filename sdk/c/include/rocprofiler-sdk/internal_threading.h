/* The threads on which buffers are delivered. Each tool has one unless it asks for more. */
#ifndef ROCPROF_RS_SDK_INTERNAL_THREADING_H
#define ROCPROF_RS_SDK_INTERNAL_THREADING_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

typedef struct rocprofiler_callback_thread_t {
  uint64_t handle;
} rocprofiler_callback_thread_t;

typedef void (*rocprofiler_internal_thread_library_cb_t)(rocprofiler_runtime_library_t, void*);

ROCPROFILER_API rocprofiler_status_t
rocprofiler_create_callback_thread(rocprofiler_callback_thread_t* cb_thread_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_assign_callback_thread(
    rocprofiler_buffer_id_t buffer_id, rocprofiler_callback_thread_t cb_thread_id);

/* If `libs` has ROCPROFILER_LIBRARY, the callbacks run around the creation of each such thread.
 * Either may be null. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_at_internal_thread_create(
    rocprofiler_internal_thread_library_cb_t precreate,
    rocprofiler_internal_thread_library_cb_t postcreate, int libs, void* data);

ROCPROFILER_EXTERN_C_FINI

#endif
