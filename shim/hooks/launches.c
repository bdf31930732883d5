/* Launches. They mark the run's progress, and they can take memory: for code that is loaded lazily,
 * and for a kernel's stack. */
#include "shim/cuda/eviction.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/guard.h"
#include "shim/hooks/streams.h"
#include "tracker/progress.h"

#define ENTER_LAUNCH()                                                                             \
    ENTER_GATED_HOOK();                                                                            \
    progress_count_call()

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    ENTER_LAUNCH();
    return WATCH_LAUNCH(
        function, stream,
        WITH_RETRY(driver()->cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y,
                                            block_z, shared_bytes, stream, parameters, extra)));
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream stream, void **parameters,
                             void **extra)
{
    ENTER_LAUNCH();
    return WATCH_LAUNCH(function, per_thread(stream),
                        WITH_RETRY(driver()->cuLaunchKernel_ptsz(
                            function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                            shared_bytes, stream, parameters, extra)));
}

static CUstream stream_of(const CUlaunchConfig *configuration)
{
    return configuration ? configuration->hStream : NULL;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *configuration, CUfunction function,
                          void **parameters, void **extra)
{
    ENTER_LAUNCH();
    return WATCH_LAUNCH(
        function, stream_of(configuration),
        WITH_RETRY(driver()->cuLaunchKernelEx(configuration, function, parameters, extra)));
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *configuration, CUfunction function,
                               void **parameters, void **extra)
{
    ENTER_LAUNCH();
    return WATCH_LAUNCH(
        function, per_thread(stream_of(configuration)),
        WITH_RETRY(driver()->cuLaunchKernelEx_ptsz(configuration, function, parameters, extra)));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void **parameters)
{
    ENTER_LAUNCH();
    return WATCH_LAUNCH(function, stream,
                        WITH_RETRY(driver()->cuLaunchCooperativeKernel(
                            function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                            shared_bytes, stream, parameters)));
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y,
                                        unsigned grid_z, unsigned block_x, unsigned block_y,
                                        unsigned block_z, unsigned shared_bytes, CUstream stream,
                                        void **parameters)
{
    ENTER_LAUNCH();
    return WATCH_LAUNCH(function, per_thread(stream),
                        WITH_RETRY(driver()->cuLaunchCooperativeKernel_ptsz(
                            function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                            shared_bytes, stream, parameters)));
}
