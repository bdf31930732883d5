/* The memory of the tracker's records, which are never freed. It can be a mapping that another
 * process holds too, so that the records outlive this one. The caller serialises. */
#pragma once

#include <stddef.h>

/* Zeroed; NULL without memory. */
void *store_take(size_t size);

/* From now on, takes from that range alone. */
void store_use(void *start, size_t size);
