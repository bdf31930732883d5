/* Launches and graphs. They mark the run's progress, and they can take memory: for code that is
 * loaded lazily, for a kernel's stack, for a graph's own allocations. */
#include "shim/driver.h"
#include "shim/memory/eviction.h"
#include "shim/session.h"

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                                block_z, shared_bytes, stream, parameters, extra);
    return retry.result;
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream stream, void **parameters,
                             void **extra)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result =
            driver()->cuLaunchKernel_ptsz(function, grid_x, grid_y, grid_z, block_x, block_y,
                                          block_z, shared_bytes, stream, parameters, extra);
    return retry.result;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *configuration, CUfunction function,
                          void **parameters, void **extra)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLaunchKernelEx(configuration, function, parameters, extra);
    return retry.result;
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *configuration, CUfunction function,
                               void **parameters, void **extra)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLaunchKernelEx_ptsz(configuration, function, parameters, extra);
    return retry.result;
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **parameters)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result =
            driver()->cuLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                                block_z, shared_bytes, stream, parameters);
    return retry.result;
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, CUstream stream,
                                        void **parameters)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLaunchCooperativeKernel_ptsz(function, grid_x, grid_y, grid_z,
                                                                block_x, block_y, block_z,
                                                                shared_bytes, stream, parameters);
    return retry.result;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphLaunch(graph, stream);
    return retry.result;
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream)
{
    ENTER_HOOK();
    tracker_count_call();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphLaunch_ptsz(graph, stream);
    return retry.result;
}

CUresult cuGraphUpload(CUgraphExec graph, CUstream stream)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphUpload(graph, stream);
    return retry.result;
}

CUresult cuGraphUpload_ptsz(CUgraphExec graph, CUstream stream)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphUpload_ptsz(graph, stream);
    return retry.result;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphInstantiateWithParams(executable, graph, parameters);
    return retry.result;
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *executable, CUgraph graph,
                                           CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphInstantiateWithParams_ptsz(executable, graph, parameters);
    return retry.result;
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, CUgraphNode *failed_node,
                            char *log, size_t log_size)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphInstantiate(executable, graph, failed_node, log, log_size);
    return retry.result;
}

CUresult cuGraphInstantiate_v2(CUgraphExec *executable, CUgraph graph, CUgraphNode *failed_node,
                               char *log, size_t log_size)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result =
            driver()->cuGraphInstantiate_v2(executable, graph, failed_node, log, log_size);
    return retry.result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuGraphInstantiateWithFlags(executable, graph, flags);
    return retry.result;
}
