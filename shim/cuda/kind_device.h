/* Device memory. The pitch that the driver chose for each width is kept, so that a pitched block
 * can come from the cache. Call without the ledger's lock. */
#pragma once

#include <stddef.h>

struct row_shape {
    int device;
    unsigned element_bytes;
    size_t width;
};

/* 0 if the driver has not been asked yet. */
size_t pitch_recall(struct row_shape shape);
void pitch_learn(struct row_shape shape, size_t pitch);
