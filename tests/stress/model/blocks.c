/* Steps that allocate, write, read and free every kind of memory. */
#include "tests/stress/model/model.h"

#define GRANULE (2 * MiB)
#define PATTERN_BYTES (16 * KiB)
#define LATE_MS 0.1

struct block *random_block(enum kind last)
{
    for (int tries = 0; tries < 8; tries++) {
        struct block *block = &ONE_OF(blocks);
        if (block->live && block->kind <= last)
            return block;
    }
    return NULL;
}

struct block *block_registered_at(const char *range)
{
    for (struct block *block = blocks; block < blocks + BLOCKS; block++)
        if (block->live && block->kind == REGISTERED && block->address == (uintptr_t)range)
            return block;
    return NULL;
}

/* Near a few sizes, so that the pool both hits and misses. */
static size_t random_size(enum kind kind)
{
    static const size_t small[] = {4 * KiB, 5000, 32 * KiB};
    static const size_t any[] = {4, 500, 4 * KiB, 70000, MiB - 64, MiB + 4, 2 * MiB, 3 * MiB};
    if (kind == VIRTUAL)
        return GRANULE;
    if (kind == REGISTERED || kind >= ARRAY)
        return ONE_OF(small);
    size_t size = ONE_OF(any);
    return size + 4 * random_below(32);
}

static CUresult take_pitched(struct block *block)
{
    size_t pitch = 0, height = 1 + random_below(4);
    CUresult result =
        cuMemAllocPitch_v2(&block->address, &pitch, 1 + block->bytes / height, height, 4);
    printf("pitch %zu\n", pitch);
    block->bytes = pitch * height;
    return result;
}

static CUresult take_async(struct block *block)
{
    CUstream stream = block->context->stream;
    CUmemoryPool pool;
    if (one_in(2))
        return EITHER(cuMemAllocAsync, cuMemAllocAsync_ptsz)(&block->address, block->bytes, stream);
    MUST(cuDeviceGetDefaultMemPool(&pool, block->context->device));
    return EITHER(cuMemAllocFromPoolAsync,
                  cuMemAllocFromPoolAsync_ptsz)(&block->address, block->bytes, pool, stream);
}

static CUresult take_virtual(struct block *block)
{
    CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = block->context->device};
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    CUmemAccessDesc access = {location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    MUST(cuMemCreate(&block->physical, block->bytes, &properties, 0));
    MUST(cuMemAddressReserve(&block->address, block->bytes, 0, 0, 0));
    MUST(cuMemMap(block->address, block->bytes, 0, block->physical, 0));
    MUST(cuMemRelease(block->physical));
    return cuMemSetAccess(block->address, block->bytes, &access, 1);
}

