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

/* Returns the number of live blocks and tensors, and lists as many as there is room for. `region`
 * is -1, or an open region for just those made in it. */
size_t cupool_python_live_blocks(struct live_block *blocks, size_t room, int region);

/* Returns its number; -1 if too many are open, and -2 if nothing is tracked. */
int cupool_python_region_open(void);
void cupool_python_region_close(int region);

struct region_row {
    uint64_t site;
    int64_t peak_bytes; /* what it held at the region's peak, less what it held at the start */
    uint64_t kept_bytes, kept_blocks; /* made in the region, and live */
};

/* Likewise lists the sites that have any of those, as of now. SIZE_MAX without memory. */
size_t cupool_python_region_rows(struct region_row *rows, size_t room, int region);

/* Where the library's other parts are installed. The caller frees the path. */
char *cupool_python_beside_library(const char *relative);
void cupool_python_findings(const char *findings);
void cupool_python_stop(void);

#pragma GCC visibility pop
