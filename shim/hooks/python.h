/* What the modules in tools/python call, through ctypes. They are installed with the library, so
 * this is no interface for programs. */
#pragma once

#include "shim/system/python.h"

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

/* With the GIL: a function for that method of CuPy's MemoryHook. False, as a Python object,
 * if tensors are not tracked. */
python_object *cupool_python_cupy_hook(const char *name);

struct live_block {
    uint64_t address, bytes, site, is_tensor;
};

/* Returns the number of live blocks and tensors, and lists as many as there is room for. */
size_t cupool_python_live_blocks(struct live_block *blocks, size_t room);
void cupool_python_findings(const char *findings);
void cupool_python_stop(void);

#pragma GCC visibility pop
