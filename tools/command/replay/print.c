/* A replay's figures for people and for scripts. */
#include "tools/command/replay/print.h"

#include <inttypes.h>
#include <stdio.h>

#include "tools/report/report.h"

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static void print_note(uint64_t count, const char *what)
{
    if (count)
        printf("%s: %s\n", what, human_count(count).text);
}

void replay_print_text(const struct replay_result *result, unsigned passes, bool timed)
{
    printf("pass  allocations         hits  hit rate  driver calls  with no cache\n");
    struct replay_pass sum = {0};
    for (unsigned i = 0; i < passes; i++) {
        const struct replay_pass *pass = &result->passes[i];
        printf("%4u  %11s  %11s  %8s  %12s  %13s\n", i + 1, human_count(pass->allocs).text,
               human_count(pass->hits).text, human_share(pass->hits, pass->allocs).text,
               human_count(pass->driver_allocs + pass->driver_frees).text,
               human_count(pass->allocs + pass->frees).text);
        sum.evicted += pass->evicted;
        sum.decayed += pass->decayed;
        sum.flushed += pass->flushed;
        sum.out_of_memory += pass->out_of_memory;
    }
    printf("\npeak live      %10s\n", human_bytes(result->peak_live_bytes).text);
    printf("peak reserved  %10s, %.2fx the %s with no cache\n\n",
           human_bytes(result->peak_reserved_bytes).text,
           ratio(result->peak_reserved_bytes, result->peak_uncached_bytes),
           human_bytes(result->peak_uncached_bytes).text);
    printf("Idle blocks given back: %s over a cap, %s decayed, %s flushed for lack of memory.\n",
           human_count(sum.evicted).text, human_count(sum.decayed).text,
           human_count(sum.flushed).text);
    if (!timed)
        printf("The trace has no times, so nothing decays.\n");

    const struct replay_pass *first = &result->passes[0];
    print_note(sum.out_of_memory, "Allocations that ran out of memory");
    print_note(first->unpooled, "Rows left out, of kinds that are never pooled");
    print_note(first->unmatched_frees, "Frees left out, of blocks that the trace never allocated");
    print_note(first->missing_frees, "Frees added, of blocks whose address was allocated again");
}

static void print_member(const char *name, uint64_t value)
{
    printf("\"%s\": %" PRIu64 ", ", name, value);
}

void replay_print_json(const struct replay_result *result, unsigned passes, bool timed)
{
    printf("{\"format\": 1, \"timed\": %s,\n ", timed ? "true" : "false");
    print_member("peak_live_bytes", result->peak_live_bytes);
    print_member("peak_reserved_bytes", result->peak_reserved_bytes);
    print_member("peak_uncached_bytes", result->peak_uncached_bytes);
    printf("\"reserved_ratio\": %.6f,\n ",
           ratio(result->peak_reserved_bytes, result->peak_uncached_bytes));
    print_member("unpooled_rows", result->passes[0].unpooled);
    print_member("unmatched_frees", result->passes[0].unmatched_frees);
    print_member("missing_frees", result->passes[0].missing_frees);
    printf("\"passes\": [");
    for (unsigned i = 0; i < passes; i++) {
        const struct replay_pass *pass = &result->passes[i];
        printf("%s\n  {", i ? "," : "");
        print_member("allocs", pass->allocs);
        print_member("frees", pass->frees);
        print_member("hits", pass->hits);
        print_member("out_of_memory", pass->out_of_memory);
        print_member("driver_allocs", pass->driver_allocs);
        print_member("driver_frees", pass->driver_frees);
        print_member("evicted", pass->evicted);
        print_member("decayed", pass->decayed);
        print_member("flushed", pass->flushed);
        printf("\"hit_rate\": %.6f}", ratio(pass->hits, pass->allocs));
    }
    printf("]}\n");
}
