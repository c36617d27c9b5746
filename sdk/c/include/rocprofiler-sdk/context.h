/* A context is a set of services that start and stop together. */
#ifndef ROCPROF_RS_SDK_CONTEXT_H
#define ROCPROF_RS_SDK_CONTEXT_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

/* `*context_id` must be 0. A new context is stopped. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_create_context(rocprofiler_context_id_t* context_id);

/* What begins while a context is started is reported to its end. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context_id);

ROCPROFILER_API rocprofiler_status_t
rocprofiler_context_is_active(rocprofiler_context_id_t context_id, int* status);
ROCPROFILER_API rocprofiler_status_t
rocprofiler_context_is_valid(rocprofiler_context_id_t context_id, int* status);

ROCPROFILER_EXTERN_C_FINI

#endif
