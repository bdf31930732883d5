/* Blocks inside a pool: a stand-in for PyTorch's, and the program's own. */
#include "tests/programs/framework.h"
#include "tests/programs/kit.h"

/* It is always the temporary that makes the pool grow. */
static bool step(bool keep)
{
    CUdeviceptr temporary = tensor_new(16 * MiB); /* INNOCENT */
    if (!temporary)
        return false;
    MUST(spin(NULL, 0));
    tensor_delete(temporary, 16 * MiB);
    CUdeviceptr output = tensor_new(4 * MiB); /* KEPT */
    if (!keep)
        tensor_delete(output, 4 * MiB);
    return true;
}

static void training(void)
{
    bool keep = scenario_arguments[0];
    tensor_new(8 * MiB); /* WEIGHTS */
    take(2 * MiB);
    for (int i = 0; i < 100; i++)
        CHECK(step(keep));
    CHECK_EQUAL(profiled_bytes, (keep ? 408 : 8) * MiB);
}

/* With a LIMIT. The argument is the exit status. */
static void runs_out(void)
{
    for (int failures = 0; failures < 2;)
        failures += !step(true);
    CHECK_EQUAL(profiled_failures, 2);
    exit((int)strtol(scenario_arguments[0], NULL, 10));
}

static void half_empty(void)
{
    for (int i = 0; i < 3; i++) {
        CUdeviceptr large = tensor_new(63 * MiB);
        tensor_new(MiB); /* PINS */
        tensor_delete(large, 63 * MiB);
    }
}

static void own_pool(void)
{
    CUdeviceptr arena = take(64 * MiB);
    for (uint64_t i = 0; i < 10; i++)
        cupool_track_alloc("mine", arena + i * MiB, 1000, 0); /* TRACKED */
    cupool_track_alloc("other", arena + 32 * MiB, 24, 0);
    cupool_track_free("mine", arena);
    cupool_track_free("mine", arena);
    cupool_track_free("other", arena + MiB);
    cupool_track_alloc(NULL, arena, 8, 0);
    cupool_track_alloc("mine", arena, 0, 0);
    cupool_track_alloc("mine", arena, 8, 9999);
    CHECK(!cupool_check());
    if (cupool_snapshot("now.json") == 0)
        MUST(cuMemFree(arena));
}

const struct scenario SCENARIOS[] = {{"training", training},
                                     {"runs_out", runs_out},
                                     {"half_empty", half_empty},
                                     {"own_pool", own_pool},
                                     {NULL, NULL}};
