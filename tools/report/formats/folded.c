/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. */
#include <inttypes.h>

#include "tools/report/formats/encoding.h"
#include "tools/report/formats/formats.h"

static void as_it_is(char c, FILE *out)
{
    fputc(c, out);
}

static uint64_t weight_of(const struct site_figures *figures, enum folded_weight weight)
{
    switch (weight) {
    case FOLD_GROWTH:
        return figures->growth_bytes;
    case FOLD_PEAK:
        return figures->peak_bytes;
    case FOLD_CALLS:
        return figures->allocs;
    case FOLD_TIME:
        return figures->driver_alloc_ns + figures->driver_free_ns;
    default:
        return figures->leaked_bytes;
    }
}

bool write_folded_by(const struct report *report, enum folded_weight weight, FILE *out)
{
    for (size_t i = 0; i < report->site_count; i++) {
        const struct site *site = &report->sites[i];
        uint64_t value = weight_of(&site->figures, weight);
        if (value) {
            write_stack(&site->stack, as_it_is, out);
            fprintf(out, " %" PRIu64 "\n", value);
        }
    }
    return stream_is_sound(out);
}

bool write_folded(const struct report *report, FILE *out)
{
    return write_folded_by(report, FOLD_LEAKED, out);
}
