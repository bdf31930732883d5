/* Graphs, and their executable forms, which take device memory. */
#include "tests/sim/capture.h"

#include <utlist.h>

#define EXECUTABLE_COST (256 * KiB)

struct executable {
    struct handle handle;
    struct graph *graph;
    size_t length; /* of the graph when it was instantiated */
};

/* Memory freed in a graph is needed for each replay, so it goes when the graph does. */
void graph_release(void *object)
{
    struct graph *graph = object;
    if (--graph->references)
        return;
    for (struct work *work = graph->work, *next; work; work = next) {
        next = work->next;
        if (work->is_cleanup)
            work->run(work, NULL);
        free(work);
    }
    free(graph);
}

struct graph *graph_new(void)
{
    struct graph *graph = handle_create(HANDLE_GRAPH, sizeof *graph, NULL, 0, graph_release);
    graph->references = 1;
    return graph;
}

struct work *graph_add(struct graph *graph, struct work work)
{
    struct work *node = must_allocate(sizeof *node);
    *node = work;
    DL_APPEND(graph->work, node);
    graph->length++;
    return node;
}

CUresult cuGraphCreate(CUgraph *created, unsigned flags)
{
    ENTER(NEEDS_DRIVER);
    if (!created || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *created = (CUgraph)graph_new();
    return CUDA_SUCCESS;
}

/* As on the real driver, a graph with memory nodes cannot be cloned. */
CUresult cuGraphClone(CUgraph *clone, CUgraph handle)
{
    ENTER(NEEDS_DRIVER);
    const struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    if (!clone || !graph)
        return CUDA_ERROR_INVALID_VALUE;
    for (const struct work *work = graph->work; work; work = work->next)
        if (work->memory_node.start)
            return CUDA_ERROR_NOT_SUPPORTED;
    *clone = (CUgraph)graph_new();
    for (const struct work *work = graph->work; work; work = work->next)
        graph_add((struct graph *)*clone, *work);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    ENTER(NEEDS_DRIVER);
    struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    if (!node || !graph || (count && !after) || !parameters || !parameters->bytesize)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(device_check(parameters->poolProps.location.id));
    TRY(graph_allocate(graph, parameters->poolProps.location.id, parameters->bytesize,
                       &parameters->dptr));
    *node = (CUgraphNode)graph->work->prev;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count)
{
    ENTER(NEEDS_DRIVER);
    const struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    size_t listed = 0;
    if (!graph || !count)
        return CUDA_ERROR_INVALID_VALUE;
    for (struct work *work = graph->work; nodes && work && listed < *count; work = work->next)
        nodes[listed++] = (CUgraphNode)work;
    *count = nodes ? listed : graph->length;
    return CUDA_SUCCESS;
}

/* Every other node passes for a kernel. */
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER(NEEDS_DRIVER);
    struct range memory = ((const struct work *)node)->memory_node;
    *type = memory.size    ? CU_GRAPH_NODE_TYPE_MEM_ALLOC
            : memory.start ? CU_GRAPH_NODE_TYPE_MEM_FREE
                           : CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    ENTER(NEEDS_DRIVER);
    struct range memory = ((const struct work *)node)->memory_node;
    *parameters = (CUDA_MEM_ALLOC_NODE_PARAMS){.bytesize = memory.size, .dptr = memory.start};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr *address)
{
    ENTER(NEEDS_DRIVER);
    *address = ((const struct work *)node)->memory_node.start;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(graph, HANDLE_GRAPH) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static void destroy_executable(void *object)
{
    struct executable *executable = object;
    graph_release(executable->graph);
    free(executable);
}

static CUresult instantiate(CUgraphExec *created, CUgraph handle)
{
    struct graph *graph = handle_find(handle, HANDLE_GRAPH);
    if (!created || !graph)
        return CUDA_ERROR_INVALID_VALUE;
    struct executable *executable =
        handle_create(HANDLE_GRAPH_EXEC, sizeof *executable, context_current(), EXECUTABLE_COST,
                      destroy_executable);
    if (!executable)
        return CUDA_ERROR_OUT_OF_MEMORY;
    graph->references++;
    executable->graph = graph;
    executable->length = graph->length;
    *created = (CUgraphExec)executable;
    return CUDA_SUCCESS;
}

static CUresult instantiate_with_log(CUgraphExec *created, CUgraph graph, CUgraphNode *culprit,
                                     char *log, size_t log_size)
{
    if (culprit)
        *culprit = NULL;
    if (log && log_size)
        *log = '\0';
    return instantiate(created, graph);
}

static CUresult instantiate_with_parameters(CUgraphExec *created, CUgraph graph,
                                            CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = instantiate(created, graph);
    parameters->hErrNode_out = NULL;
    parameters->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

CUresult cuGraphInstantiate(CUgraphExec *created, CUgraph graph, CUgraphNode *culprit, char *log,
                            size_t log_size)
{
    ENTER(NEEDS_CONTEXT);
    return instantiate_with_log(created, graph, culprit, log, log_size);
}

CUresult cuGraphInstantiate_v2(CUgraphExec *created, CUgraph graph, CUgraphNode *culprit, char *log,
                               size_t log_size)
{
    ENTER(NEEDS_CONTEXT);
    return instantiate_with_log(created, graph, culprit, log, log_size);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *created, CUgraph graph, unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    return instantiate(created, graph);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *created, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER(NEEDS_CONTEXT);
    return instantiate_with_parameters(created, graph, parameters);
}

CUresult cuGraphInstantiateWithParams_ptsz(CUgraphExec *created, CUgraph graph,
                                           CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    ENTER(NEEDS_CONTEXT);
    return instantiate_with_parameters(created, graph, parameters);
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(executable, HANDLE_GRAPH_EXEC) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUresult upload(CUgraphExec executable, CUstream stream)
{
    if (!handle_find(executable, HANDLE_GRAPH_EXEC))
        return CUDA_ERROR_INVALID_VALUE;
    return submit(stream, (struct work){0});
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return upload(executable, stream);
}

CUresult cuGraphUpload_ptsz(CUgraphExec executable, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return upload(executable, per_thread(stream));
}

static CUresult keep_alive_until_here(const struct work *work, struct context *context)
{
    (void)context;
    graph_release(work->graph);
    return CUDA_SUCCESS;
}

static CUresult launch(CUgraphExec handle, CUstream stream_handle)
{
    struct stream *stream;
    TRY(stream_for_work(stream_handle, &stream));
    const struct executable *executable = handle_find(handle, HANDLE_GRAPH_EXEC);
    if (!executable)
        return CUDA_ERROR_INVALID_VALUE;
    struct graph *graph = executable->graph;
    const struct work *work = graph->work;
    for (size_t i = 0; i < executable->length; i++, work = work->next)
        if (!work->is_cleanup)
            TRY(stream_submit(stream, *work));
    graph->references++;
    CUresult result = stream_submit(
        stream, (struct work){.run = keep_alive_until_here, .is_cleanup = true, .graph = graph});
    if (result != CUDA_SUCCESS)
        graph_release(graph);
    return result;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return launch(executable, stream);
}

CUresult cuGraphLaunch_ptsz(CUgraphExec executable, CUstream stream)
{
    ENTER(NEEDS_DRIVER);
    return launch(executable, per_thread(stream));
}
