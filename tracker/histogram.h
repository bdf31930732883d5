/* Counts in power-of-two buckets. Only the span of buckets in use takes memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct histogram {
    uint64_t *counts;
    uint8_t first, length; /* counts[i] is for values up to 1 << (first + i) */
};

/* False without memory. */
bool histogram_widen(struct histogram *histogram, unsigned bucket);

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    unsigned bucket = value <= 1 ? 0 : 64U - (unsigned)__builtin_clzll(value - 1);
    if (bucket > 62) /* every bound must fit a signed JSON integer */
        bucket = 62;
    if (bucket - histogram->first < histogram->length || histogram_widen(histogram, bucket))
        histogram->counts[bucket - histogram->first]++;
}
