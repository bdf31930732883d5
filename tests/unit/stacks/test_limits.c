/* Running out of memory and of room. The tests depend on their order: each leaves more recorded. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/stacks/support.h"
#include "tracker/stacks/records.h"

static void depth_zero_gives_the_other_stack(void **state)
{
    (void)state;
    stacks_init(0);
    assert_ptr_equal(hook(), stacks_get(0));
    assert_int_equal(stacks_count(), 1);
    assert_int_equal(stacks_get(0)->id + stacks_get(0)->native_count, 0);
    assert_null(stacks_python_version());
    assert_false(stacks_python_finalizing());
    stacks_init(DEPTH);
}

enum verdict { RECOVERED, WRONG, NOTHING_FAILED };

/* At most one capture may be lost to the failure, and then only as the "other" stack. */
static enum verdict capture_with_failure(unsigned failing_allocation)
{
    enum { LEVELS = 9 };
    unsigned lost = 0;
    calls = (struct calls){.failing_allocation = failing_allocation};
    for (volatile unsigned path = 0; path < 1 << LEVELS; path++) {
        uint32_t count = stacks_count();
        if (!descend(path, LEVELS, checked_hook) && (++lost > 1 || stacks_count() != count))
            return WRONG;
    }
    return calls.allocations < failing_allocation ? NOTHING_FAILED : RECOVERED;
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    unsigned failing = 0;
    int status;
    do {
        failing++;
        pid_t child = fork();
        if (child == 0)
            _exit((int)capture_with_failure(failing));
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFEXITED(status));
    } while (WEXITSTATUS(status) == RECOVERED);
    assert_int_equal(WEXITSTATUS(status), NOTHING_FAILED);
    assert_true(failing > 10);
}

static void stacks_past_the_limit_fold_and_known_ones_need_no_lock(void **state)
{
    (void)state;
    enum { LEVELS = 19, AGAIN = 20000 };
    uint32_t first_id = stacks_count();
    for (volatile unsigned i = 0; i < STACKS_MAX_STACKS + AGAIN; i++) {
        if (i == STACKS_MAX_STACKS)
            calls = (struct calls){0};
        unsigned path = i % STACKS_MAX_STACKS;
        uint32_t expected = first_id + path < STACKS_MAX_STACKS ? first_id + path : 0;
        struct stack *stack = descend(path, LEVELS, hook);
        assert_int_equal(stack->id, expected);
        assert_ptr_equal(stack, stacks_get(expected));
    }
    assert_int_equal(stacks_count(), STACKS_MAX_STACKS);
    assert_int_equal(calls.locks, 0);
}

static void frames_past_the_limit_fold(void **state)
{
    (void)state;
    struct stack_frame frame = {.module = -1};
    while (records_frame(&frame) != NO_FRAME)
        frame.offset++;
    assert_int_equal(stacks_frame_count(), STACKS_MAX_FRAMES);
    assert_ptr_equal(hook(), stacks_get(0));
}

static void memory_is_bounded(void **state)
{
    (void)state;
    static char text[1 << 15];
    memset(text, 'x', sizeof text - 1);
    size_t bytes = 0;
    do {
        bytes += sizeof text;
        text[sprintf(text, "%zu", bytes)] = 'x';
    } while (records_text(text));
    assert_in_range(bytes, STACKS_MAX_RECORD_BYTES / 2, STACKS_MAX_RECORD_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(depth_zero_gives_the_other_stack),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(stacks_past_the_limit_fold_and_known_ones_need_no_lock),
        cmocka_unit_test(frames_past_the_limit_fold),
        cmocka_unit_test(memory_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
