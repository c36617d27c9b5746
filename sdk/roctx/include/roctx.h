/* ROCTx: marks and ranges that show in a trace. Link with -lroctx. SPDX-License-Identifier: MIT */
#ifndef ROCPROF_RS_ROCTX_H
#define ROCPROF_RS_ROCTX_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;
struct hsa_agent_s;
struct ihipStream_t;

/* A point in time. Every text is copied during the call. */
void roctxMarkA(const char* message);

/* Ranges that nest on one thread. Both return the range's level, from 0; a pop too many gives -1.
 */
int roctxRangePushA(const char* message);
int roctxRangePop(void);

/* Ranges that may overlap, and may stop on another thread. */
roctx_range_id_t roctxRangeStartA(const char* message);
void roctxRangeStop(roctx_range_id_t id);

/* Stop and restart recording in the whole process, whichever thread is named. */
int roctxProfilerPause(roctx_thread_id_t tid);
int roctxProfilerResume(roctx_thread_id_t tid);
int roctxGetThreadId(roctx_thread_id_t* tid);

/* Names for the trace. These and the three above return 0 on success. */
int roctxNameOsThread(const char* name);
int roctxNameHsaAgent(const char* name, const struct hsa_agent_s* agent);
int roctxNameHipDevice(const char* name, int device_id);
int roctxNameHipStream(const char* name, const struct ihipStream_t* stream);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#ifdef __cplusplus
}
#endif

#endif
