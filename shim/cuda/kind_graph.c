#include "shim/cuda/kind_graph.h"

#include "shim/cuda/allocation.h"
#include "shim/cuda/kind_async.h"

#include <stdlib.h>

const struct kind graph_kind = {0};

struct node {
    uint64_t address;
    uint64_t bytes; /* 0 for a free */
    struct stack *stack;
};

/* A node's line, until its graph is instantiated. The driver reuses these addresses. */
struct request_line {
    uint64_t address;
    struct stack *stack;
    UT_hash_handle hh;
};

/* The nodes of an executable whose effect outlasts a launch. */
struct effects {
    CUgraphExec executable;
    UT_hash_handle hh;
    size_t count;
    struct node nodes[];
};

/* Guarded by the ledger's lock. */
static struct request_line *lines;
static struct effects *executables;
static atomic_bool in_use;

bool graph_memory_is_in_use(void)
{
    return atomic_load_explicit(&in_use, memory_order_relaxed);
}

static struct request_line *line_of(uint64_t address)
{
    struct request_line *line;
    HASH_FIND(hh, lines, &address, sizeof address, line);
    return line;
}

void graph_memory_requested(const struct call *call, uint64_t address)
{
    if (!call_has_blocks(call))
        return;
    struct stack *stack = call_stack(call);
    in_use = true;
    ledger_lock();
    struct request_line *line = line_of(address);
    if (line) {
        line->stack = stack;
    } else if ((line = malloc(sizeof *line))) {
        *line = (struct request_line){.address = address, .stack = stack};
        HASH_ADD(hh, lines, address, sizeof address, line);
        if (!line->hh.tbl)
            free(line);
    }
    ledger_unlock();
}

/* False for a node that is not about memory. */
static bool read_node(CUgraphNode handle, struct node *node)
{
    CUgraphNodeType type;
    CUDA_MEM_ALLOC_NODE_PARAMS allocation;
    CUdeviceptr freed;
    if (driver()->cuGraphNodeGetType(handle, &type) != CUDA_SUCCESS)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_MEM_FREE &&
        driver()->cuGraphMemFreeNodeGetParams(handle, &freed) == CUDA_SUCCESS) {
        *node = (struct node){.address = freed};
        return true;
    }
    if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
        driver()->cuGraphMemAllocNodeGetParams(handle, &allocation) != CUDA_SUCCESS)
        return false;
    *node = (struct node){.address = allocation.dptr, .bytes = allocation.bytesize};
    return true;
}

/* An address can be allocated and freed several times within a graph, whose nodes are listed in the
 * order in which they were added. */
static void add_effect(struct effects *effects, struct node node)
{
    size_t at = node.bytes ? 0 : effects->count;
    while (at && !(effects->nodes[at - 1].address == node.address && effects->nodes[at - 1].bytes))
        at--;
    if (at)
        memmove(effects->nodes + at - 1, effects->nodes + at,
                (effects->count-- - at) * sizeof node);
    else
        effects->nodes[effects->count++] = node;
}

/* NULL if there are none. */
static struct effects *read_effects(CUgraph graph)
{
    size_t count = 0;
    if (driver()->cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS || !count)
        return NULL;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    struct effects *effects = calloc(1, sizeof *effects + count * sizeof *effects->nodes);
    struct node node;
    if (!handles || !effects || driver()->cuGraphGetNodes(graph, handles, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++)
        if (read_node(handles[i], &node)) {
            in_use = true;
            driver_pools_note_use();
            add_effect(effects, node);
        }
    free(handles);
    if (effects && effects->count)
        return effects;
    free(effects);
    return NULL;
}

CUresult graph_memory_instantiated(const struct call *call, const CUgraphExec *executable,
                                   CUgraph graph, CUresult result)
{
    if (result != CUDA_SUCCESS || !call_has_blocks(call))
        return result;
    graph_memory_forget(call, *executable); /* one that went with its context had this handle */
    struct effects *effects = read_effects(graph);
    if (!effects)
        return result;
    struct stack *stack = call_stack(call);
    effects->executable = *executable;
    ledger_lock();
    for (struct node *node = effects->nodes; node < effects->nodes + effects->count; node++) {
        const struct request_line *line = line_of(node->address);
        node->stack = line && node->bytes ? line->stack : stack;
    }
    HASH_ADD_PTR(executables, executable, effects);
    if (!effects->hh.tbl)
        free(effects);
    ledger_unlock();
    return result;
}

static struct effects *effects_of(CUgraphExec executable)
{
    struct effects *effects;
    HASH_FIND_PTR(executables, &executable, effects);
    return effects;
}

/* A block that is there from an earlier launch stays the one block. */
CUresult graph_memory_launched(const struct call *call, CUgraphExec executable, CUresult result)
{
    for (size_t i = 0; graph_memory_is_in_use() && result == CUDA_SUCCESS && call->active; i++) {
        uint64_t now = now_if_tracking();
        ledger_lock();
        const struct effects *effects = effects_of(executable);
        struct node node = effects && i < effects->count ? effects->nodes[i] : (struct node){0};
        struct block *block = ledger_find(SPACE_POINTER, node.address);
        if (block && block->kind == KIND_GRAPH && !node.bytes)
            ledger_freed(block, &(struct call_record){.stack = node.stack, .now = now});
        ledger_unlock();
        if (!node.address)
            break;
        if (node.bytes && !block)
            allocation_adopt(KIND_GRAPH, node.address, node.bytes, node.stack);
    }
    return result;
}

void graph_memory_forget(const struct call *call, CUgraphExec executable)
{
    if (!call->active || !graph_memory_is_in_use())
        return;
    ledger_lock();
    struct effects *effects = effects_of(executable);
    if (effects)
        HASH_DEL(executables, effects);
    ledger_unlock();
    free(effects);
}
