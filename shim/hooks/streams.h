#pragma once

#include "shim/cuda_api.h"

/* What a per-thread variant of a function means by its stream, in words that any variant knows. */
static inline CUstream per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}
