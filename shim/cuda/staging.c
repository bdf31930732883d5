#include "shim/cuda/staging.h"

#include <sched.h>

#include "shim/cuda/eviction.h"
#include "shim/cuda/ring.h"
#include "shim/system/process.h"

#define AUTO_THREADS 8
#define FEWEST_CPUS 4
/* An asynchronous copy to the device waits for its stream if it exceeds the driver's own buffers.
 * Those hold under 4 MiB, and this leaves a margin. */
#define ALWAYS_WAITS ((size_t)16 << 20)
/* An idle stream takes a moment to pass an event. */
#define IDLE_WAIT (100 * MICROSECOND)
#define SMALLEST_PIECE ((size_t)128 << 10)
#define LARGEST_BATCH 4

static unsigned thread_count(void)
{
    if (settings.options.copy_threads != OPTION_AUTO_THREADS)
        return (unsigned)settings.options.copy_threads;
    unsigned cpus = process_cpus();
    return cpus < FEWEST_CPUS ? 0 : cpus / 2 < AUTO_THREADS ? cpus / 2 : AUTO_THREADS;
}

struct facts {
    unsigned type, managed; /* a type of 0 is pageable */
    int device;
    CUcontext context;
    CUdeviceptr base;
    size_t size;
};

static bool ask_about(uint64_t address, struct facts *facts)
{
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&facts->type,    &facts->managed, &facts->device,
                       &facts->context, &facts->base,    &facts->size};
    *facts = (struct facts){0};
    return driver()->cuPointerGetAttributes(sizeof answers / sizeof *answers, attributes, answers,
                                            address) == CUDA_SUCCESS;
}

/* Whether one side is pageable, and the other lies whole in the current device's memory. It
 * settles the direction. */
static bool is_ordinary(struct copy *copy)
{
    struct facts to, from, last;
    CUcontext current, of_stream;
    if (!ask_about(copy->to, &to) || !ask_about(copy->from, &from) || !to.type == !from.type ||
        copy->direction == (to.type ? FROM_DEVICE : TO_DEVICE))
        return false;
    copy->direction = to.type ? TO_DEVICE : FROM_DEVICE;
    const struct facts *device = to.type ? &to : &from;
    uint64_t start = to.type ? copy->to : copy->from;
    return device->type == CU_MEMORYTYPE_DEVICE && !device->managed &&
           copy->bytes <= device->size - (start - device->base) &&
           ask_about(start + copy->bytes - 1, &last) && last.type == CU_MEMORYTYPE_DEVICE &&
           device->device == driver_current_device() &&
           driver()->cuCtxGetCurrent(&current) == CUDA_SUCCESS &&
           (!device->context || device->context == current) &&
           driver()->cuStreamGetCtx(copy->stream, &of_stream) == CUDA_SUCCESS &&
           of_stream == current;
}

/* With no hold, since the stream may be waiting for any other thread. */
static bool wait_as_the_driver_would(const struct copy *copy)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    ledger_lock();
    bool paused = contexts_are_paused();
    ledger_unlock();
    if (paused || driver()->cuThreadExchangeStreamCaptureMode(&mode) != CUDA_SUCCESS)
        return false;
    bool waits =
        !copy->asynchronous || copy->direction == FROM_DEVICE || copy->bytes >= ALWAYS_WAITS;
    CUresult result =
        waits ? driver()->cuStreamSynchronize(copy->stream) : driver()->cuStreamQuery(copy->stream);
    driver()->cuThreadExchangeStreamCaptureMode(&mode);
    return result == CUDA_SUCCESS;
}

/* The default stream can make another wait, which only shows once something is queued. */
static bool is_idle(CUstream stream, CUevent event)
{
    CUresult result = driver()->cuEventRecord(event, stream);
    uint64_t deadline = clock_monotonic() + IDLE_WAIT;
    if (result == CUDA_SUCCESS)
        do
            result = driver()->cuEventQuery(event);
        while (result == CUDA_ERROR_NOT_READY && clock_monotonic() < deadline);
    return result == CUDA_SUCCESS;
}

