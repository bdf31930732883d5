#include "shim/cuda/kind_device.h"

#include "shim/cuda/kind.h"

#define SLOT_BITS 12

static struct slot {
    struct row_shape shape;
    size_t pitch;
} slots[1U << SLOT_BITS];

static CUresult give_back(uint64_t address)
{
    return driver()->cuMemFree_v2(address);
}

const struct kind device_kind = {.give_back = give_back, .may_fence = true};

static struct slot *slot_of(struct row_shape shape)
{
    uint64_t key = shape.width << 16 ^ (uint64_t)shape.device << 8 ^ shape.element_bytes;
    return &slots[key * 0x9E3779B97F4A7C15U >> (64 - SLOT_BITS)];
}

size_t pitch_recall(struct row_shape shape)
{
    ledger_lock();
    struct slot slot = *slot_of(shape);
    ledger_unlock();
    bool same = slot.shape.device == shape.device && slot.shape.width == shape.width &&
                slot.shape.element_bytes == shape.element_bytes;
    return same ? slot.pitch : 0;
}

void pitch_learn(struct row_shape shape, size_t pitch)
{
    ledger_lock();
    *slot_of(shape) = (struct slot){shape, pitch};
    ledger_unlock();
}
