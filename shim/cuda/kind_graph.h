/* Memory that a graph allocates. It is a block from a launch that leaves it unfreed, until a free
 * or another graph ends it. Call without a lock. Those that take a result return it. */
#pragma once

#include "shim/cuda/api.h"
#include "shim/cuda/call.h"

/* The call has added a node that allocates at this address, and is the block's line. */
void graph_memory_requested(const struct call *call, uint64_t address);
CUresult graph_memory_instantiated(const struct call *call, const CUgraphExec *executable,
                                   CUgraph graph, CUresult result);
CUresult graph_memory_launched(const struct call *call, CUgraphExec executable, CUresult result);
void graph_memory_forget(const struct call *call, CUgraphExec executable);
bool graph_memory_is_in_use(void);
