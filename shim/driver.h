/* The real driver, which may be loaded late, privately or never. */
#pragma once

#include "shim/cuda_api.h"

#include <stdatomic.h>
#include <stdbool.h>

struct driver {
#define HOOK(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define CALL(name) HOOK(name)
#include "shim/driver_functions.def"
#undef HOOK
#undef CALL
};

extern _Atomic(const struct driver *) loaded_driver;
const struct driver *driver_load(void);

/* No function is NULL: one that the driver lacks, or any with no driver, returns an error. */
static inline const struct driver *driver(void)
{
    const struct driver *functions = atomic_load_explicit(&loaded_driver, memory_order_acquire);
    return functions ? functions : driver_load();
}

/* The hook for one of the driver's exported functions; any other address as it is. */
void *driver_hook_for(void *address);

/* This library's export of that name; or NULL. */
void *driver_hook_named(const char *name);

/* Whether the code at `caller` is the driver's, or that of a library between the hooks and it. */
bool driver_is_downstream(const void *caller, const char *name);

/* 0 if the thread has no usable context. Unlike a handle, an id is never reused. */
unsigned long long driver_context_id(CUcontext context_or_current);

/* -1 if the thread has no usable context. */
int driver_current_device(void);

bool driver_has_fence(void);
/* Whether it can wait for a context that is not current. */
bool driver_has_direct_wait(void);
const char *driver_error_name(CUresult error);

/* The dlsym that this library's own would hide. RTLD_NEXT means next after this library. */
void *real_dlsym(void *handle, const char *name);
