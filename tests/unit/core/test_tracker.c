#include "tracker/json_writer.h"
#include "tracker/snapshot.h"
#include "tracker/tracker.h"

#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_bucket_holds_values_up_to_its_bound(void **state)
{
    static const uint64_t values[] = {1024, 1025, 2048, 513, 0, 1, 2};
    static const uint64_t counts[] = {2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 2, 2};
    struct histogram histogram = {0};
    (void)state;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        histogram_add(&histogram, values[i]);
    assert_true(histogram.first == 0 && histogram.length == 12);
    assert_memory_equal(histogram.counts, counts, sizeof counts);
}

static void the_timeline_keeps_a_spike_for_a_week(void **state)
{
    static struct timeline timeline;
    const uint64_t hour = 3600000000000;
    (void)state;
    timeline_record(&timeline, 5 * hour, (struct timeline_point){900, 3});
    timeline_record(&timeline, 5 * hour + 1, (struct timeline_point){10, 0});
    timeline_advance(&timeline, 168 * hour);
    assert_in_range(timeline.current, TIMELINE_STEPS / 2, TIMELINE_STEPS - 1);
    uint64_t spike = 5 * hour / timeline.step_ns;
    assert_true(timeline.steps[spike].live_bytes == 900 && timeline.steps[spike].idle_bytes == 3);
    assert_int_equal(timeline.steps[spike - 1].live_bytes, 0);
    assert_int_equal(timeline.steps[spike + 1].live_bytes, 10);
}

static void a_rise_keeps_its_shape_and_restarts_at_zero(void **state)
{
    struct rise rise = {0};
    uint64_t highs = 0;
    (void)state;
    for (uint64_t i = 0; i < 1000; i++)
        rise_after_allocation(&rise, &(struct rise_step){i, i + 1, 10 * i, i, 0});
    assert_int_equal(rise.history->shift, 9);
    for (unsigned window = 0; window < RISE_WINDOWS; window++)
        highs += rise.history->counts[window];
    assert_true(highs == 1000 && rise.history->highs[0] == 52 && rise.history->highs[19] == 1000);
    rise_after_allocation(&rise, &(struct rise_step){0, 5, 20000, 2000, 0});
    assert_true(!rise_is_notable(&rise) && rise.first_call == 20000);
}

static void no_lock(void)
{
}

static void shares_of_the_peak_match_a_full_copy(void **state)
{
    enum { SITES = 7, BLOCKS = 40 };
    static struct stack stacks[SITES];
    static struct {
        struct tracker_entry entry;
        uint64_t bytes;
    } blocks[BLOCKS];
    uint64_t live[SITES] = {0}, at_peak[SITES] = {0}, total = 0, peak = 0;
    unsigned seed = 1;
    (void)state;
    for (uint64_t step = 0; step < 5000; step++) {
        size_t i = step < SITES ? step : (size_t)rand_r(&seed) % BLOCKS;
        uint64_t old = blocks[i].bytes;
        blocks[i].bytes = old ? 0 : 1 + (uint64_t)rand_r(&seed) % 1000;
        struct tracker_call call = {
            &stacks[i % SITES], i, old + blocks[i].bytes, step, 0, 0, false};
        if (old)
            tracker_freed(&blocks[i].entry, &call);
        else
            tracker_allocated(&blocks[i].entry, &call, (struct site_key){0}, CACHE_HIT);
        live[i % SITES] += blocks[i].bytes - old;
        total += blocks[i].bytes - old;
        if (total > peak) {
            peak = total;
            memcpy(at_peak, live, sizeof live);
        }
        assert_null(tracker_check());
    }
    struct snapshot *snapshot = snapshot_take(no_lock, no_lock, 5000);
    for (size_t i = 0; i < SITES; i++)
        assert_int_equal(snapshot->sites[i]->counts.at_peak_bytes, at_peak[i]);
    snapshot_free(snapshot);
}

static void sources_are_counted_apart(void **state)
{
    static struct stack stack;
    struct tracker_entry segment, tensor;
    int pool = sources_open("pool");
    uint64_t before = sources_get(DRIVER_SOURCE)->live_bytes;
    (void)state;
    assert_true(pool > DRIVER_SOURCE && sources_open("another") > pool &&
                sources_open("pool") == pool);
    tracker_allocated(&segment, &(struct tracker_call){&stack, 64, 1000, 6000, 0, 0, false},
                      (struct site_key){0}, CACHE_HIT);
    tracker_allocated(&tensor, &(struct tracker_call){&stack, 64, 10, 6000, 0, 0, false},
                      (struct site_key){.source = (uint8_t)pool}, CACHE_BYPASSED);
    assert_ptr_not_equal(segment.site, tensor.site);
    tracker_freed(&tensor, &(struct tracker_call){NULL, 64, 10, 6001, 0, 0, false});
    assert_int_equal(sources_get(DRIVER_SOURCE)->live_bytes, before + 1000);
    assert_true(!sources_get((unsigned)pool)->live_bytes &&
                sources_get((unsigned)pool)->peak_live_bytes == 10);
    assert_null(tracker_check());
}

static unsigned unlocks;

/* Whenever the snapshot lets go of the lock, the program allocates at every one of its sites. */
static void let_the_program_run(void)
{
    static struct stack stacks[20];
    struct tracker_entry entry;
    for (size_t i = 0; i < 20; i++)
        tracker_allocated(
            &entry, &(struct tracker_call){&stacks[i], 0, 1 << unlocks % 20, 7000, 0, 0, false},
            (struct site_key){0}, CACHE_HIT);
    unlocks++;
}

static void a_snapshot_is_of_one_moment(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        let_the_program_run();
        uint64_t live = sources_get(DRIVER_SOURCE)->live_bytes, allocs = unlocks;
        struct snapshot *snapshot = snapshot_take(no_lock, let_the_program_run, 7000);
        assert_true(unlocks > allocs + snapshot->site_count);
        assert_int_equal(snapshot->sources[DRIVER_SOURCE].live_bytes, live);
        assert_int_equal(snapshot->sites[snapshot->site_count - 1]->counts.allocs, allocs);
        for (uint32_t id = 0; id < snapshot->site_count; id++)
            live -= snapshot->sites[id]->counts.live_bytes;
        assert_int_equal(live, 0);
        snapshot_free(snapshot);
    }
}

static void any_bytes_make_valid_json(void **state)
{
    static struct json_writer out;
    (void)state;
    json_text(&out, NULL, "a\"\\\n\xc3\xa9\xff\xed\xa0\x80\xe2");
    assert_string_equal(out.buffer,
                        "\"a\\u0022\\u005c\\u000a\xc3\xa9\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_holds_values_up_to_its_bound),
        cmocka_unit_test(the_timeline_keeps_a_spike_for_a_week),
        cmocka_unit_test(a_rise_keeps_its_shape_and_restarts_at_zero),
        cmocka_unit_test(shares_of_the_peak_match_a_full_copy),
        cmocka_unit_test(sources_are_counted_apart),
        cmocka_unit_test(a_snapshot_is_of_one_moment),
        cmocka_unit_test(any_bytes_make_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
