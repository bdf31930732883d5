/* Arrays, which are only tracked. */
#pragma once

#include "shim/cuda/api.h"

/* The size of its texels: the driver does not tell how it pads them. 0 if it has no memory. */
uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels);
