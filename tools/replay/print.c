/* A replay's figures for people and for scripts. */
#include "tools/replay/print.h"

#include <stdio.h>

#include "tools/base/format.h"
#include "tools/base/json.h"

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

    print_note(sum.out_of_memory, "Allocations that ran out of memory");
    print_note(result->unpooled_rows, "Rows left out, of kinds that are never pooled");
    print_note(result->unmatched_frees, "Frees left out, of blocks that the trace never allocated");
    print_note(result->missing_frees, "Frees added, of blocks whose address was allocated again");
}

void replay_print_json(const struct replay_result *result, unsigned passes, bool timed)
{
    static const char *const pass_keys[] = {PASS_FIELDS(FIELD_KEY) NULL};
    static const char *const summary_keys[] = {SUMMARY_FIELDS(FIELD_KEY) NULL};
    json_t *list = json_array();
    for (const struct replay_pass *pass = result->passes; pass < result->passes + passes; pass++)
        list_add(list, with_fields(json_pack("{s:f}", "hit_rate", ratio(pass->hits, pass->allocs)),
                                   pass, pass_keys));
    json_t *root =
        json_pack("{s:i, s:b, s:f, s:o}", "format", 1, "timed", timed, "reserved_ratio",
                  ratio(result->peak_reserved_bytes, result->peak_uncached_bytes), "passes", list);
    write_json_value(stdout, with_fields(root, result, summary_keys));
    putchar('\n');
}
