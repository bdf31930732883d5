/* soak run ALLOCATIONS THREADS: kernels write and verify patterns in blocks that threads pass
 * around. Only the frees order one owner's work before the next one's, so a block that is reused
 * early, or a registration that keeps old pages, shows as wrong words. */
#include "tests/stress/support.h"

#include <inttypes.h>
#include <stdatomic.h>

#define SLOTS 64
#define STREAMS 8
#define RANGE_BYTES (16 * KiB)
#define WARM_UP_ALLOCATIONS 2000
#define LATE_MS 0.2
#define LATE_VALUE 0xDEADDEAD

struct block {
    CUdeviceptr address;
    size_t bytes;
    bool pinned;
    uint32_t value;
    CUstream stream; /* all of its work is on this one */
};

static _Atomic(struct block *) slots[SLOTS];
static CUstream streams[STREAMS];
static CUdeviceptr wrong_on_device;
static _Atomic uint64_t wrong_on_host;
static _Atomic int64_t allocations_left;

static uint32_t random_value(void)
{
    return (uint32_t)random_below(UINT32_MAX);
}

static void write_on_host(uint32_t *words, size_t bytes, uint32_t value)
{
    for (size_t i = 0; i < bytes / 4; i++)
        words[i] = value;
}

/* The kernels have one block of threads, so large sizes are slow, and must be rare. */
static size_t random_size(bool pinned)
{
    if (!pinned && one_in(4096))
        return 4 * (1 + random_below(3 * MiB / 4));
    return 4 * (1 + random_below(one_in(64) ? 16 * KiB : KiB));
}

static void fill(struct block *block)
{
    block->value = random_value();
    block->stream = streams[random_below(STREAMS)];
    if (block->pinned) {
        void *words;
        MUST(cuMemAllocHost(&words, block->bytes));
        write_on_host(words, block->bytes, block->value);
        block->address = (uintptr_t)words;
    } else {
        block->address = take(block->bytes);
        MUST(store(block->stream, block->address, block->bytes, block->value, 0));
    }
}

/* A late block is still being read and written when its free is called. */
static void retire(const struct block *block, bool late)
{
    if (late)
        MUST(spin(block->stream, LATE_MS));
    MUST(verify(block->stream, block->address, block->bytes, block->value, wrong_on_device));
    if (late)
        MUST(store(block->stream, block->address, block->bytes, LATE_VALUE, 0));
    MUST(block->pinned ? cuMemFreeHost((void *)block->address) : cuMemFree(block->address));
}

static void replace_block(void)
{
    _Atomic(struct block *) *slot = &slots[random_below(SLOTS)];
    struct block *block = atomic_exchange(slot, NULL);
    bool late = block && one_in(256);
    if (block)
        retire(block, late);
    else
        CHECK((block = malloc(sizeof *block)));
    if (!late) { /* else the same size again, so that the pool offers the same block */
        block->pinned = one_in(16);
        block->bytes = random_size(block->pinned);
    }
    fill(block);
    block = atomic_exchange(slot, block);
    if (block)
        retire(block, false);
    free(block);
}

static void use_registered(uint32_t *range)
{
    CUstream stream = streams[random_below(STREAMS)];
    uint32_t from_host = random_value(), from_device = random_value();
    CUdeviceptr address;
    if (one_in(4))
        renew_pages(range, RANGE_BYTES);
    write_on_host(range, RANGE_BYTES, from_host);
    MUST(cuMemHostRegister(range, RANGE_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
    MUST(cuMemHostGetDevicePointer(&address, range, 0));
    MUST(verify(stream, address, RANGE_BYTES, from_host, wrong_on_device));
    MUST(store(stream, address, RANGE_BYTES, from_device, one_in(4) ? LATE_MS : 0));
    MUST(cuMemHostUnregister(range));
    for (size_t i = 0; i < RANGE_BYTES / 4; i++)
        if (range[i] != from_device)
            wrong_on_host++;
}

/* On a slow machine an idle registration decays before its thread's next turn. */
static void use_registered_twice(uint32_t *range)
{
    use_registered(range);
    use_registered(range);
}

/* Of pageable memory, and large enough to be staged. */
static void copy_both_ways(void)
{
    size_t bytes = 4 * MiB + 4 * random_below(MiB / 4);
    CUstream stream = streams[random_below(STREAMS)];
    uint32_t *host = (uint32_t *)host_pages(bytes), there = random_value(), back = random_value();
    CUdeviceptr address = take(bytes);
    write_on_host(host, bytes, there);
    MUST(cuMemcpyHtoDAsync(address, host, bytes, stream));
    MUST(verify(stream, address, bytes, there, wrong_on_device));
    MUST(store(stream, address, bytes, back, one_in(4) ? LATE_MS : 0));
    MUST(cuMemcpyDtoHAsync(host, address, bytes, stream));
    for (size_t i = 0; i < bytes / 4; i++)
        if (host[i] != back)
            wrong_on_host++;
    MUST(cuMemFree(address));
    munmap(host, bytes);
}

static void *work(void *index)
{
    uint32_t *range = (uint32_t *)host_pages(RANGE_BYTES);
    random_seed((uintptr_t)index);
    MUST(cuCtxSetCurrent(ctx));
    while (allocations_left-- > 0)
        if (one_in(512))
            use_registered_twice(range);
        else if (one_in(on_simulator() ? 512 : 4096))
            copy_both_ways();
        else
            replace_block();
    munmap(range, RANGE_BYTES);
    return NULL;
}

static void soak(uint64_t allocations)
{
    allocations_left = (int64_t)allocations;
    run_threads((unsigned)number_argument(1), work);
    for (size_t i = 0; i < SLOTS; i++) {
        struct block *block = atomic_exchange(&slots[i], NULL);
        if (block)
            retire(block, false);
        free(block);
    }
    MUST(cuCtxSynchronize());
}

static bool has_decayed(void)
{
    return stats(CUPOOL_ALL).idle_blocks == 0;
}

static size_t free_at_start;

static bool memory_is_back(void)
{
    return free_bytes() >= free_at_start;
}

static void run(void)
{
    uint32_t wrong;
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = side_stream();
    wrong_on_device = take(sizeof wrong);
    MUST(cuMemsetD32(wrong_on_device, 0, 1));
    MUST(cuCtxSynchronize());
    soak(WARM_UP_ALLOCATIONS); /* the driver keeps what it takes at a first use */
    CHECK(!cupool_trim || cupool_trim(CUPOOL_ALL) == 0);
    free_at_start = free_bytes();

    soak(number_argument(0));
    MUST(cuMemcpyDtoH(&wrong, wrong_on_device, sizeof wrong));
    printf("wrong words: %" PRIu64 "\n", wrong + wrong_on_host);
    check_invariants();
    CHECK(!cupool_get_stats || eventually(has_decayed));
    eventually(memory_is_back);
    printf("bytes not returned: %lld\n", (long long)free_at_start - (long long)free_bytes());
    MUST(cuMemFree(wrong_on_device));
}

const struct scenario SCENARIOS[] = {{"run", run}, {NULL, NULL}};
