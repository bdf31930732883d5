/* The interned names, frames and stacks. A known one is found with no lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tracker/stacks/stacks.h"

#define NO_FRAME UINT32_MAX

/* One half of a stack, native or Python: frame ids, innermost first. */
struct frame_list {
    const uint32_t *ids;
    uint16_t count;
    bool truncated;
};

extern struct stack records_other_stack;

/* These fail, past the limits or without memory, with NULL, NO_FRAME and NULL. */
const char *records_text(const char *text);
uint32_t records_frame(const struct stack_frame *frame); /* its names come from records_text */
struct stack *records_stack(struct frame_list native, struct frame_list python);

static inline struct frame_list native_half(const struct stack *stack)
{
    return (struct frame_list){stack->frames, stack->native_count, stack->native_truncated};
}

static inline struct frame_list python_half(const struct stack *stack)
{
    return (struct frame_list){stack->frames + stack->native_count, stack->python_count,
                               stack->python_truncated};
}

static inline bool frame_lists_equal(struct frame_list a, struct frame_list b)
{
    return a.count == b.count && a.truncated == b.truncated &&
           (a.count == 0 || memcmp(a.ids, b.ids, a.count * sizeof *a.ids) == 0);
}
