/* CUPOOL_FILL. */
#pragma once

#include "shim/memory/blocks.h"

/* With the ledger's lock, which it lets go meanwhile. Returns once the bytes are written. */
void fill_block(const struct block *block);
