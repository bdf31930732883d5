#include "shim/cuda/devices.h"

#include "shim/options/settings.h"
#include "shim/system/process.h"

#include <string.h>

#define MAX_SAMPLE_TRIES 200
/* Other processes and the driver take memory too. A sample costs microseconds, which is little
 * beside the allocation of this share of a device. */
#define SAMPLE_SHARE 100

struct memory {
    struct heap heap;
    struct cache *unowned;
    atomic_bool open;
    bool limit_chosen, max_idle_chosen;
    uint64_t free_bytes, first_outside_bytes, first_named_bytes, taken_since_sample;
    struct survey survey;
    char name[64];
};

static struct memory devices[MAX_DEVICES], pinned, registered;
static struct account host;

static struct memory *memory_of(int ordinal, enum heap_role role)
{
    assert_held(LOCK_LEDGER);
    return role == HEAP_DEVICE ? &devices[ordinal] : role == HEAP_HOST ? &pinned : &registered;
}

struct heap *device_heap(int ordinal, enum heap_role role)
{
    return &memory_of(ordinal, role)->heap;
}

struct cache *device_unowned_cache(int ordinal, enum heap_role role)
{
    struct memory *memory = memory_of(ordinal, role);
    return memory->unowned ? memory->unowned : (memory->unowned = cache_open(&memory->heap, NULL));
}

const struct account *host_account(void)
{
    return &host;
}

static void open_memory(struct memory *memory, enum heap_role role, uint64_t total)
{
    struct heap_limits limits = heap_limits_from(&settings.options, role, total);
    if (memory->max_idle_chosen)
        limits.max_idle = memory->heap.limits.max_idle;
    if (memory->limit_chosen)
        limits.max_live = memory->heap.limits.max_live;
    heap_init(&memory->heap, limits, role == HEAP_DEVICE ? ledger_total() : &host);
    memory->free_bytes = total;
    memory->open = true;
}

void devices_open_host(void)
{
    uint64_t ram = process_ram_bytes();
    ledger_lock();
    host.parent = ledger_total();
    open_memory(&pinned, HEAP_HOST, ram);
    open_memory(&registered, HEAP_REGISTERED, ram);
    ledger_unlock();
}

bool devices_open(int ordinal)
{
    if (ordinal < 0 || ordinal >= MAX_DEVICES)
        return false;
    struct memory *device = &devices[ordinal];
    if (device->open)
        return true;
    size_t total;
    char name[sizeof device->name] = "";
    if (driver()->cuDeviceTotalMem_v2(&total, ordinal) != CUDA_SUCCESS)
        return false;
    driver()->cuDeviceGetName(name, sizeof name - 1, ordinal);
    ledger_lock();
    if (!device->open) {
        memcpy(device->name, name, sizeof name);
        open_memory(device, HEAP_DEVICE, total);
    }
    ledger_unlock();
    return true;
}

