/* model run SEED STEPS: chooses the steps, and checks the library after each. */
#include "tests/stress/model/model.h"

#include <inttypes.h>

/* Enough for any one step. */
#define ROOM (12 * MiB)

struct context contexts[CONTEXTS];
struct block blocks[BLOCKS];
char *ranges[RANGES];
struct tally tally;
bool crowded;

static const struct step {
    void (*run)(void);
    unsigned weight;
} STEPS[] = {
    {step_allocate, 100},    {step_free, 70},         {step_write, 30},
    {step_read, 30},         {step_recycle, 15},      {step_remap, 5},
    {step_query, 20},        {step_identify, 6},      {step_bad_free, 5},
    {step_bad_arguments, 5}, {step_round_trip, 40},   {step_array_round_trip, 10},
    {step_device_copy, 8},   {step_renew_context, 2}, {step_enable_peer, 1},
    {step_capture, 10},      {step_callback, 1},      {step_stream_and_event, 3},
    {step_module, 4},        {step_library, 3},       {step_graph, 4},
    {step_lookup, 1},        {step_memset, 20},       {step_driver_pool, 2},
    {step_green_context, 2}, {step_checkpoint, 1},    {step_while_a_kernel_waits, 10},
    {step_textures, 1},      {step_import, 1},
};

bool observe(const char *call, CUresult result)
{
    printf("%s: %s\n", call, err(result));
    return result == CUDA_SUCCESS;
}

static const struct step *random_step(void)
{
    for (;;) {
        const struct step *step = &ONE_OF(STEPS);
        if (random_below(100) < step->weight)
            return step;
    }
}

/* Another process takes all but ROOM of what the program is told is free, as far as it can. What is
 * left may then be all in the cache. */
static int64_t crowd_device(void)
{
    size_t total, promised;
    enter(&contexts[0]);
    MUST(cuDeviceTotalMem_v2(&total, 0));
    promised = free_bytes();
    size_t available = total - driver_used_bytes(0), wanted = promised > ROOM ? promised - ROOM : 0;
    int64_t taken = (int64_t)(wanted < available ? wanted : available);
    rival_takes(0, taken);
    return taken;
}

static void take_step(void)
{
    crowded = one_in(8);
    int64_t taken = crowded ? crowd_device() : 0;
    random_step()->run();
    rival_takes(0, -taken);
    check_invariants();
    if (cupool_get_stats)
        CHECK_EQUAL(stats(CUPOOL_ALL).live_bytes, tally.live_bytes);
}

static void run(void)
{
    int devices;
    random_seed(number_argument(0));
    MUST(cuDeviceGetCount(&devices));
    MUST(cuDevicePrimaryCtxRelease_v2(0));
    for (int i = 0; i < CONTEXTS; i++) {
        contexts[i] = (struct context){.device = i % devices, .primary = i < devices};
        context_open(&contexts[i]);
    }
    for (int i = 0; i < RANGES; i++)
        ranges[i] = host_pages(RANGE_BYTES);
    for (uint64_t step = 0; step < number_argument(1); step++) {
        printf("step %" PRIu64 "\n", step);
        take_step();
    }
    printf("{\"allocs\": %" PRIu64 ", \"frees\": %" PRIu64 ", \"invalid_frees\": %" PRIu64
           ", \"peak_live_bytes\": %" PRIu64 ", \"leaked_bytes\": %" PRIu64
           ", \"leaked_blocks\": %" PRIu64 "}\n",
           tally.allocs, tally.frees, tally.invalid_frees, tally.peak_live_bytes,
           tally.leaked_bytes, tally.allocs - tally.frees);
}

const struct scenario SCENARIOS[] = {{"run", run}, {NULL, NULL}};
