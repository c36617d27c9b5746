/* Buffers gather records, and hand them to the tool on a thread that is not the program's. */
#ifndef ROCPROF_RS_SDK_BUFFER_H
#define ROCPROF_RS_SDK_BUFFER_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

typedef enum rocprofiler_buffer_category_t {
  ROCPROFILER_BUFFER_CATEGORY_NONE,
  ROCPROFILER_BUFFER_CATEGORY_TRACING,
  ROCPROFILER_BUFFER_CATEGORY_PC_SAMPLING,
  ROCPROFILER_BUFFER_CATEGORY_COUNTERS,
  ROCPROFILER_BUFFER_CATEGORY_LAST,
} rocprofiler_buffer_category_t;

/* When it fills while the tool is still busy, a buffer drops records or takes more memory. */
typedef enum rocprofiler_buffer_policy_t {
  ROCPROFILER_BUFFER_POLICY_NONE,
  ROCPROFILER_BUFFER_POLICY_DISCARD,
  ROCPROFILER_BUFFER_POLICY_LOSSLESS,
  ROCPROFILER_BUFFER_POLICY_LAST,
} rocprofiler_buffer_policy_t;

typedef struct rocprofiler_record_header_t {
  __extension__ union {
    __extension__ struct {
      uint32_t category;
      uint32_t
          kind; /* A rocprofiler_buffer_tracing_kind_t or a rocprofiler_counter_record_kind_t. */
    };
    uint64_t hash;
  };
  void* payload;
} rocprofiler_record_header_t;

/* The records last until it returns. `drop_count` is the buffer's total so far. */
typedef void (*rocprofiler_buffer_tracing_cb_t)(rocprofiler_context_id_t context,
                                                rocprofiler_buffer_id_t buffer_id,
                                                rocprofiler_record_header_t** headers,
                                                size_t num_headers, void* data,
                                                uint64_t drop_count);

/* `size` and `watermark` are in bytes. The callback gets the records once they reach the watermark.
 */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_buffer(
    rocprofiler_context_id_t context, size_t size, size_t watermark,
    rocprofiler_buffer_policy_t policy, rocprofiler_buffer_tracing_cb_t callback,
    void* callback_data, rocprofiler_buffer_id_t* buffer_id);

/* Returns once the callback has had every record. On the callback's own thread it cannot wait, and
 * says BUFFER_BUSY. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t buffer_id);

/* Discards what it holds, and all that comes later. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_buffer_id_t buffer_id);

ROCPROFILER_EXTERN_C_FINI

#endif
