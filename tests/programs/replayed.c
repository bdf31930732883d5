/* Patterns whose traces must replay as they ran. Each frees all that it takes. */
#include "tests/programs/framework.h"
#include "tests/programs/kit.h"

#define SLOTS 2000

static void two_sizes(void)
{
    for (int i = 0; i < 50; i++) {
        cycle(20 * MiB);
        cycle(60 * MiB);
    }
}

static void rounds_of_small_blocks(void)
{
    static CUdeviceptr blocks[SLOTS];
    unsigned seed = 1;
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < SLOTS; i++)
            blocks[i] = take((size_t)512 << rand_r(&seed) % 10);
        for (int i = 0; i < SLOTS; i++)
            MUST(cuMemFree(blocks[i]));
    }
}

static void one_context_fills_the_cap(void)
{
    CUdeviceptr blocks[16];
    CUcontext second;
    for (int i = 0; i < 16; i++)
        blocks[i] = take(4 * MiB);
    for (int i = 0; i < 16; i++)
        MUST(cuMemFree(blocks[i]));
    MUST(create_context(&second, 0));
    for (int i = 0; i < 100; i++)
        cycle(16 * MiB);
}

static void framework_gives_and_takes(void)
{
    for (int i = 0; i < 20; i++)
        MUST(cuMemFree(framework_take(20 * MiB)));
}

/* Takes a seed. Two contexts, device and pinned blocks, and stream-ordered ones for a limit to
 * count. */
static void at_random(void)
{
    enum { LIVE = 120, STEPS = 4000 };
    static CUdeviceptr blocks[LIVE];
    unsigned seed = (unsigned)strtoul(scenario_arguments[0], NULL, 10);
    CUcontext contexts[2] = {ctx};
    MUST(create_context(&contexts[1], 0));
    for (int step = 0; step < STEPS + LIVE; step++) {
        int slot = step < STEPS ? rand_r(&seed) % LIVE : step - STEPS;
        size_t bytes = 1 + (size_t)rand_r(&seed) % ((size_t)4 << (10 + rand_r(&seed) % 13));
        CUdeviceptr *block = &blocks[slot];
        CUresult result = CUDA_SUCCESS;
        MUST(cuCtxSetCurrent(contexts[rand_r(&seed) % 2]));
        if (*block) {
            MUST(slot % 8 == 1 ? cuMemFreeHost((void *)*block) : cuMemFree(*block));
            *block = 0;
        } else if (step < STEPS) {
            result = slot % 8 == 1    ? cuMemHostAlloc((void **)block, bytes, (unsigned)step % 2)
                     : slot % 40 == 0 ? cuMemAllocAsync(block, bytes, NULL)
                                      : cuMemAlloc(block, bytes);
        }
        CHECK(result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY);
    }
}

const struct scenario SCENARIOS[] = {
    {"two_sizes", two_sizes},
    {"rounds_of_small_blocks", rounds_of_small_blocks},
    {"one_context_fills_the_cap", one_context_fills_the_cap},
    {"framework_gives_and_takes", framework_gives_and_takes},
    {"at_random", at_random},
    {NULL, NULL},
};
