#include "shim/hooks/lookup.h"

#include "shim/cuda/call.h"
#include "shim/cuda/driver.h"
#include "shim/cuda/unknown_calls.h"
#include "shim/hooks/gated.h"
#include "tracker/stacks/symbols.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static void *const HOOKS[] = {
#define HOOK(name) (void *)(name),
#define GATE(name, reach) (void *)gated_##name,
#define CALL(name) NULL,
#include "shim/cuda/driver_functions.def"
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

static void *wrapping_dlsym(void *handle, const char *name)
{
    return unknown_calls_wrap(name, dlsym_next()(handle, name));
}

static void *give_export(void *handle, const char *name)
{
    (void)handle;
    return driver_export(driver_hook_named(name));
}

static void *give_hook(void *handle, const char *name)
{
    return give_export(handle, name) ? HOOKS[driver_hook_named(name)] : NULL;
}

/* UCX watches memory in one of two ways. By default it rewrites the code that dlsym gives it, which
 * must be the driver's: it then sees the real calls. In `reloc` mode it takes the program's calls,
 * and looks up where to pass them on, which must be here. It notes the thread that does that. */
static dlsym_function *route_for_ucx(const void *caller)
{
    Dl_info info;
    if (!dladdr(caller, &info) || !strstr(info.dli_fname, "/libucm") || !session_is_on())
        return NULL;
    const volatile pthread_t *forwarder = symbols_find("ucm_reloc_get_orig_thread");
    return forwarder && pthread_equal(*forwarder, pthread_self()) ? give_hook : give_export;
}

dlsym_function *dlsym_route_driver_name(void *handle, const char *name, const void *caller)
{
    int row = driver_hook_named(name);
    dlsym_function *ucx = row >= 0 ? route_for_ucx(caller) : NULL;
    if (ucx)
        return ucx;
    /* Whoever asks for the next definition is a wrapper itself, and the hooks may be calling it. */
    if (handle == RTLD_NEXT)
        return dlsym_next();
    if (row >= 0)
        return driver_is_downstream(caller, row) ? dlsym_next() : substituting_dlsym;
    /* RTLD_DEFAULT answers for its caller, so it is taken over only where that changes nothing. */
    return !inside_hook && session_is_on() && unknown_calls_are_possible() &&
                   (handle != RTLD_DEFAULT || real_dlsym(RTLD_NEXT, name))
               ? wrapping_dlsym
               : dlsym_next();
}

static CUresult substitute(const char *name, void **function, CUresult result)
{
    if (result == CUDA_SUCCESS && function && session_is_on())
        *function = unknown_calls_wrap(name, hook_for(*function));
    return result;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    return substitute(name, function, driver()->cuGetProcAddress(name, function, version, flags));
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    return substitute(name, function,
                      driver()->cuGetProcAddress_v2(name, function, version, flags, status));
}

/* The addresses of an unloaded library may come to mean other code. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    static _Atomic(int (*)(void *)) next_dlclose;
    if (!next_dlclose)
        next_dlclose = real_dlsym(RTLD_NEXT, "dlclose");
    bool on = session_state >= SESSION_WAITING;
    if (on)
        stacks_modules_changed();
    int result = next_dlclose(handle);
    if (on)
        stacks_modules_changed();
    return result;
}
