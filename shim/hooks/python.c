#include "shim/hooks/python.h"

#include "shim/cuda/incidents.h"
#include "shim/cuda/why.h"
#include "shim/hooks/pools.h"
#include "tracker/stacks/symbols.h"

/* CuPy calls its hooks for every array, and a function in Python would double an operation's cost.
 */
static struct python python;
static python_object *device_key, *bytes_key, *address_key;

static uint64_t number_in(python_object *keywords, python_object *key)
{
    python_object *value = keywords ? python.PyDict_GetItem(keywords, key) : NULL;
    return value ? python.PyLong_AsUnsignedLongLongMask(value) : 0;
}

static python_object *after_cupy_malloc(python_object *self, python_object *arguments,
                                        python_object *keywords)
{
    (void)self, (void)arguments;
    ENTER_HOOK();
    uint64_t address = number_in(keywords, address_key), bytes = number_in(keywords, bytes_key);
    int device = (int)number_in(keywords, device_key);
    if (tensors_are_tracked(&call) && address)
        framework_allocated(&call, CUPY_POOL, address, bytes, device);
    else if (tensors_are_tracked(&call) && bytes)
        incident_in_pool("CuPy's allocation", stack_walk_python_first(call.origin), bytes, device);
    return python.PyBool_FromLong(true);
}

static python_object *before_cupy_free(python_object *self, python_object *arguments,
                                       python_object *keywords)
{
    (void)self, (void)arguments;
    ENTER_HOOK();
    if (tensors_are_tracked(&call))
        framework_freed(CUPY_POOL, number_in(keywords, address_key));
    return python.PyBool_FromLong(true);
}

python_object *cupool_python_cupy_hook(int for_malloc)
{
    static struct python_method methods[] = {
        {"free_preprocess", before_cupy_free, PYTHON_TAKES_KEYWORDS, NULL},
        {"malloc_postprocess", after_cupy_malloc, PYTHON_TAKES_KEYWORDS, NULL}};
    if (!python_bind(&python, symbols_find))
        return NULL;
    if (!session_is_on() || !settings.tracking || !settings.options.tensors)
        return python.PyBool_FromLong(false);
    device_key = python.PyUnicode_InternFromString("device_id");
    bytes_key = python.PyUnicode_InternFromString("mem_size");
    address_key = python.PyUnicode_InternFromString("mem_ptr");
    return device_key && bytes_key && address_key
               ? python.PyCFunction_NewEx(&methods[for_malloc != 0], NULL, NULL)
               : NULL;
}

struct listing {
    struct live_block *blocks;
    size_t count, room;
};

static void list(struct listing *listing, struct live_block block)
{
    if (listing->count < listing->room)
        listing->blocks[listing->count] = block;
    listing->count++;
}

static void list_tensor(const struct tensor *tensor, void *listing)
{
    list(listing,
         (struct live_block){tensor->address, tensor->bytes, tensor->entry.site->id, true});
}

size_t cupool_python_live_blocks(struct live_block *blocks, size_t room)
{
    struct listing listing = {blocks, 0, room};
    unsigned cursor = 0;
    if (session_state != SESSION_RUNNING || !settings.tracking)
        return 0;
    ledger_lock();
    while (tensors_visit_some(&cursor, list_tensor, &listing))
        continue;
    for (const struct block *block = ledger_first(); block; block = block->hh.next)
        if (block->state == BLOCK_LIVE && block->space == SPACE_POINTER)
            list(&listing,
                 (struct live_block){block->address, block->bytes, block->entry.site->id, false});
    ledger_unlock();
    return listing.count;
}

void cupool_python_findings(const char *findings)
{
    why_keep_findings(findings);
}

void cupool_python_stop(void)
{
    if (session_state != SESSION_OFF) /* a forked child has no thread to wait for */
        why_stop();
}
