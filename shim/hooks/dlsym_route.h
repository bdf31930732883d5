/* Where a call of dlsym goes. */
#pragma once

typedef void *dlsym_function(void *handle, const char *name);

/* For dlsym_entry.S. */
dlsym_function *dlsym_route(void *handle, const char *name, const void *caller);

/* The next dlsym after this library's. */
dlsym_function *dlsym_next(void);

/* In lookup.c: the same for a name that may be a hook's. */
dlsym_function *dlsym_route_driver_name(const char *name, const void *caller);
