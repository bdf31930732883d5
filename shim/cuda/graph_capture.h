/* Which streams are being captured into graphs. No wait of the library's may overlap one. */
#pragma once

#include "shim/cuda/api.h"
#include "shim/cuda/call.h"

/* Without the ledger's lock. A per-thread default stream is CU_STREAM_PER_THREAD here. */
void graph_capture_before_begin(const struct call *call, CUstream stream);
CUresult graph_capture_after_begin(const struct call *call, CUstream stream, CUgraph into,
                                   CUresult result);

/* Before a call that may end the stream's capture. Pass the result on, unless it is NULL. */
struct graph_capture *graph_capture_before_end(CUstream stream);
void graph_capture_after_end(struct graph_capture *capture, bool ended);

bool graph_capture_makes_its_graph(const struct graph_capture *capture);
bool stream_is_capturing(CUstream stream);

/* With the lock: the context has ended. */
void graph_captures_forget(unsigned long long context_id);