static CUresult take_array(struct block *block)
{
    CUDA_ARRAY_DESCRIPTOR flat = {block->bytes, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    CUDA_ARRAY3D_DESCRIPTOR deep = {block->bytes, 0, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0};
    if (block->kind == ARRAY)
        return one_in(2) ? cuArrayCreate_v2((CUarray *)&block->address, &flat)
                         : cuArray3DCreate_v2((CUarray *)&block->address, &deep);
    block->bytes += block->bytes / 2;
    return cuMipmappedArrayCreate((CUmipmappedArray *)&block->address, &deep, 2);
}

static CUresult take_kind(struct block *block)
{
    void **host = (void **)&block->address;
    unsigned flags = one_in(4) ? (unsigned)random_below(4) : 0;
    switch (block->kind) {
    case DEVICE:
        return cuMemAlloc_v2(&block->address, block->bytes);
    case PITCHED:
        return take_pitched(block);
    case MANAGED:
        return cuMemAllocManaged(&block->address, block->bytes, CU_MEM_ATTACH_GLOBAL);
    case PINNED:
        return one_in(2) ? cuMemAllocHost_v2(host, block->bytes)
                         : cuMemHostAlloc(host, block->bytes, flags);
    case REGISTERED:
        return EITHER(cuMemHostRegister, cuMemHostRegister_v2)(*host, block->bytes, flags);
    case ASYNC:
        return take_async(block);
    case VIRTUAL:
        return take_virtual(block);
    default:
        return take_array(block);
    }
}

static void allocate(struct block *block)
{
    enter(block->context);
    printf("kind %d, %zu bytes\n", block->kind, block->bytes);
    block->written = false;
    block->live = OBSERVE(take_kind(block));
    if (block->live) {
        tally.allocs++;
        tally.live_bytes += block->bytes;
        tally.leaked_bytes += block->bytes;
    }
    if (tally.live_bytes > tally.peak_live_bytes)
        tally.peak_live_bytes = tally.live_bytes;
}

void allocate_any(enum kind last)
{
    struct block *block = &ONE_OF(blocks);
    if (block->live)
        return;
    block->kind = one_in(3) ? DEVICE : (enum kind)random_below(last + 1);
    block->context = &ONE_OF(contexts);
    block->bytes = random_size(block->kind);
    block->address = block->kind == REGISTERED ? (uintptr_t)ONE_OF(ranges) : 0;
    allocate(block);
}

static CUresult free_in_order(const struct block *block)
{
    CUstream stream = enter(block->context)->stream;
    CUresult result = EITHER(cuMemFreeAsync, cuMemFreeAsync_ptsz)(block->address, stream);
    MUST(cuStreamSynchronize(stream));
    return result;
}

static CUresult free_virtual(struct block *block)
{
    bool outlives_mapping = one_in(2);
    MUST(cuStreamSynchronize(enter(block->context)->stream));
    if (outlives_mapping)
        MUST(cuMemRetainAllocationHandle(&block->physical, (void *)block->address));
    MUST(cuMemUnmap(block->address, block->bytes));
    if (outlives_mapping)
        MUST(cuMemRelease(block->physical));
    return cuMemAddressFree(block->address, block->bytes);
}

static CUresult free_kind(struct block *block, bool may_be_ordered)
{
    switch (block->kind) {
    case PINNED:
        return cuMemFreeHost((void *)block->address);
    case REGISTERED:
        return cuMemHostUnregister((void *)block->address);
    case ASYNC:
        return free_in_order(block);
    case VIRTUAL:
        return free_virtual(block);
    case ARRAY:
        return cuArrayDestroy((CUarray)block->address);
    case MIPMAP:
        return cuMipmappedArrayDestroy((CUmipmappedArray)block->address);
    default:
        return may_be_ordered && one_in(8) ? free_in_order(block) : cuMemFree_v2(block->address);
    }
}

/* From any context, or none. */
static bool release(struct block *block, bool may_be_ordered)
{
    MUST(cuCtxSetCurrent(one_in(8) ? NULL : ONE_OF(contexts).handle));
    printf("kind %d\n", block->kind);
    if (!OBSERVE(free_kind(block, may_be_ordered)))
        return false;
    block->live = false;
    tally.frees++;
    tally.live_bytes -= block->bytes;
    tally.leaked_bytes -= block->bytes;
    return true;
}

void free_any(enum kind last)
{
    struct block *block = random_block(last);
    if (block)
        release(block, false);
}

void blocks_die_with(const struct context *context)
{
    for (struct block *block = blocks; block < blocks + BLOCKS; block++)
        if (block->live && block->context == context && block->kind != ASYNC &&
            block->kind != VIRTUAL) {
            block->live = false;
            tally.live_bytes -= block->bytes;
        }
}

void step_allocate(void)
{
    allocate_any(MIPMAP);
}

/* Only at once is a freed address sure to be nobody's. */
void step_free(void)
{
    struct block *block = random_block(MIPMAP);
    if (!block || !release(block, true) || block->kind > REGISTERED)
        return;
    if (one_in(8))
        query_address(block->address, block->address);
    if (one_in(8) && !OBSERVE(free_kind(block, false)))
        tally.invalid_frees++;
}

static size_t pattern_bytes(const struct block *block)
{
    return block->bytes < PATTERN_BYTES ? block->bytes : PATTERN_BYTES;
}

static void write_pattern(struct block *block, CUstream stream, double delay_ms)
{
    block->value = (uint32_t)random_below(UINT32_MAX);
    block->written =
        OBSERVE(store(stream, block->address, pattern_bytes(block), block->value, delay_ms));
}

static void read_pattern(const struct block *block)
{
    enter(block->context);
    if (!block->written)
        return;
    CHECK(holds_words(block->address, pattern_bytes(block), block->value));
    if (block->kind == PINNED || block->kind == REGISTERED)
        CHECK_EQUAL(*(uint32_t *)block->address, block->value);
}

void step_write(void)
{
    struct block *block = random_block(VIRTUAL);
    if (block)
        write_pattern(block, enter(block->context)->stream, 0);
}

void step_read(void)
{
    const struct block *block = random_block(VIRTUAL);
    if (block)
        read_pattern(block);
}

/* Only the free keeps the late write from landing on the next owner's data. */
void step_recycle(void)
{
    struct block *block = random_block(REGISTERED);
    if (!block || block->kind == PITCHED)
        return;
    write_pattern(block, enter(block->context)->stream, LATE_MS);
    CHECK(release(block, false));
    if (block->kind == REGISTERED && one_in(2))
        renew_pages((void *)block->address, RANGE_BYTES);
    allocate(block);
    write_pattern(block, CU_STREAM_PER_THREAD, 0);
    read_pattern(block);
}

void step_remap(void)
{
    char *range = ONE_OF(ranges);
    if (!block_registered_at(range))
        renew_pages(range, RANGE_BYTES);
}
