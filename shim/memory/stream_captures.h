/* Which streams are being captured into graphs. A wait for a context spoils its captures in every
 * mode and from every thread, so no wait of the library's may overlap one. */
#pragma once

#include "shim/cuda_api.h"
#include "shim/session.h"

/* Without the ledger's lock. A per-thread default stream is CU_STREAM_PER_THREAD here. */
void stream_captures_before_begin(const struct call *call, CUstream stream);
CUresult stream_captures_after_begin(const struct call *call, CUstream stream, CUresult result);

/* Before a call that may end the stream's capture. Pass the result on, unless it is NULL. */
struct stream_capture *stream_captures_before_end(CUstream stream);
void stream_captures_after_end(struct stream_capture *capture, bool ended);

bool stream_is_capturing(CUstream stream);

/* With the lock: the context has ended. */
void stream_captures_forget(unsigned long long context_id);
