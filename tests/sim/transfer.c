/* Checks copies and fills, decides when the host waits for them, and carries them out. */
#include "tests/sim/transfer.h"
#include "tests/sim/capture.h"

/* A pageable source of this size does not fit the driver's buffers. */
#define STAGING_BYTES (4 * MiB)

static bool is_empty(struct shape shape)
{
    return !shape.width || !shape.height || !shape.depth;
}

/* From the first byte to the last; SIZE_MAX if that overflows. */
static size_t span_of(struct surface surface, struct shape shape)
{
    size_t rows, layers, span;
    if (__builtin_mul_overflow(shape.height - 1, surface.pitch, &rows) ||
        __builtin_mul_overflow(shape.depth - 1, surface.layer_pitch, &layers) ||
        __builtin_add_overflow(rows, layers, &span) ||
        __builtin_add_overflow(span, shape.width, &span))
        return SIZE_MAX;
    return span;
}

static bool is_usable(struct surface surface, struct shape shape)
{
    if (shape.height > 1 && surface.pitch < shape.width)
        return false;
    if (surface.is_pageable)
        return surface.start && span_of(surface, shape) <= PTRDIFF_MAX;
    return memory_is_mapped(surface.start, span_of(surface, shape), NULL);
}

static CUdeviceptr row_of(struct surface surface, size_t y, size_t z)
{
    return surface.start + y * surface.pitch + z * surface.layer_pitch;
}

struct surface surface_from(struct surface surface, struct shape origin)
{
    surface.start = row_of(surface, origin.height, origin.depth) + origin.width;
    return surface;
}

static void copy_row(const struct copy *copy, size_t y, size_t z)
{
    CUdeviceptr to = row_of(copy->to, y, z), from = row_of(copy->from, y, z);
    if (copy->to.is_pageable && copy->from.is_pageable)
        memmove((void *)(uintptr_t)to, (void *)(uintptr_t)from, copy->shape.width);
    else if (copy->to.is_pageable)
        memory_read(from, (void *)(uintptr_t)to, copy->shape.width);
    else if (copy->from.is_pageable)
        memory_write(to, (void *)(uintptr_t)from, copy->shape.width);
    else
        memory_move(to, from, copy->shape.width);
}

static void copy_rows(const struct copy *copy)
{
    for (size_t z = 0; z < copy->shape.depth; z++)
        for (size_t y = 0; y < copy->shape.height; y++)
            copy_row(copy, y, z);
}

static bool is_possible(const struct copy *copy)
{
    return is_usable(copy->to, copy->shape) && is_usable(copy->from, copy->shape);
}

/* The memory may have been freed since the copy was queued. */
static CUresult run_copy(const struct work *work, struct context *context)
{
    (void)context;
    if (!is_possible(&work->copy))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    copy_rows(&work->copy);
    return CUDA_SUCCESS;
}

/* The first byte decides what kind of memory the driver takes all of it for. */
static void classify(struct surface *surface)
{
    if (block_at(surface->start) || is_device_address(surface->start))
        surface->is_pageable = false;
}

CUresult copy_work(struct copy copy, struct work *work)
{
    classify(&copy.to);
    classify(&copy.from);
    *work = (struct work){.run = is_empty(copy.shape) ? NULL : run_copy, .copy = copy};
    return !work->run || is_possible(&copy) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* A pageable source is read before the call returns. */
static void stage_source(struct work *work)
{
    struct copy *copy = &work->copy;
    size_t layer = copy->shape.width * copy->shape.height;
    work->staging = must_allocate(layer * copy->shape.depth);
    struct surface staged = {(uintptr_t)work->staging, copy->shape.width, layer, true};
    copy_rows(&(struct copy){staged, copy->from, copy->shape});
    copy->from = staged;
}

CUresult transfer_copy(struct copy copy, CUstream handle, enum timing timing)
{
    struct stream *stream;
    struct work work;
    TRY(stream_for_work(handle, &stream));
    TRY(copy_work(copy, &work));
    if (!work.run)
        return CUDA_SUCCESS;
    if (stream->capture)
        return timing == SYNCHRONOUS ? capture_forbid_stream_wait(stream)
                                     : stream_submit(stream, work);
    bool on_devices = is_device_address(copy.to.start) && is_device_address(copy.from.start);
    bool waits = work.copy.to.is_pageable || (timing == SYNCHRONOUS && !on_devices);
    waits |= work.copy.from.is_pageable && copy.shape.width >= STAGING_BYTES;
    if (!waits && work.copy.from.is_pageable)
        stage_source(&work);
    queue_push(stream, work);
    return waits ? queue_wait_for_stream(stream) : CUDA_SUCCESS;
}

static CUresult run_fill(const struct work *work, struct context *context)
{
    (void)context;
    if (!is_usable(work->fill.to, work->fill.shape))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    for (size_t y = 0; y < work->fill.shape.height; y++)
        memory_fill(row_of(work->fill.to, y, 0), work->fill.pattern, work->fill.shape.width);
    return CUDA_SUCCESS;
}

CUresult transfer_fill(struct surface to, struct shape shape, uint32_t pattern, CUstream handle)
{
    struct stream *stream;
    TRY(stream_for_work(handle, &stream));
    if (is_empty(shape))
        return CUDA_SUCCESS;
    if (!stream->capture && !is_usable(to, shape))
        return CUDA_ERROR_INVALID_VALUE;
    return stream_submit(stream, (struct work){.run = run_fill, .fill = {to, shape, pattern}});
}
