/* Stacks of every ordinary shape, against `backtrace`. Built with several sets of flags. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>

#include "tests/unit/stacks/support.h"

#ifdef __x86_64__
enum { HAS_RULES = true };
#else
enum { HAS_RULES = false };
#endif

/* Not constants, so that no loop is unrolled into several callsites. */
static volatile unsigned rounds = 3, no_bytes = 0;

static void use(void *memory)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

static void assert_repeats_from_memo(struct stack *(*shape)(void))
{
    struct stack *stacks[3] = {0};
    unsigned walks[3] = {0};
    calls = (struct calls){0};
    for (volatile unsigned i = 0; i < rounds; i++) {
        stacks[i] = shape();
        walks[i] = calls.walks;
    }
    assert_non_null(stacks[0]);
    assert_ptr_equal(stacks[1], stacks[0]);
    assert_ptr_equal(stacks[2], stacks[0]);
    if (HAS_RULES) {
        assert_int_equal(walks[2], walks[1]);
        assert_int_equal(calls.libgcc_walks, 0);
    }
}

NOINLINE static struct stack *with_large_frame(void)
{
    char buffer[200000];
    use(buffer);
    struct stack *stack = checked_hook();
    use(buffer);
    return stack;
}

NOINLINE static struct stack *with_aligned_local(void)
{
    _Alignas(256) char buffer[256];
    use(buffer);
    struct stack *stack = checked_hook();
    use(buffer);
    return stack;
}

/* GCC keeps such a frame's CFA in memory. */
NOINLINE static struct stack *with_aligned_local_and_alloca(void)
{
    _Alignas(64) char buffer[64];
    use(buffer);
    use(alloca(no_bytes + 100));
    struct stack *stack = with_aligned_local();
    use(buffer);
    return stack;
}

static struct stack *sorted_from;

static int compare_and_capture(const void *a, const void *b)
{
    sorted_from = checked_hook();
    return *(const int *)a - *(const int *)b;
}

NOINLINE static struct stack *through_libc(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare_and_capture);
    return sorted_from;
}

static void frames_of_each_shape_match_and_repeat(void **state)
{
    (void)state;
    assert_repeats_from_memo(checked_hook);
    assert_repeats_from_memo(with_large_frame);
    assert_repeats_from_memo(with_aligned_local);
    assert_repeats_from_memo(with_aligned_local_and_alloca);
    assert_repeats_from_memo(through_libc);
}

static void recursion_is_cut_at_the_depth(void **state)
{
    (void)state;
    for (unsigned round = 0; round < rounds; round++)
        for (unsigned levels = 0; levels <= DEPTH + 5; levels++)
            assert_non_null(descend(0, levels, checked_hook));
    assert_true(descend(0, DEPTH, hook)->native_truncated);
}

static void callsites_that_share_their_inner_frames_stay_apart(void **state)
{
    (void)state;
    enum { LEVELS = 6, PATHS = 1 << LEVELS, ROUNDS = 6 };
    struct stack *seen[PATHS] = {0};
    uint32_t count = stacks_count();
    for (volatile unsigned i = 0; i < ROUNDS * PATHS; i++) {
        if (i == (ROUNDS - 1) * PATHS)
            calls = (struct calls){0};
        unsigned path = i * 37 % PATHS;
        struct stack *stack = descend(path, LEVELS, checked_hook);
        assert_non_null(stack);
        assert_true(!seen[path] || seen[path] == stack);
        seen[path] = stack;
    }
    assert_int_equal(stacks_count() - count, PATHS);
    assert_int_equal(calls.locks + calls.allocations, 0);
    assert_int_equal(calls.walks, HAS_RULES ? 0 : PATHS);
}

NOINLINE static struct stack *below_gap(size_t bytes)
{
    use(alloca(bytes));
    struct stack *stack = checked_hook();
    KEEP_FRAME();
    return stack;
}

NOINLINE static struct stack *between_gaps(size_t above, size_t below)
{
    struct stack *stack;
    use(alloca(above));
    if (above > below) {
        KEEP_FRAME();
        stack = below_gap(below);
        KEEP_FRAME();
    } else {
        stack = below_gap(below);
        KEEP_FRAME();
    }
    return stack;
}

/* The gaps add up to the same, so the hook's frame stays put, and the earlier call's return address
 * survives inside the later call's gap. Only the saved rbp tells the two apart. */
static void stale_return_addresses_under_alloca_do_not_deceive(void **state)
{
    (void)state;
    static volatile size_t gaps[] = {8192, 1024};
    for (volatile unsigned i = 0; i < 2 * rounds; i++)
        assert_non_null(between_gaps(gaps[i % 2], gaps[1 - i % 2]));
}

static void any_size_of_alloca_gives_one_stack(void **state)
{
    (void)state;
    uint32_t count = stacks_count();
    for (volatile size_t bytes = 16; bytes < 50000; bytes += 16)
        assert_non_null(below_gap(bytes));
    assert_int_equal(stacks_count() - count, 1);
}

static void the_main_stack_may_grow(void **state)
{
    (void)state;
    assert_non_null(below_gap(no_bytes + (4 << 20)));
}

static struct stack *volatile handled_from;

static void capture_in_handler(int number)
{
    (void)number;
    handled_from = checked_hook();
}

static void signal_frames_are_crossed_on_either_stack(void **state)
{
    (void)state;
    static char memory[1 << 18];
    stack_t alternate = {.ss_sp = memory, .ss_size = sizeof memory}, before;
    assert_int_equal(sigaltstack(&alternate, &before), 0);
    for (unsigned i = 0; i < 4; i++) {
        struct sigaction action = {.sa_handler = capture_in_handler,
                                   .sa_flags = i % 2 ? SA_ONSTACK : 0};
        assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
        handled_from = NULL;
        raise(SIGUSR1);
        const struct stack *stack = handled_from;
        assert_true(stack && stack->native_count > 4);
    }
    sigaltstack(&before, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_each_shape_match_and_repeat),
        cmocka_unit_test(recursion_is_cut_at_the_depth),
        cmocka_unit_test(callsites_that_share_their_inner_frames_stay_apart),
        cmocka_unit_test(stale_return_addresses_under_alloca_do_not_deceive),
        cmocka_unit_test(any_size_of_alloca_gives_one_stack),
        cmocka_unit_test(the_main_stack_may_grow),
        cmocka_unit_test(signal_frames_are_crossed_on_either_stack),
    };
    stacks_init(DEPTH);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
