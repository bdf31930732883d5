/* Pinned host memory. */
#include "shim/cuda/kind.h"

static CUresult give_back(uint64_t address)
{
    return driver()->cuMemFreeHost((void *)address);
}

const struct kind pinned_kind = {.give_back = give_back};
