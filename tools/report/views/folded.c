/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. */
#include <inttypes.h>

#include "tools/report/views/encoding.h"
#include "tools/report/views/formats.h"

static void as_it_is(char c, FILE *out)
{
    fputc(c, out);
}

bool write_folded(const struct report *report, enum sort_order order, FILE *out)
{
    for (size_t i = 0; i < report->site_count; i++) {
        const struct site *site = &report->sites[i];
        uint64_t value = site_weight(site, order == SORT_WORST ? SORT_LEAKED : order);
        if (value) {
            write_stack(&site->stack, as_it_is, out);
            fprintf(out, " %" PRIu64 "\n", value);
        }
    }
    return stream_is_sound(out);
}
