/* What the other headers are written with. */
#ifndef ROCPROF_RS_SDK_DEFINES_H
#define ROCPROF_RS_SDK_DEFINES_H

#define ROCPROFILER_API __attribute__((visibility("default")))
#define ROCPROFILER_PUBLIC_API ROCPROFILER_API

#ifdef __cplusplus
#define ROCPROFILER_EXTERN_C_INIT extern "C" {
#define ROCPROFILER_EXTERN_C_FINI }
#else
#define ROCPROFILER_EXTERN_C_INIT
#define ROCPROFILER_EXTERN_C_FINI
#endif

#endif
