/* Where a call of dlsym goes, for dlsym_entry.S. Built without sanitizers, as system/dlsym.c is. */
#include "shim/hooks/lookup.h"

#include <dlfcn.h>

__attribute__((used)) dlsym_function *dlsym_route(void *handle, const char *name,
                                                  const void *caller)
{
    /* Whoever asks for the next definition is a wrapper itself, and the hooks may be calling it. */
    if (handle == RTLD_NEXT || !name || name[0] != 'c' || name[1] != 'u')
        return dlsym_next();
    return dlsym_route_driver_name(name, caller);
}
