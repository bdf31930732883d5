/* The little of io_uring that pinning pages takes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns the range's slot, or -1 if the kernel refuses. */
int ring_pin(void *start, size_t size);
void ring_unpin(int slot);
/* Like write(2) or read(2), on the pages that were at `address` when the slot was filled. */
long ring_transfer(int slot, void *address, size_t size, int fd, bool to_file);
