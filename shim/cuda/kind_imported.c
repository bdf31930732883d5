/* Another process's memory, which cannot go back to the device while this one has it open. */
#include "shim/cuda/kind.h"

static void adopt(struct block *block, struct request *request)
{
    (void)request;
    block->references = 1;
}

const struct kind imported_kind = {.adopt = adopt};
