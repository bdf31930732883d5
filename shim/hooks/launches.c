/* Launches and graphs. They mark the run's progress, and they can take memory: for code that is
 * loaded lazily, for a kernel's stack, for a graph's own allocations. */
#include "shim/cuda/eviction.h"
#include "shim/cuda/gate.h"
#include "tracker/progress.h"

#define ENTER_LAUNCH()                                                                             \
    ENTER_GATED_HOOK();                                                                            \
    progress_count_call()

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                               block_z, shared_bytes, stream, parameters, extra));
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream stream, void **parameters,
                             void **extra)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuLaunchKernel_ptsz(function, grid_x, grid_y, grid_z, block_x,
                                                    block_y, block_z, shared_bytes, stream,
                                                    parameters, extra));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *configuration, CUfunction function,
                          void **parameters, void **extra)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuLaunchKernelEx(configuration, function, parameters, extra));
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *configuration, CUfunction function,
                               void **parameters, void **extra)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuLaunchKernelEx_ptsz(configuration, function, parameters, extra));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **parameters)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuLaunchCooperativeKernel(function, grid_x, grid_y, grid_z, block_x,
                                                          block_y, block_z, shared_bytes, stream,
                                                          parameters));
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, CUstream stream,
                                        void **parameters)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuLaunchCooperativeKernel_ptsz(function, grid_x, grid_y, grid_z,
                                                               block_x, block_y, block_z,
                                                               shared_bytes, stream, parameters));
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuGraphLaunch(graph, stream));
}

CUresult cuGraphLaunch_ptsz(CUgraphExec graph, CUstream stream)
{
    ENTER_LAUNCH();
    return WITH_RETRY(driver()->cuGraphLaunch_ptsz(graph, stream));
}

CUresult cuGraphUpload(CUgraphExec graph, CUstream stream)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphUpload(graph, stream));
}

CUresult cuGraphUpload_ptsz(CUgraphExec graph, CUstream stream)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphUpload_ptsz(graph, stream));
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphInstantiateWithParams(executable, graph, parameters));
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *executable, CUgraph graph,
                                           CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphInstantiateWithParams_ptsz(executable, graph, parameters));
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, CUgraphNode *failed_node,
                            char *log, size_t log_size)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphInstantiate(executable, graph, failed_node, log, log_size));
}

CUresult cuGraphInstantiate_v2(CUgraphExec *executable, CUgraph graph, CUgraphNode *failed_node,
                               char *log, size_t log_size)
{
    ENTER_HOOK();
    return WITH_RETRY(
        driver()->cuGraphInstantiate_v2(executable, graph, failed_node, log, log_size));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuGraphInstantiateWithFlags(executable, graph, flags));
}
