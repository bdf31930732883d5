/* CUPOOL_FILL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Without the ledger's lock. Returns once the bytes are written. */
void fill_block(unsigned long long context_id, bool on_host, uint64_t address, uint64_t bytes);
