/* The routes by which a program finds the driver's functions at run time. */
#include "shim/driver.h"
#include "shim/hooks/dlsym_route.h"
#include "shim/session.h"

#include <dlfcn.h>

/* As the caller would have seen it without this library's exports: in the global scope, or else
 * among the caller's own dependencies. Failure leaves its message for dlerror. */
static void *find_by_default(const char *name, const void *caller)
{
    Dl_info info;
    void *address = real_dlsym(RTLD_NEXT, name);
    if (!address && dladdr(caller, &info)) {
        void *library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        address = library ? real_dlsym(library, name) : NULL;
        if (library)
            dlclose(library);
    }
    return address && address != driver_hook_named(name) ? address : real_dlsym(RTLD_NEXT, name);
}

/* Jumped to, so its return address is that of dlsym's caller. */
static void *substituting_dlsym(void *handle, const char *name)
{
    int saved_errno = errno;
    void *hook = driver_hook_named(name), *address = dlsym_next()(handle, name);
    if (address != hook) {
        if (session_is_on())
            address = driver_hook_for(address);
    } else if (!(handle == RTLD_DEFAULT ? find_by_default(name, __builtin_return_address(0))
                                        : real_dlsym(RTLD_NEXT, name))) {
        address = NULL; /* a program that probes for a driver must not find this library */
    }
    errno = saved_errno;
    return address;
}

dlsym_function *dlsym_route_driver_name(const char *name, const void *caller)
{
    if (!driver_hook_named(name) || driver_is_downstream(caller, name))
        return dlsym_next();
    return substituting_dlsym;
}

static CUresult substitute(void **function, CUresult result)
{
    if (result == CUDA_SUCCESS && function && session_is_on())
        *function = driver_hook_for(*function);
    return result;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    return substitute(function, driver()->cuGetProcAddress(name, function, version, flags));
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    return substitute(function,
                      driver()->cuGetProcAddress_v2(name, function, version, flags, status));
}

/* The addresses of an unloaded library may come to mean other code. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    static _Atomic(int (*)(void *)) next_dlclose;
    if (!next_dlclose)
        next_dlclose = real_dlsym(RTLD_NEXT, "dlclose");
    bool tracking = session.state >= SESSION_WAITING && session.tracking;
    if (tracking)
        stacks_modules_changed();
    int result = next_dlclose(handle);
    if (tracking)
        stacks_modules_changed();
    return result;
}
