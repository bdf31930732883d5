/* The dlsym that this library's own would hide. */
#pragma once

typedef void *dlsym_function(void *handle, const char *name);

/* The next after this library's, which may be another library's hook. */
dlsym_function *dlsym_next(void);

/* glibc's. RTLD_NEXT means next after this library. */
void *real_dlsym(void *handle, const char *name);
