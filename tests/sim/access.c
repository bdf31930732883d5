/* Reads and writes memory as a GPU does: by device address, through the table of blocks. */
#include "tests/sim/block.h"
#include "tests/sim/pins.h"

#include <sys/param.h>

/* Data in passing. The lock guards it, and threads' stacks may be small. */
static uint32_t buffer[64 * KiB];

static bool may_touch(const struct block *block, struct context *kernel_context)
{
    if (block->kind == KIND_VIRTUAL)
        return kernel_context ? block->flags >> kernel_context->device & 1 : block->flags != 0;
    if (!kernel_context || !block->storage || !block->owner)
        return true;
    return context_reaches(context_root(kernel_context), block->owner);
}

static size_t bytes_from(const struct block *block, CUdeviceptr address)
{
    return block->range.size - (address - block->range.start);
}

bool memory_is_mapped(CUdeviceptr start, size_t size, struct context *kernel_context)
{
    const struct block *block = block_at(start);
    while (block && may_touch(block, kernel_context)) {
        size_t here = bytes_from(block, start);
        if (size <= here)
            return true;
        start += here;
        size -= here;
        const struct block *next = block_at(start);
        block = block->kind == KIND_VIRTUAL && next && next->kind == KIND_VIRTUAL ? next : NULL;
    }
    return false;
}

static char *data_at(const struct block *block, size_t offset)
{
    if (block->storage)
        return storage_bytes(block->storage) + block->offset + offset;
    return (char *)(uintptr_t)block->range.start + offset;
}

void memory_read(CUdeviceptr from, void *to, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        const struct block *block = block_at(from + done);
        size_t offset = from + done - block->range.start;
        step = MIN(size - done, block->range.size - offset);
        if (block->kind == KIND_REGISTERED)
            pin_read(block->source, offset, (char *)to + done, step);
        else
            memmove((char *)to + done, data_at(block, offset), step);
    }
}

void memory_write(CUdeviceptr to, const void *from, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        const struct block *block = block_at(to + done);
        size_t offset = to + done - block->range.start;
        step = MIN(size - done, block->range.size - offset);
        if (block->kind == KIND_REGISTERED)
            pin_write(block->source, offset, (const char *)from + done, step);
        else
            memmove(data_at(block, offset), (const char *)from + done, step);
    }
}

void memory_move(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof buffer) {
        size_t step = MIN(size - done, sizeof buffer);
        memory_read(from + done, buffer, step);
        memory_write(to + done, buffer, step);
    }
}

void memory_fill(CUdeviceptr to, uint32_t pattern, size_t size)
{
    for (size_t i = 0; i * sizeof *buffer < MIN(size, sizeof buffer); i++)
        buffer[i] = pattern;
    for (size_t done = 0, step; done < size; done += step) {
        const struct block *block = block_at(to + done);
        step = MIN(size - done, bytes_from(block, to + done));
        /* Storage that nothing has touched reads as zeros already, at no cost in RAM. */
        if (pattern == 0 && block->storage && !block->storage->bytes)
            continue;
        step = MIN(step, sizeof buffer);
        memory_write(to + done, buffer, step);
    }
}

size_t memory_count_others(CUdeviceptr from, uint32_t word, size_t size)
{
    size_t others = 0;
    for (size_t done = 0; done < size; done += sizeof buffer) {
        size_t step = MIN(size - done, sizeof buffer);
        memory_read(from + done, buffer, step);
        for (size_t i = 0; i < step / sizeof *buffer; i++)
            others += buffer[i] != word;
    }
    return others;
}
