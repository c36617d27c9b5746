/* The counters that each GPU has, and the units on which they count. */
#ifndef ROCPROF_RS_SDK_COUNTERS_H
#define ROCPROF_RS_SDK_COUNTERS_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

/* One counter on one unit of a GPU. */
typedef uint64_t rocprofiler_counter_instance_id_t;
typedef uint64_t rocprofiler_counter_dimension_id_t;

typedef enum rocprofiler_counter_info_version_id_t {
  ROCPROFILER_COUNTER_INFO_VERSION_NONE,
  ROCPROFILER_COUNTER_INFO_VERSION_0,
  ROCPROFILER_COUNTER_INFO_VERSION_1,
  ROCPROFILER_COUNTER_INFO_VERSION_LAST,
} rocprofiler_counter_info_version_id_t;

typedef struct rocprofiler_counter_record_dimension_info_t {
  const char* name;
  size_t instance_size; /* 0 where it is not known before a kernel has been counted. */
  rocprofiler_counter_dimension_id_t id;
} rocprofiler_counter_record_dimension_info_t;

typedef struct rocprofiler_counter_info_v0_t {
  rocprofiler_counter_id_t id;
  const char* name;
  const char* description;
  const char* block;      /* Empty for a derived counter. */
  const char* expression; /* Empty for a hardware counter. */
  uint8_t is_constant : 1;
  uint8_t is_derived : 1;
} rocprofiler_counter_info_v0_t;

/* The dimensions are those on the first GPU that has the counter. */
typedef struct rocprofiler_counter_info_v1_t {
  rocprofiler_counter_id_t id;
  const char* name;
  const char* description;
  const char* block;      /* Empty for a derived counter. */
  const char* expression; /* Empty for a hardware counter. */
  uint8_t is_constant : 1;
  uint8_t is_derived : 1;
  uint64_t dimensions_count;
  const rocprofiler_counter_record_dimension_info_t* dimensions;
  uint64_t instance_ids_count;
  const rocprofiler_counter_instance_id_t* instance_ids;
} rocprofiler_counter_info_v1_t;

typedef struct rocprofiler_counter_record_t {
  rocprofiler_counter_instance_id_t id;
  double counter_value; /* NaN where it is undefined, as after a division by zero. */
  rocprofiler_dispatch_id_t dispatch_id;
  rocprofiler_user_data_t user_data;
  rocprofiler_agent_id_t agent_id;
} rocprofiler_counter_record_t;

typedef rocprofiler_status_t (*rocprofiler_available_counters_cb_t)(
    rocprofiler_agent_id_t agent_id, rocprofiler_counter_id_t* counters, size_t num_counters,
    void* user_data);

/* A counter has the same id on every GPU. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_iterate_agent_supported_counters(
    rocprofiler_agent_id_t agent_id, rocprofiler_available_counters_cb_t cb, void* user_data);

/* `info` is the structure of that version. What it points to lasts as long as the process. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_counter_info(
    rocprofiler_counter_id_t counter_id, rocprofiler_counter_info_version_id_t version, void* info);

ROCPROFILER_API rocprofiler_status_t rocprofiler_query_record_counter_id(
    rocprofiler_counter_instance_id_t id, rocprofiler_counter_id_t* counter_id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_record_dimension_position(
    rocprofiler_counter_instance_id_t id, rocprofiler_counter_dimension_id_t dim, size_t* pos);

/* Older ways to what version 1 of the info has. */
typedef rocprofiler_status_t (*rocprofiler_available_dimensions_cb_t)(
    rocprofiler_counter_id_t id, const rocprofiler_counter_record_dimension_info_t* dim_info,
    size_t num_dims, void* user_data);
ROCPROFILER_API rocprofiler_status_t rocprofiler_iterate_counter_dimensions(
    rocprofiler_counter_id_t id, rocprofiler_available_dimensions_cb_t info_cb, void* user_data);
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_counter_instance_count(
    rocprofiler_agent_id_t agent_id, rocprofiler_counter_id_t counter_id, size_t* instance_count);

ROCPROFILER_EXTERN_C_FINI

#endif
