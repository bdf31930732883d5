/* Device memory that no plain allocation takes: a graph's, another process's, the driver's own. */
#include "tests/programs/kit.h"

static CUgraphExec instantiate_capture(CUstream stream)
{
    CUgraph graph;
    CUgraphExec executable;
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph,
                                     CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    MUST(cuGraphDestroy(graph));
    return executable;
}

static void launch_and_destroy(CUgraphExec executable, CUstream stream, int launches)
{
    for (int i = 0; i < launches; i++)
        MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
    MUST(cuGraphExecDestroy(executable));
}

/* The argument says what frees each block: nothing, a call, another graph, or its own graph. */
static void graph_memory(void)
{
    CUstream stream = side_stream();
    const char *freer = scenario_arguments[0];
    for (int i = 0; i < 4; i++) {
        CUdeviceptr state;
        MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        MUST(cuMemAllocAsync(&state, 64 * MiB, stream)); /* IN A GRAPH */
        if (strcmp(freer, "itself") == 0)
            MUST(cuMemFreeAsync(state, stream));
        launch_and_destroy(instantiate_capture(stream), stream, 3);
        if (strcmp(freer, "call") == 0)
            MUST(cuMemFree(state));
        if (strcmp(freer, "graph") == 0) {
            MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
            MUST(cuMemFreeAsync(state, stream));
            CUgraphExec freeing = instantiate_capture(stream);
            CHECK_EQUAL(stats(0).live_bytes, 64 * MiB);
            launch_and_destroy(freeing, stream, 1);
        }
    }
}

/* Writes handles to its output, and lives until its input ends. */
static void exporter(void)
{
    for (int i = 0; i < 3; i++) {
        CUipcMemHandle handle;
        MUST(cuIpcGetMemHandle(&handle, take(4 * MiB)));
        CHECK(fwrite(&handle, sizeof handle, 1, stdout) == 1 && fflush(stdout) == 0);
    }
    CHECK(getchar() == EOF);
}

/* Opens each handle in the file twice, and closes it as often as its number says. */
static void importer(void)
{
    FILE *file = fopen(scenario_arguments[0], "rb");
    CUipcMemHandle handle;
    for (int number = 0; file && fread(&handle, sizeof handle, 1, file) == 1; number++) {
        CUdeviceptr address;
        for (int i = 0; i < 2; i++)
            MUST(cuIpcOpenMemHandle(&address, handle, 1)); /* IMPORTED */
        for (int i = 0; i < number; i++)
            MUST(cuIpcCloseMemHandle(address));
    }
    CHECK(file && fclose(file) == 0);
}

static void spare_pool(void)
{
    CUmemoryPool pool;
    CUdeviceptr address;
    MUST(cuDeviceGetDefaultMemPool(&pool, 0));
    MUST(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
    MUST(cuMemAllocAsync(&address, GiB, NULL));
    MUST(cuMemFreeAsync(address, NULL));
    MUST(cuStreamSynchronize(NULL));
}

static void stack_limit(void)
{
    CUdeviceptr address;
    MUST(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 5 * KiB)); /* THE LIMIT */
    CHECK_EQUAL(cuMemAlloc(&address, 1024 * GiB), CUDA_ERROR_OUT_OF_MEMORY);
}

static void rival(void)
{
    cycle(MiB);
    rival_takes(0, 3 * GiB);
}

const struct scenario SCENARIOS[] = {{"graph_memory", graph_memory},
                                     {"exporter", exporter},
                                     {"importer", importer},
                                     {"spare_pool", spare_pool},
                                     {"stack_limit", stack_limit},
                                     {"rival", rival},
                                     {NULL, NULL}};
