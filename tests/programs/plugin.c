/* A library that links the driver: loaded by routes.c, and linked by statics.c. */
#include "tests/contract/probe.h"

#include <dlfcn.h>

/* Through a volatile, so that no lookup becomes a tail call and changes its caller. */
static void *volatile found;
static CUdeviceptr owned;

void *find_by_default(void)
{
    return found = dlsym(RTLD_DEFAULT, "cuMemAlloc_v2");
}

void *find_own_by_default(void)
{
    return found = dlsym(RTLD_DEFAULT, "find_next");
}

void *find_next(void)
{
    return found = dlsym(RTLD_NEXT, "cuDeviceGet");
}

void *find_own_next(void)
{
    return found = dlsym(RTLD_NEXT, "find_next");
}

void *use_driver(void)
{
    start();
    reused(1000);
    return NULL;
}

/* Before the preloaded library's own constructor, and after its destructor. */
__attribute__((constructor)) static void construct(void)
{
    if (getenv("PLUGIN_OWNS_A_BLOCK")) {
        start();
        MUST(cuMemAlloc(&owned, 3 * MiB));
    }
}

__attribute__((destructor)) static void destruct(void)
{
    if (owned) {
        cuDevicePrimaryCtxRetain(&ctx, 0);
        cuDevicePrimaryCtxRelease(0);
        cuMemFree(owned);
    }
}