bool device_is_open(int ordinal)
{
    return devices[ordinal].open;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void note_free_bytes(struct memory *device, uint64_t free_bytes)
{
    struct heap *heap = &device->heap;
    uint64_t explained =
        free_bytes + heap->pooled_bytes + heap->unpooled_bytes + heap->account.pool.idle_bytes;
    heap->outside_bytes = heap->limits.total - smaller(explained, heap->limits.total);
    device->free_bytes = free_bytes;
    device->taken_since_sample = 0;
}

/* A block on its way back to the driver is neither idle nor free, so the driver is asked again, for
 * a while, until none was. */
CUresult device_memory_info(int ordinal, size_t *free_bytes, size_t *total_bytes)
{
    const struct heap *heap = &devices[ordinal].heap;
    size_t free_now, total_now;
    uint64_t limit, allowed;
    for (int tries = 1, settled = false; !settled && tries <= MAX_SAMPLE_TRIES; tries++) {
        uint64_t returns_before = ledger_returns();
        CUresult result = driver()->cuMemGetInfo_v2(&free_now, &total_now);
        if (result != CUDA_SUCCESS)
            return result;
        ledger_lock();
        settled = !ledger_evictions() && ledger_returns() == returns_before;
        if (settled)
            note_free_bytes(&devices[ordinal], free_now);
        /* Small idle blocks share the driver's chunks with live ones, and may give nothing back. */
        free_now += heap->idle_large_bytes;
        limit = heap->limits.max_live;
        allowed = limit - smaller(limit, heap->charged_bytes);
        if (!settled)
            ledger_pause();
        ledger_unlock();
    }
    if (free_bytes)
        *free_bytes = smaller(smaller(free_now, allowed), total_now);
    if (total_bytes)
        *total_bytes = smaller(total_now, limit);
    return CUDA_SUCCESS;
}

void device_sample(int ordinal)
{
    if (ordinal >= 0 && ordinal < MAX_DEVICES && devices[ordinal].open)
        device_memory_info(ordinal, NULL, NULL);
}

bool device_wants_sample(int ordinal, uint64_t bytes)
{
    struct memory *device = memory_of(ordinal, HEAP_DEVICE);
    const struct heap *heap = &device->heap;
    device->taken_since_sample += smaller(bytes, heap->limits.total);
    return heap->account.pool.idle_bytes && bytes <= heap->limits.total &&
           (heap_is_short(heap, bytes) ||
            device->taken_since_sample > heap->limits.total / SAMPLE_SHARE);
}

static uint64_t named_bytes(const struct device_figures *figures)
{
    return figures->spare_async_bytes + figures->spare_graph_bytes + figures->stack_bytes;
}

void device_reset_growth(int ordinal)
{
    devices[ordinal].first_outside_bytes = device_heap(ordinal, HEAP_DEVICE)->outside_bytes;
    devices[ordinal].first_named_bytes = named_bytes(&devices[ordinal].survey.figures);
}

void device_set_limit(int ordinal, uint64_t bytes)
{
    device_heap(ordinal, HEAP_DEVICE)->limits.max_live = bytes;
    devices[ordinal].limit_chosen = true;
}

/* A share of a device that is not open yet is not known yet. */
uint64_t device_limit(int ordinal)
{
    if (devices[ordinal].open || devices[ordinal].limit_chosen)
        return device_heap(ordinal, HEAP_DEVICE)->limits.max_live;
    return settings.options.limit.form == SIZE_BYTES ? settings.options.limit.bytes : NO_LIMIT;
}

void device_set_max_idle(int ordinal, enum heap_role role, uint64_t bytes)
{
    device_heap(ordinal, role)->limits.max_idle = bytes;
    memory_of(ordinal, role)->max_idle_chosen = true;
}

struct memory_figures device_memory(int ordinal, enum heap_role role)
{
    const struct memory *memory = memory_of(ordinal, role);
    const struct account *account = role == HEAP_DEVICE ? &memory->heap.account : &host;
    return (struct memory_figures){memory->heap.limits.total, memory->free_bytes,
                                   account->live_bytes, account->pool.idle_bytes,
                                   memory->heap.limits.max_live};
}

void device_note_survey(int ordinal, const struct survey *survey)
{
    memory_of(ordinal, HEAP_DEVICE)->survey = *survey;
}

struct survey device_last_survey(int ordinal)
{
    return memory_of(ordinal, HEAP_DEVICE)->survey;
}

static uint64_t less(uint64_t a, uint64_t b)
{
    return a - smaller(a, b);
}

/* What other processes had at first is unknown, so all that they have is taken from the growth. */
struct device device_describe(int ordinal)
{
    const struct memory *device = memory_of(ordinal, HEAP_DEVICE);
    struct device_figures figures = device->survey.figures;
    uint64_t own =
        less(device->heap.outside_bytes, named_bytes(&figures) + figures.other_process_bytes);
    figures.unexplained_bytes = less(own, figures.context_bytes);
    figures.unexplained_growth_bytes =
        less(own, less(device->first_outside_bytes, device->first_named_bytes));
    return (struct device){ordinal,
                           device->name,
                           device_memory(ordinal, HEAP_DEVICE),
                           figures,
                           device->survey.knows_other_processes,
                           device->survey.stack_limit_set_by};
}

unsigned devices_describe(struct device described[MAX_DEVICES])
{
    unsigned count = 0;
    for (int ordinal = 0; ordinal < MAX_DEVICES; ordinal++)
        if (devices[ordinal].open)
            described[count++] = device_describe(ordinal);
    return count;
}
