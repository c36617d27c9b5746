/* Counters that one GPU counts together. */
#ifndef ROCPROF_RS_SDK_COUNTER_CONFIG_H
#define ROCPROF_RS_SDK_COUNTER_CONFIG_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

/* If `*config_id` is not 0, its counters are included. Says EXCEEDS_HW_LIMIT if they need more than
 * one pass. It can be called at any time. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_counter_config(
    rocprofiler_agent_id_t agent_id, rocprofiler_counter_id_t* counters_list, size_t counters_count,
    rocprofiler_counter_config_id_t* config_id);

/* Equal configurations share an id and are kept, so this only checks that there is one. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_destroy_counter_config(rocprofiler_counter_config_id_t config_id);

ROCPROFILER_EXTERN_C_FINI

#endif
