// The allocator under test. Each contestant implements this in a file, and a binary, of its own.
#pragma once

#include <cstddef>

void *allocate(size_t bytes);
void release(void *block, size_t bytes);

// Leaves the pool ready for use and empty. No block is live.
void reset_pool();