/* The GPU's side of a copy. Pieces are queued in batches, each with an event at its first slot. */
struct transfer {
    const struct copy *copy;
    const struct ring *ring;
    size_t piece_bytes, pieces, queued, arrived;
    uint8_t batch_sizes[RING_SLOTS];
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool queue_up_to(struct transfer *t, size_t end)
{
    const struct copy *copy = t->copy;
    CUresult result = CUDA_SUCCESS;
    while (t->queued < end && result == CUDA_SUCCESS) {
        size_t slot = t->queued % RING_SLOTS, offset = t->queued * t->piece_bytes;
        size_t count = smaller(smaller(end - t->queued, RING_SLOTS - slot), LARGEST_BATCH);
        size_t bytes = smaller(count * t->piece_bytes, copy->bytes - offset);
        char *staged = t->ring->memory + slot * t->piece_bytes;
        result =
            copy->direction == TO_DEVICE
                ? driver()->cuMemcpyHtoDAsync_v2(copy->to + offset, staged, bytes, copy->stream)
                : driver()->cuMemcpyDtoHAsync_v2(staged, copy->from + offset, bytes, copy->stream);
        if (result == CUDA_SUCCESS)
            result = driver()->cuEventRecord(t->ring->events[slot], copy->stream);
        t->batch_sizes[slot] = (uint8_t)count;
        t->queued += count;
    }
    return result == CUDA_SUCCESS;
}

static bool note_arrivals(struct transfer *t)
{
    CUresult result = CUDA_SUCCESS;
    while (t->arrived < t->queued &&
           (result = driver()->cuEventQuery(t->ring->events[t->arrived % RING_SLOTS])) ==
               CUDA_SUCCESS)
        t->arrived += t->batch_sizes[t->arrived % RING_SLOTS];
    return result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY;
}

/* The side that fills the ring may run a whole ring ahead of the side that drains it. */
static bool run(struct transfer *t)
{
    size_t host_lead = t->copy->direction == TO_DEVICE ? RING_SLOTS : 0;
    for (;;) {
        if (!note_arrivals(t))
            return false;
        size_t soon = smaller(t->arrived + RING_SLOTS, t->pieces), prepared = copiers_prepare(soon);
        copiers_allow(smaller(t->arrived + host_lead, prepared));
        size_t copied = copiers_progress();
        /* The GPU reads at full speed only in whole batches. */
        size_t end = host_lead ? copied : copied / LARGEST_BATCH * LARGEST_BATCH + RING_SLOTS;
        if (copiers_have_failed() || !queue_up_to(t, smaller(end, t->pieces)))
            return false;
        if (copied == t->pieces && t->arrived == t->pieces)
            return true;
        if (prepared >= soon && !copiers_help())
            sched_yield();
    }
}

static bool stage(const struct copy *copy, const struct ring *ring, unsigned threads)
{
    bool to_device = copy->direction == TO_DEVICE;
    struct transfer t = {.copy = copy, .ring = ring, .piece_bytes = RING_BYTES / RING_SLOTS};
    while (t.piece_bytes > SMALLEST_PIECE && copy->bytes / t.piece_bytes < (size_t)RING_SLOTS
                                                                               << to_device)
        t.piece_bytes /= 2;
    t.pieces = (copy->bytes + t.piece_bytes - 1) / t.piece_bytes;
    copiers_begin(&(struct ring_copy){(char *)(to_device ? copy->from : copy->to), ring->memory,
                                      copy->bytes, t.piece_bytes, to_device, ring->can_populate},
                  threads, settings.options.decay_ns);
    bool whole = run(&t);
    copiers_end();
    if (!whole && t.queued)
        driver()->cuStreamSynchronize(copy->stream); /* the ring is still in use */
    return whole;
}

bool staging_try(const struct call *call, struct copy *copy)
{
    struct visit visit;
    if (!call_has_blocks(call) || !settings.caching || !settings.options.copy_threads ||
        !is_ordinary(copy) || !wait_as_the_driver_would(copy))
        return false;
    copy->began = now_if_tracking();
    unsigned threads = thread_count();
    struct context *context = threads ? context_hold_current(true) : NULL;
    if (!context)
        return false;
    if (context_visit(context, &visit)) {
        const struct ring *ring = ring_take(context, copy->bytes);
        copy->staged = ring && is_idle(copy->stream, *ring->events) && stage(copy, ring, threads);
        if (ring)
            ring_put_back(eviction_clock());
        context_leave(&visit);
    }
    context_let_go(context);
    return copy->staged;
}

CUresult staging_note(const struct call *call, const struct copy *copy, CUresult result)
{
    if (!copy->began || result != CUDA_SUCCESS)
        return result;
    uint64_t now = clock_now();
    struct tracker_call timed = {.stack = call_stack(call),
                                 .bytes = copy->bytes,
                                 .driver_ns = now > copy->began ? now - copy->began : 0};
    ledger_lock();
    tracker_copied(&timed, copy->staged);
    ledger_unlock();
    return result;
}
