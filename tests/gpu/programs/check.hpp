// Ends a test program at the first CUDA call that fails.
#pragma once

#include <cstdio>
#include <cstdlib>

// Success is 0 in the driver, the runtime and cuBLAS alike.
inline void check(int status, const char *file = __builtin_FILE(), int line = __builtin_LINE())
{
    if (status != 0) {
        std::fprintf(stderr, "%s:%d: CUDA error %d\n", file, line, status);
        std::exit(1);
    }
}
