/* Where a call of dlsym goes, for dlsym_entry.S. Built without sanitizers, as system/dlsym.c is. */
#include "shim/hooks/lookup.h"

__attribute__((used)) dlsym_function *dlsym_route(void *handle, const char *name,
                                                  const void *caller)
{
    if (!name || name[0] != 'c' || name[1] != 'u' || name[2] < 'A' || name[2] > 'Z')
        return dlsym_next();
    return dlsym_route_driver_name(handle, name, caller);
}
