/* Virtual memory management: reserved addresses, physical memory, and mappings between them.
 * None of it belongs to a context. */
#include "tests/sim/block.h"

#include <search.h>

struct reservation {
    struct range range;
    struct extent *addresses;
};

/* Lives while the program has a reference to it or a mapping of it. */
struct physical {
    struct handle handle;
    CUmemAllocationProp properties;
    int references, mappings;
    struct storage storage;
};

static void *reservations;

static struct reservation *reservation_holding(CUdeviceptr start, size_t size)
{
    struct reservation **entry = tfind(&(struct range){start, 1}, &reservations, range_compare);
    return entry && size <= (*entry)->range.size - (start - (*entry)->range.start) ? *entry : NULL;
}

CUresult cuMemAddressReserve(CUdeviceptr *start, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    ENTER(NEEDS_DRIVER);
    (void)hint;
    if (!start || !size || size % GRANULE || alignment & (alignment - 1) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (alignment < GRANULE)
        alignment = GRANULE;
    size_t padded = size + (alignment - GRANULE);
    struct extent *addresses = padded < size ? NULL : addresses_take(padded);
    if (!addresses)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct reservation *reservation = must_allocate(sizeof *reservation);
    *start = round_up(addresses->start, alignment);
    *reservation = (struct reservation){{*start, size}, addresses};
    tsearch(reservation, &reservations, range_compare);
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t size)
{
    ENTER(NEEDS_DRIVER);
    struct reservation *reservation = reservation_holding(start, size);
    if (!reservation || reservation->range.size != size || block_overlapping(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    tdelete(reservation, &reservations, range_compare);
    addresses_give(reservation->addresses);
    free(reservation);
    return CUDA_SUCCESS;
}

static bool is_on_device(const CUmemAllocationProp *properties)
{
    return properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (!properties || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type == CU_MEM_LOCATION_TYPE_INVALID)
        return CUDA_ERROR_INVALID_VALUE;
    return is_on_device(properties) ? device_check(properties->location.id) : CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER(NEEDS_INIT);
    if (!granularity || option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_properties(properties));
    *granularity = GRANULE;
    return CUDA_SUCCESS;
}

static void destroy_physical(void *object)
{
    struct physical *physical = object;
    if (is_on_device(&physical->properties))
        device_refund(physical->properties.location.id, physical->storage.size);
    storage_release(&physical->storage);
    free(physical);
}

static void destroy_if_unused(struct physical *physical)
{
    if (!physical->references && !physical->mappings)
        handle_destroy(physical, HANDLE_PHYSICAL);
}

static struct physical *physical_named(CUmemGenericAllocationHandle handle)
{
    struct physical *physical = handle_find((void *)(uintptr_t)handle, HANDLE_PHYSICAL);
    return physical && physical->references ? physical : NULL;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *given, unsigned long long flags)
{
    ENTER(NEEDS_DRIVER);
    if (!handle || !size || size % GRANULE || flags || !given)
        return CUDA_ERROR_INVALID_VALUE;
    CUmemAllocationProp whole_device = *given, *properties = &whole_device;
    if ((int)given->location.type == LOCALITY_DOMAIN)
        properties->location =
            (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = given->location.id & 0xFF};
    TRY(check_properties(properties));
    if (is_on_device(properties))
        TRY(device_charge(properties->location.id, size));
    struct physical *physical =
        handle_create(HANDLE_PHYSICAL, sizeof *physical, NULL, 0, destroy_physical);
    physical->properties = *properties;
    physical->references = 1;
    physical->storage = (struct storage){.size = size, .fd = -1};
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_DRIVER);
    struct physical *physical = physical_named(handle);
    if (!physical)
        return CUDA_ERROR_INVALID_VALUE;
    physical->references--;
    destroy_if_unused(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    ENTER(NEEDS_DRIVER);
    const struct block *block = block_at((uintptr_t)address);
    if (!handle || !block || block->kind != KIND_VIRTUAL)
        return CUDA_ERROR_INVALID_VALUE;
    struct physical *physical = block->source;
    physical->references++;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    ENTER(NEEDS_DRIVER);
    const struct physical *physical = physical_named(handle);
    if (!properties || !physical)
        return CUDA_ERROR_INVALID_VALUE;
    *properties = physical->properties;
    return CUDA_SUCCESS;
}

static void release_mapping(struct block *block)
{
    struct physical *physical = block->source;
    physical->mappings--;
    destroy_if_unused(physical);
}

CUresult cuMemMap(CUdeviceptr start, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER(NEEDS_DRIVER);
    struct physical *physical = physical_named(handle);
    if (!physical || !size || (start | size) % GRANULE || flags || size > physical->storage.size ||
        !reservation_holding(start, size) || block_overlapping(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    if (offset)
        return CUDA_ERROR_NOT_SUPPORTED;
    physical->mappings++;
    block_add((struct block){.range = {start, size},
                             .kind = KIND_VIRTUAL,
                             .device = physical->properties.location.id,
                             .storage = &physical->storage,
                             .source = physical,
                             .release = release_mapping});
    return CUDA_SUCCESS;
}

static bool is_whole_mappings(CUdeviceptr start, size_t size)
{
    size_t covered = 0;
    while (covered < size) {
        const struct block *block = block_to_free(start + covered);
        if (!block || block->kind != KIND_VIRTUAL)
            return false;
        covered += block->range.size;
    }
    return size && covered == size;
}

CUresult cuMemUnmap(CUdeviceptr start, size_t size)
{
    ENTER(NEEDS_DRIVER);
    if (!is_whole_mappings(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (struct block *block; (block = block_overlapping(start, size));)
        block_free(block);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t size, const CUmemAccessDesc *grants, size_t count)
{
    ENTER(NEEDS_DRIVER);
    unsigned named = 0, allowed = 0;
    if (!grants || !count || !is_whole_mappings(start, size))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        TRY(device_check(grants[i].location.id));
        named |= 1U << grants[i].location.id;
        if (grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE)
            allowed |= 1U << grants[i].location.id;
    }
    for (CUdeviceptr at = start; at < start + size;) {
        struct block *block = block_at(at);
        block->flags = (block->flags & ~named) | allowed;
        at += block->range.size;
    }
    return CUDA_SUCCESS;
}
