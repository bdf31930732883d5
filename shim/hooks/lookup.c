#include "shim/hooks/lookup.h"

#include "shim/cuda/call.h"
#include "shim/cuda/driver.h"

#include <dlfcn.h>

static void *const HOOKS[] = {
#define HOOK(name) (void *)(name),
#define CALL(name) NULL,
#include "shim/cuda/driver_functions.def"
#undef HOOK
#undef CALL
};

/* The hook for one of the driver's exported functions; any other address as it is. */
static void *hook_for(void *address)
{
    int row = driver_hook_at(address);
    return row < 0 ? address : HOOKS[row];
}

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
    return address && address != HOOKS[driver_hook_named(name)] ? address
                                                                : real_dlsym(RTLD_NEXT, name);
}

/* Jumped to, so its return address is that of dlsym's caller. */
static void *substituting_dlsym(void *handle, const char *name)
{
    int saved_errno = errno;
    void *hook = HOOKS[driver_hook_named(name)], *address = dlsym_next()(handle, name);
    if (address != hook) {
        if (session_is_on())
            address = hook_for(address);
    } else if (!(handle == RTLD_DEFAULT ? find_by_default(name, __builtin_return_address(0))
                                        : real_dlsym(RTLD_NEXT, name))) {
        address = NULL; /* a program that probes for a driver must not find this library */
    }
    errno = saved_errno;
    return address;
}

dlsym_function *dlsym_route_driver_name(const char *name, const void *caller)
{
    int row = driver_hook_named(name);
    return row < 0 || driver_is_downstream(caller, row) ? dlsym_next() : substituting_dlsym;
}

static CUresult substitute(void **function, CUresult result)
{
    if (result == CUDA_SUCCESS && function && session_is_on())
        *function = hook_for(*function);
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
    bool tracking = session_state >= SESSION_WAITING && settings.tracking;
    if (tracking)
        stacks_modules_changed();
    int result = next_dlclose(handle);
    if (tracking)
        stacks_modules_changed();
    return result;
}
