/* The hooks of driver_functions.def's GATE rows. Each is exported under the driver's name, but is
 * declared under another, since cuda.h has that one with its true parameters. */
#pragma once

#include "shim/cuda/forward.h"

#define HOOK(name)
#define CALL(name)
#define GATE(name, reach)                                                                          \
    __attribute__((visibility("default"))) any_function gated_##name __asm__(#name);
#include "shim/cuda/driver_functions.def"
