/* Pools above the driver: which sites are their tensors, and which their own blocks. */
#pragma once

#include "tools/report/symbols/resolver.h"

struct pool_finder {
    struct resolver *resolver;
    struct arena *arena;
    const struct capture *capture;
    const char **seen; /* the pools that told of a tensor */
    size_t seen_count;
};

struct pool_finder pool_finder_for(const struct capture *capture, struct resolver *resolver,
                                   struct arena *arena);

/* Sets `pool`, `backs` and `unseen` in a site that has its stack. The line that made a framework's
 * pool grow is rarely the one that holds the memory, so `where` becomes the pool's name. */
void find_pool(const struct pool_finder *finder, const struct captured_site *captured,
               struct site *site);
