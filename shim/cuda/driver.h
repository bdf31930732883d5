/* The real driver, which may be loaded late, privately or never. */
#pragma once

#include "shim/cuda/forward.h"
#include "shim/system/witness.h"

#include <stdatomic.h>
#include <stdbool.h>

struct driver {
#define HOOK(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define GATE(name, reach) any_function *name;
#define CALL(name) HOOK(name)
#include "shim/cuda/driver_functions.def"
};

extern _Atomic(const struct driver *) loaded_driver;
const struct driver *driver_load(void);

/* No process can map the second page. Asked about it, the driver gives the very answer that it
 * would for a block that is really freed. */
#define NOWHERE ((uint64_t)4096)

/* No function is NULL: one that the driver lacks, or any with no driver, returns an error. */
static inline const struct driver *driver(void)
{
    assert_no_lock();
    const struct driver *functions = atomic_load_explicit(&loaded_driver, memory_order_acquire);
    return functions ? functions : driver_load();
}

/* The row in driver_functions.def of the hook for one of the driver's exports; -1 if it has none.
 */
int driver_hook_at(const void *address);
int driver_hook_named(const char *name);
/* The driver's own function for a row; NULL if it has none. */
void *driver_export(int row);

/* Whether the code at `caller` is the driver's, or that of a library between that hook and it. */
bool driver_is_downstream(const void *caller, int row);

/* 0 if the thread has no usable context. Unlike a handle, an id is never reused. */
unsigned long long driver_context_id(CUcontext context_or_current);

/* -1 if the thread has no usable context. */
int driver_current_device(void);

bool driver_has_fence(void);
/* Whether it can wait for a context that is not current. */
bool driver_has_direct_wait(void);
const char *driver_error_name(CUresult error);
