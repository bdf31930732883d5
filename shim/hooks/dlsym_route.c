/* A sanitizer's runtime calls dlsym before anything is set up, its own wrappers of the C library
 * included. So this file is built without sanitizers, and calls only the loader. */
#include "shim/hooks/dlsym_route.h"

#include "shim/driver.h"

#include <dlfcn.h>

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

static _Atomic(dlsym_function *) glibc_dlsym, next_dlsym;

static void find_dlsym(void)
{
    /* A versioned lookup passes over other libraries' hooks, which have no version. */
    dlsym_function *glibc = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
    glibc_dlsym = glibc;
    next_dlsym = glibc(RTLD_NEXT, "dlsym");
}

dlsym_function *dlsym_next(void)
{
    if (!next_dlsym)
        find_dlsym();
    return next_dlsym;
}

void *real_dlsym(void *handle, const char *name)
{
    dlsym_next();
    void *volatile address = glibc_dlsym(handle, name); /* no tail call: we must be the caller */
    return address;
}

__attribute__((used)) dlsym_function *dlsym_route(void *handle, const char *name,
                                                  const void *caller)
{
    /* Whoever asks for the next definition is a wrapper itself, and the hooks may be calling it. */
    if (handle == RTLD_NEXT || !name || name[0] != 'c' || name[1] != 'u')
        return dlsym_next();
    return dlsym_route_driver_name(name, caller);
}
