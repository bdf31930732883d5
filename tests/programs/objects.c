/* objects SCENARIO TYPE COUNT: makes that many of the driver's objects at one line. */
#include "tests/programs/kit.h"

static const char MODULE[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                             ".visible .global .align 4 .b8 table[262144];\n"
                             ".visible .entry empty() { ret; }";

static bool is(const char *type)
{
    return strcmp(scenario_arguments[0], type) == 0;
}

static CUDA_RESOURCE_DESC array_resource(void)
{
    static CUarray array;
    CUDA_ARRAY3D_DESCRIPTOR shape = {16, 16, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
    if (!array)
        MUST(cuArray3DCreate(&array, &shape));
    return (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = array};
}

static CUgraph captured_graph(void)
{
    static CUstream stream;
    CUgraph graph;
    stream = stream ? stream : side_stream();
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(spin(stream, 0));
    MUST(cuStreamEndCapture(stream, &graph)); /* MADE graph; */
    return graph;
}

static uint64_t make(void)
{
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUDA_RESOURCE_DESC resource =
        is("texture") || is("surface") ? array_resource() : (CUDA_RESOURCE_DESC){0};
    CUDA_TEXTURE_DESC sampling = {0};
    CUgraph graph = is("graph") || is("graph_exec") ? captured_graph() : NULL;
    void *made = graph, *out = &made;
    if (is("stream"))
        MUST(cuStreamCreate(out, 0)); /* MADE stream; */
    if (is("event"))
        MUST(cuEventCreate(out, 0)); /* MADE event; */
    if (is("module"))
        MUST(cuModuleLoadData(out, MODULE)); /* MADE module; */
    if (is("graph_exec")) {
        MUST(cuGraphInstantiateWithFlags(out, graph, 0)); /* MADE graph_exec; */
        MUST(cuGraphDestroy(graph));
    }
    if (is("texture"))
        MUST(cuTexObjectCreate(out, &resource, &sampling, NULL)); /* MADE texture; */
    if (is("surface"))
        MUST(cuSurfObjectCreate(out, &resource)); /* MADE surface; */
    if (is("memory_pool"))
        MUST(cuMemPoolCreate(out, &properties)); /* MADE memory_pool; */
    if (is("context")) {
        MUST(create_context(out, 0));
        MUST(cuCtxSetCurrent(ctx));
    }
    return (uintptr_t)made;
}

static CUresult destroy(uint64_t number)
{
    void *handle = (void *)number;
    return is("stream")        ? cuStreamDestroy(handle)
           : is("event")       ? cuEventDestroy(handle)
           : is("module")      ? cuModuleUnload(handle)
           : is("graph")       ? cuGraphDestroy(handle)
           : is("graph_exec")  ? cuGraphExecDestroy(handle)
           : is("texture")     ? cuTexObjectDestroy(number)
           : is("surface")     ? cuSurfObjectDestroy(number)
           : is("memory_pool") ? cuMemPoolDestroy(handle)
                               : cuCtxDestroy(handle);
}

static void repeat(bool destroys, int kernels, bool cleans_up)
{
    long count = strtol(scenario_arguments[1], NULL, 10);
    uint64_t *made = calloc((size_t)count, sizeof *made);
    for (long i = 0; i < count; i++) {
        made[i] = make();
        for (int j = 0; j < kernels; j++)
            MUST(spin(NULL, 0));
        if (destroys)
            MUST(destroy(made[i]));
    }
    for (long i = 0; i < count && cleans_up; i++)
        MUST(destroy(made[i]));
    free(made);
    if (is("texture") || is("surface"))
        MUST(cuArrayDestroy(array_resource().res.array.hArray));
}

static void left(void)
{
    repeat(false, 0, false);
}

static void destroyed(void)
{
    repeat(true, 2, false);
}

static void kept_until_the_end(void)
{
    repeat(false, 2, true);
}

/* Each round's few go with its context. */
static void reclaimed(void)
{
    for (int round = 0; round < 4; round++) {
        CUcontext context;
        MUST(create_context(&context, 0));
        left();
        MUST(cuCtxDestroy(context));
    }
}

const struct scenario SCENARIOS[] = {{"left", left},
                                     {"destroyed", destroyed},
                                     {"kept_until_the_end", kept_until_the_end},
                                     {"reclaimed", reclaimed},
                                     {NULL, NULL}};
