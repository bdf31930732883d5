#include "tools/report/model/savings.h"

/* A process's first calls are far slower than warm ones. */
enum { MIN_SAMPLES = 3 };
/* A small block costs the driver 2 us beside a neighbour and 40 alone, and the free of a very large
 * one several times its allocation. Between them a free costs from a quarter to twice as much. */
static const uint64_t SMALL_BYTES = 1 << 20, VERY_LARGE_BYTES = 128 << 20;

struct prices {
    struct price {
        uint64_t fastest_ns, samples;
    } by_size[KIND_COUNT][64];
};

static unsigned size_class(const struct captured_site *site)
{
    uint64_t largest = site->sizes.count ? site->sizes.buckets[site->sizes.count - 1].le : 0;
    return 63 - (unsigned)__builtin_clzll(largest | 1);
}

const struct prices *prices_of(const struct capture *capture)
{
    struct prices *prices = arena_array(capture->arena, 1, sizeof *prices);
    for (const struct captured_site *site = capture->sites;
         site < capture->sites + capture->site_count; site++) {
        struct price *price = &prices->by_size[site->kind][size_class(site)];
        if (!site->fastest_alloc_ns)
            continue;
        if (!price->samples || site->fastest_alloc_ns < price->fastest_ns)
            price->fastest_ns = site->fastest_alloc_ns;
        price->samples += site->figures.driver_allocs;
    }
    return prices;
}

uint64_t time_saved(const struct prices *prices, const struct captured_site *site)
{
    const struct price *price = &prices->by_size[site->kind][size_class(site)];
    if (price->samples < MIN_SAMPLES || !site->sizes.count ||
        site->sizes.buckets->le <= SMALL_BYTES ||
        (site->kind == KIND_DEVICE && (uint64_t)1 << size_class(site) > VERY_LARGE_BYTES))
        return 0;
    return site->figures.hits * (price->fastest_ns + price->fastest_ns / 2);
}
