/* Steps that make and end what is not a block, but may need the cache's memory. */
#include "tests/stress/model/model.h"

/* The simulator reads no image. */
static const char IMAGE[] = "any", IMAGE_PATH[] = "/proc/self/exe";

void step_stream_and_event(void)
{
    CUstream stream;
    CUevent event;
    enter_any();
    if (OBSERVE(one_in(2) ? cuStreamCreate(&stream, 0) : cuStreamCreateWithPriority(&stream, 0, 0)))
        OBSERVE(EITHER(cuStreamDestroy, cuStreamDestroy_v2)(stream));
    if (OBSERVE(cuEventCreate(&event, 0)) && OBSERVE(cuEventSynchronize(event)))
        OBSERVE(EITHER(cuEventDestroy, cuEventDestroy_v2)(event));
}

static CUresult launch(CUfunction kernel, CUstream stream)
{
    unsigned threads = one_in(8) ? 0 : 1;
    CUlaunchConfig config = {1, 1, 1, threads, 1, 1, 0, stream, NULL, 0};
    if (one_in(3))
        return EITHER(cuLaunchKernelEx, cuLaunchKernelEx_ptsz)(&config, kernel, NULL, NULL);
    if (one_in(2))
        return EITHER(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel_ptsz)(
            kernel, 1, 1, 1, threads, 1, 1, 0, stream, NULL);
    return EITHER(cuLaunchKernel, cuLaunchKernel_ptsz)(kernel, 1, 1, 1, threads, 1, 1, 0, stream,
                                                       NULL, NULL);
}

static CUresult load_module(CUmodule *module)
{
    if (one_in(2))
        return EITHER(cuModuleLoadData, cuModuleLoadFatBinary)(module, IMAGE);
    return one_in(2) ? cuModuleLoad(module, IMAGE_PATH)
                     : cuModuleLoadDataEx(module, IMAGE, 0, NULL, NULL);
}

void step_module(void)
{
    CUstream stream = enter_any()->stream;
    CUmodule module;
    CUfunction kernel;
    if (!OBSERVE(load_module(&module)))
        return;
    OBSERVE(cuModuleGetGlobal_v2(NULL, NULL, module, "table"));
    if (OBSERVE(cuModuleGetFunction(&kernel, module, "nothing")))
        OBSERVE(launch(kernel, stream));
    OBSERVE(EITHER(cuStreamSynchronize, cuStreamSynchronize_ptsz)(stream));
    OBSERVE(one_in(2) ? cuCtxSynchronize() : cuCtxSynchronize_v2(NULL));
    OBSERVE(cuModuleUnload(module));
}

void step_library(void)
{
    CUstream stream = enter_any()->stream;
    CUlibrary library;
    CUmodule module;
    CUkernel kernel;
    CUfunction function;
    MUST(one_in(2) ? cuLibraryLoadData(&library, IMAGE, NULL, NULL, 0, NULL, NULL, 0)
                   : cuLibraryLoadFromFile(&library, IMAGE_PATH, NULL, NULL, 0, NULL, NULL, 0));
    OBSERVE(cuLibraryGetModule(&module, library));
    OBSERVE(cuLibraryGetGlobal(NULL, NULL, library, "table"));
    MUST(cuLibraryGetKernel(&kernel, library, "nothing"));
    if (OBSERVE(cuKernelGetFunction(&function, kernel)))
        OBSERVE(launch(function, stream));
    OBSERVE(cuLibraryUnload(library));
}

static CUresult instantiate(CUgraphExec *executable, CUgraph graph)
{
    CUDA_GRAPH_INSTANTIATE_PARAMS parameters = {0};
    if (one_in(2))
        return EITHER(cuGraphInstantiate, cuGraphInstantiate_v2)(executable, graph, NULL, NULL, 0);
    return EITHER(cuGraphInstantiateWithParams,
                  cuGraphInstantiateWithParams_ptsz)(executable, graph, &parameters);
}

void step_graph(void)
{
    CUstream stream = enter_any()->stream;
    CUgraph graph;
    CUgraphExec executable;
    MUST(cuGraphCreate(&graph, 0));
    if (OBSERVE(instantiate(&executable, graph))) {
        OBSERVE(EITHER(cuGraphUpload, cuGraphUpload_ptsz)(executable, stream));
        OBSERVE(EITHER(cuGraphLaunch, cuGraphLaunch_ptsz)(executable, stream));
        MUST(cuStreamSynchronize(stream));
        MUST(cuGraphExecDestroy(executable));
    }
    CUgraph clone;
    OBSERVE(cuGraphAddMemAllocNode(NULL, graph, NULL, 0, NULL));
    MUST(cuGraphClone(&clone, graph));
    MUST(cuGraphDestroy(clone));
    MUST(cuGraphDestroy(graph));
}

void step_textures(void)
{
    CUDA_RESOURCE_DESC resource = {0};
    unsigned long long object;
    enter_any();
    if (OBSERVE(cuTexObjectCreate(&object, &resource, &(CUDA_TEXTURE_DESC){0}, NULL)))
        OBSERVE(cuTexObjectDestroy(object));
    if (OBSERVE(cuSurfObjectCreate(&object, &resource)))
        OBSERVE(cuSurfObjectDestroy(object));
}

/* There is no other process, so each of these fails. */
void step_import(void)
{
    CUdeviceptr address;
    enter_any();
    OBSERVE(EITHER(cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2)(&address, (CUipcMemHandle){{0}}, 0));
    OBSERVE(cuMemPoolImportPointer(&address, NULL, NULL));
    OBSERVE(cuIpcCloseMemHandle(0));
}

void step_lookup(void)
{
    static const char *const names[] = {"cuMemAlloc", "cuMemFree", "cuInit", "cuNothing", ""};
    const char *name = ONE_OF(names);
    CUdriverProcAddressQueryResult status;
    void *first = NULL, *second = NULL;
    OBSERVE(cuGetProcAddress(name, &first, 12000, 0));
    OBSERVE(cuGetProcAddress_v2(name, &second, 12000, 0, &status));
    printf("found %d, the same %d, status %d\n", first != NULL, first == second, status);
}

void step_driver_pool(void)
{
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {.type = (CUmemLocationType)EITHER(1, ON_THE_HOST)}};
    CUmemoryPool pool;
    OBSERVE(EITHER(cuMemGetDefaultMemPool, cuMemGetMemPool)(&pool, &properties.location,
                                                            properties.allocType));
    cuuint64_t threshold = 7;
    OBSERVE(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    printf("threshold %llu\n", (unsigned long long)threshold);
    if (one_in(8))
        OBSERVE(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    if (OBSERVE(cuMemPoolCreate(&pool, &properties)))
        OBSERVE(cuMemPoolDestroy(pool));
}
