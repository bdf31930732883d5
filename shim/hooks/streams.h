/* The default stream has two meanings, which the variants of a function choose between. */
#pragma once

#include "shim/cuda/api.h"

/* What a per-thread variant of a function means by its stream, in words that any variant knows. */
static inline CUstream per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}
