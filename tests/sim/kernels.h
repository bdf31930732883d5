/* The kernels that the simulator knows by name. */
#pragma once

#include "tests/sim/call.h"

/* Also serves as a CUkernel. Every unknown name is one kernel that does nothing. */
CUfunction kernel_named(const char *name);
bool is_kernel(CUfunction function);
