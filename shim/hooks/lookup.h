/* The routes by which a program finds the driver's functions at run time. */
#pragma once

#include "shim/system/dlsym.h"

/* Where a call of dlsym goes, for a name that may be a hook's. */
dlsym_function *dlsym_route_driver_name(void *handle, const char *name, const void *caller);
