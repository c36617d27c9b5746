/* How a tool is found, started and finished. */
#ifndef ROCPROF_RS_SDK_REGISTRATION_H
#define ROCPROF_RS_SDK_REGISTRATION_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

typedef struct rocprofiler_client_id_t {
  size_t size;
  const char* name; /* For the tool to set. */
  const uint32_t handle;
} rocprofiler_client_id_t;

/* Finishes a tool before the program exits: its records are delivered, then its `finalize` runs. */
typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t);
/* Creates the tool's contexts and buffers, and returns 0. They cannot be created later. */
typedef int (*rocprofiler_tool_initialize_t)(rocprofiler_client_finalize_t finalize_func,
                                             void* tool_data);
typedef void (*rocprofiler_tool_finalize_t)(void* tool_data);

typedef struct rocprofiler_tool_configure_result_t {
  size_t size;
  rocprofiler_tool_initialize_t initialize;
  rocprofiler_tool_finalize_t finalize;
  void* tool_data;
} rocprofiler_tool_configure_result_t;

typedef rocprofiler_tool_configure_result_t* (*rocprofiler_configure_func_t)(
    uint32_t version, const char* runtime_version, uint32_t priority,
    rocprofiler_client_id_t* client_id);

/* The tool defines this. It is called before the program's first call of HIP, HSA or ROCTx, and
 * returns null to stay out. `priority` is the number of tools found before this one. */
ROCPROFILER_API rocprofiler_tool_configure_result_t* rocprofiler_configure(
    uint32_t version, const char* runtime_version, uint32_t priority,
    rocprofiler_client_id_t* client_id);

/* Starts this tool and all others now. It is too late once any tool, or the HSA runtime, has
 * started. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_force_configure(rocprofiler_configure_func_t configure_func);

/* 0 before, -1 during and 1 after. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_is_initialized(int* status);
ROCPROFILER_API rocprofiler_status_t rocprofiler_is_finalized(int* status);

ROCPROFILER_EXTERN_C_FINI

#endif
