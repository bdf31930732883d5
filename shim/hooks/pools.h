/* What the hooks of PyTorch's and CuPy's pools share. */
#pragma once

#include "shim/cuda/holdings.h"
#include "shim/cuda/tensors.h"

static inline void framework_allocated(const struct call *call, enum framework framework,
                                       uint64_t address, uint64_t bytes, int device)
{
    tensors_allocated(tensors_source_of(framework), stack_walk_python_first(call->origin), address,
                      bytes, device);
}

static inline void framework_freed(enum framework framework, uint64_t address)
{
    if (stacks_python_finalizing())
        holdings_note_the_end();
    tensors_freed(tensors_source_of(framework), address);
}
