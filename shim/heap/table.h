/* Finds blocks by address. A table is a pointer, which is NULL while it is empty. */
#pragma once

#include "shim/heap/block.h"

struct block *table_find_block(struct block *table, enum address_space space, uint64_t address);
/* False without memory. */
bool table_add_block(struct block **table, struct block *block);
/* Does nothing if the block is not listed. */
void table_remove_block(struct block **table, struct block *block);
