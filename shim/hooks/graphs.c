/* Graphs and their executables. A launch is where a graph's own allocations get their memory. */
#include "shim/cuda/eviction.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/guard.h"
#include "shim/cuda/kind_graph.h"
#include "shim/cuda/objects.h"
#include "shim/hooks/streams.h"
#include "tracker/progress.h"

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER_HOOK();
    return CREATE(OBJECT_GRAPH, graph, driver()->cuGraphCreate(graph, flags));
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    ENTER_HOOK();
    return CREATE(OBJECT_GRAPH, clone, driver()->cuGraphClone(clone, graph));
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_GRAPH, (uintptr_t)graph);
    return driver()->cuGraphDestroy(graph);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    ENTER_HOOK();
    CUresult result = driver()->cuGraphAddMemAllocNode(node, graph, after, count, parameters);
    if (result == CUDA_SUCCESS)
        graph_memory_requested(&call, parameters->dptr);
    return result;
}

#define INSTANTIATE(driver_call)                                                                   \
    graph_memory_instantiated(&call, executable, graph,                                            \
                              CREATE(OBJECT_GRAPH_EXEC, executable, WITH_RETRY(driver_call)))

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, CUgraphNode *failed_node,
                            char *log, size_t log_size)
{
    ENTER_HOOK();
    return INSTANTIATE(driver()->cuGraphInstantiate(executable, graph, failed_node, log, log_size));
}

CUresult cuGraphInstantiate_v2(CUgraphExec *executable, CUgraph graph, CUgraphNode *failed_node,
                               char *log, size_t log_size)
{
    ENTER_HOOK();
    return INSTANTIATE(
        driver()->cuGraphInstantiate_v2(executable, graph, failed_node, log, log_size));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    ENTER_HOOK();
    return INSTANTIATE(driver()->cuGraphInstantiateWithFlags(executable, graph, flags));
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER_HOOK();
    return INSTANTIATE(driver()->cuGraphInstantiateWithParams(executable, graph, parameters));
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *executable, CUgraph graph,
                                           CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER_HOOK();
    return INSTANTIATE(driver()->cuGraphInstantiateWithParams_ptsz(executable, graph, parameters));
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_GRAPH_EXEC, (uintptr_t)executable);
    graph_memory_forget(&call, executable);
    return driver()->cuGraphExecDestroy(executable);
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphUpload(executable, stream));
}

CUresult cuGraphUpload_ptsz(CUgraphExec executable, CUstream stream)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphUpload_ptsz(executable, stream));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER_GATED_HOOK();
    progress_count_call();
    return graph_memory_launched(
        &call, executable,
        WATCH_LAUNCH(NULL, stream, WITH_RETRY(driver()->cuGraphLaunch(executable, stream))));
}

CUresult cuGraphLaunch_ptsz(CUgraphExec executable, CUstream stream)
{
    ENTER_GATED_HOOK();
    progress_count_call();
    return graph_memory_launched(
        &call, executable,
        WATCH_LAUNCH(NULL, per_thread(stream),
                     WITH_RETRY(driver()->cuGraphLaunch_ptsz(executable, stream))));
}
