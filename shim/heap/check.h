/* A heap's invariants, for tests. */
#pragma once

#include "shim/heap/block.h"

/* NULL if the heap agrees with its caches, and with its blocks in `table`; else what is wrong. */
const char *heap_check(const struct heap *heap, const struct block *table);
