#include "tracker/histogram.h"
#include "tracker/store.h"

#include <string.h>

__attribute__((noinline)) bool histogram_widen(struct histogram *histogram, unsigned bucket)
{
    unsigned old_first = histogram->length ? histogram->first : bucket;
    unsigned old_end = old_first + histogram->length;
    unsigned first = bucket < old_first ? bucket : old_first;
    unsigned end = bucket < old_end ? old_end : bucket + 1;
    uint64_t *counts = store_take((end - first) * sizeof *counts);
    if (!counts)
        return false;
    if (histogram->length)
        memcpy(counts + (old_first - first), histogram->counts, histogram->length * sizeof *counts);
    *histogram = (struct histogram){counts, (uint8_t)first, (uint8_t)(end - first)};
    return true;
}
