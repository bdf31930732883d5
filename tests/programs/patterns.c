/* patterns run SEED: a program's allocations, of a shape and size drawn from the seed. It prints
 * the shape's name. Each leak comes to at least twice MIN_GROWTH. */
#include "tests/programs/kit.h"

#define MAX_KEPT 4096

static unsigned seed;
static int steps, step, kernels;
static size_t leak_bytes;

static int between(int lowest, int highest)
{
    return lowest + rand_r(&seed) % (highest - lowest + 1);
}

/* Which of these two allocates decides the line, and the depth decides the stack. */
static CUdeviceptr other_line(size_t bytes)
{
    CUdeviceptr address;
    MUST(cuMemAlloc(&address, bytes));
    return address;
}

static CUdeviceptr line_at_depth(size_t bytes, int depth)
{
    return depth ? line_at_depth(bytes, depth - 1) : take(bytes); /* NOLINT(misc-no-recursion) */
}

static void work(void)
{
    for (int i = 0; i < kernels; i++)
        MUST(spin(NULL, 0));
}

static CUdeviceptr kept[MAX_KEPT];
static int oldest, count, stacks = 1;

/* One call, so that what is kept and what is not share their stacks. */
static void keep(size_t bytes)
{
    kept[count % MAX_KEPT] = line_at_depth(bytes, count % stacks);
    count++;
}

static void drop_newest(int blocks)
{
    for (; blocks && count > oldest; blocks--)
        MUST(cuMemFree(kept[--count % MAX_KEPT]));
}

static void drop_oldest(void)
{
    MUST(cuMemFree(kept[oldest++ % MAX_KEPT]));
}

/* Adds `leaked` after as many passing blocks, with work at each. */
static void climb(int passing, size_t passing_bytes, size_t leaked)
{
    for (int i = 0; i < passing + (leaked != 0); i++) {
        if (i == passing)
            drop_newest(passing);
        keep(i == passing ? leaked : passing_bytes);
        work();
    }
    drop_newest(leaked ? 0 : passing);
}

/* Each of these is one step of a program. The first group leaks. */

static void steady(void)
{
    keep(leak_bytes / (size_t)steps + 1);
}

static void stepped(void)
{
    static int period;
    period = period ? period : steps / between(6, 12);
    if (step % period == period - 1)
        keep(leak_bytes / (size_t)(steps / period) + 1);
}

static void late(void)
{
    static int last;
    last = last ? last : between(8, steps / 3);
    if (step >= steps - last)
        keep(leak_bytes / (size_t)last + 1);
}

/* At a random step of each of some stretches. */
static void rare(void)
{
    static int period, due;
    period = period ? period : steps / between(8, 14);
    due = step % period ? due : between(0, period - 1);
    if (step % period == due)
        keep(leak_bytes / (size_t)(steps / period) + 1);
}

static void under_noise(void)
{
    climb(between(1, 6), (size_t)between(1, 64) * MiB, leak_bytes / (size_t)steps + 1);
}

/* Each stack has its own floor, so a copy that moves from stack to stack is a blind spot. */
static void by_copying(void)
{
    stacks = 1;
    keep((size_t)(step + 1) * (leak_bytes / (size_t)steps + 1));
    work();
    if (step)
        drop_oldest();
}

static void after_weights(void)
{
    for (int i = 0; i < (step ? 1 : 50); i++)
        keep(step ? leak_bytes / (size_t)(steps - 1) + 1 : 8 * MiB);
}

static void loading(void)
{
    for (int i = step ? 0 : between(20, 300); i; i--) {
        keep((size_t)between(1, 32) * MiB);
        MUST(spin(NULL, 0));
    }
}

static void loading_and_no_more(void)
{
    loading();
    steps = 0;
}

static void warm_up(void)
{
    static int length;
    length = length ? length : between(3, steps / 4);
    if (step < length)
        keep(leak_bytes / (size_t)length);
}

static void bounded_cache(void)
{
    static int room;
    room = room ? room : between(5, steps / 2);
    if (count < room && between(0, 9))
        keep(leak_bytes / (size_t)room);
}

static void evicting_cache(void)
{
    static int room;
    room = room ? room : between(5, steps / 2);
    keep((size_t)between(1, 8) * MiB);
    if (count - oldest > room)
        drop_oldest();
}

static void rising_batches(void)
{
    climb(8, (size_t)(step + 1) * (leak_bytes / (size_t)steps / 8 + 1), 0);
}

/* As in `out = model(batch)`, where each result lives until the next is there. */
static void rising_batches_with_a_result(void)
{
    size_t bytes = (size_t)(step + 1) * (leak_bytes / (size_t)steps + 1);
    CUdeviceptr activations = other_line(4 * bytes);
    by_copying();
    MUST(cuMemFree(activations));
}

static void pile_up(void)
{
    static int period;
    period = period ? period : steps / between(3, 8);
    keep(leak_bytes / (size_t)period);
    if (step % period == period - 1)
        drop_newest(period);
}

static void trickle(void)
{
    loading();
    keep(512);
}

static void run(void)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } shapes[] = {
        {"leak: steady", steady},
        {"leak: stepped", stepped},
        {"leak: late", late},
        {"leak: rare", rare},
        {"leak: under noise", under_noise},
        {"leak: by copying", by_copying},
        {"leak: after weights", after_weights},
        {"loading", loading},
        {"loading and no more", loading_and_no_more},
        {"warm-up", warm_up},
        {"bounded cache", bounded_cache},
        {"evicting cache", evicting_cache},
        {"rising batches", rising_batches},
        {"pile-up", pile_up},
        {"trickle", trickle},
        {"rising batches with a result", rising_batches_with_a_result},
    };
    seed = (unsigned)strtoul(scenario_arguments[0], NULL, 10);
    size_t shape = seed % (sizeof shapes / sizeof *shapes);
    seed *= 2654435761U;
    steps = between(40, 400);
    kernels = between(2, 6);
    stacks = between(0, 2) ? 1 : between(2, 40);
    leak_bytes = (size_t)between(32, 64) * MiB << between(0, 4);
    puts(shapes[shape].name);
    for (; step < steps; step++) {
        shapes[shape].step();
        CUdeviceptr temporary =
            steps && between(0, 1) ? other_line((size_t)between(1, 99) * MiB) : 0;
        if (steps)
            work();
        MUST(cuMemFree(temporary));
    }
    bool works_on = between(0, 1);
    drop_newest(count);
    if (works_on)
        work();
}

const struct scenario SCENARIOS[] = {{"run", run}, {NULL, NULL}};
