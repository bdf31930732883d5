/* A sanitizer's runtime calls dlsym before anything is set up, its own wrappers of the C library
 * included. So this file is built without sanitizers, and calls only the loader. */
#include "shim/system/dlsym.h"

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
