#include "shim/hooks/python.h"

#include "shim/cuda/incidents.h"
#include "shim/cuda/why.h"
#include "shim/hooks/pools.h"
#include "shim/output/identity.h"
#include "tracker/stacks/symbols.h"

/* CuPy calls its hooks for every array, and a function in Python would double an operation's cost.
 */
static struct python python;
static python_object *device_key, *bytes_key, *address_key;

/* The names are interned, so they compare by address. */
static uint64_t keyword(python_object *const *values, python_object *names, python_object *key)
{
    for (ssize_t at = names ? python.PyTuple_Size(names) : 0; at-- > 0;)
        if (python.PyTuple_GetItem(names, at) == key)
            return python.PyLong_AsUnsignedLongLongMask(values[at]);
    return 0;
}

static python_object *do_nothing(python_object *self, python_object *const *values, ssize_t unnamed,
                                 python_object *names)
{
    (void)self, (void)values, (void)unnamed, (void)names;
    return python.PyBool_FromLong(true);
}

static python_object *after_cupy_malloc(python_object *self, python_object *const *values,
                                        ssize_t unnamed, python_object *names)
{
    (void)self;
    ENTER_HOOK();
    uint64_t address = keyword(values + unnamed, names, address_key);
    uint64_t bytes = keyword(values + unnamed, names, bytes_key);
    int device = (int)keyword(values + unnamed, names, device_key);
    if (tensors_are_tracked(&call) && address)
        framework_allocated(&call, CUPY_POOL, address, bytes, device);
    else if (tensors_are_tracked(&call) && bytes)
        incident_in_pool("CuPy's allocation", stack_walk_python_first(call.origin), bytes, device);
    return python.PyBool_FromLong(true);
}

static python_object *before_cupy_free(python_object *self, python_object *const *values,
                                       ssize_t unnamed, python_object *names)
{
    (void)self;
    ENTER_HOOK();
    if (tensors_are_tracked(&call))
        framework_freed(CUPY_POOL, keyword(values + unnamed, names, address_key));
    return python.PyBool_FromLong(true);
}

python_object *cupool_python_cupy_hook(const char *name)
{
    static struct python_method methods[] = {
        {"free_preprocess", before_cupy_free, PYTHON_FAST_KEYWORDS, NULL},
        {"malloc_postprocess", after_cupy_malloc, PYTHON_FAST_KEYWORDS, NULL},
        {"do_nothing", do_nothing, PYTHON_FAST_KEYWORDS, NULL}};
    struct python_method *method = methods;
    if (!python_bind(&python, symbols_find))
        return NULL;
    if (!session_is_on() || !settings.tracking || !settings.options.tensors)
        return python.PyBool_FromLong(false);
    while (method->function != do_nothing && strcmp(method->name, name) != 0)
        method++;
    device_key = python.PyUnicode_InternFromString("device_id");
    bytes_key = python.PyUnicode_InternFromString("mem_size");
    address_key = python.PyUnicode_InternFromString("mem_ptr");
    return device_key && bytes_key && address_key ? python.PyCFunction_NewEx(method, NULL, NULL)
                                                  : NULL;
}

char *cupool_python_beside_library(const char *relative)
{
    return session_is_on() ? identity_find_beside_library(relative) : NULL;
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
