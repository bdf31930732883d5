/* Walks the native stack of the calling thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tracker/stacks/records.h"

/* A word that a walk read, `offset` bytes above the frame where it began. */
struct stack_word {
    uintptr_t value;
    uint32_t offset;
};

/* A step reads a return address, and at most an rbp and a stored CFA. */
enum { WALK_MAX_WORDS = 3 * STACKS_MAX_DEPTH + 1 };

struct walk {
    /* Set by the caller. */
    unsigned depth;
    uint32_t generation; /* of the modules */
    uintptr_t low, high; /* the thread's own stack; both 0 if unknown */

    struct frame_list frames;
    /* If `repeatable`, any walk from the same frame that finds these words gives the same frames.
     * They all lie in the thread's own stack, and where each lies follows from those before. */
    bool repeatable;
    unsigned word_count;
    struct stack_word words[WALK_MAX_WORDS];
    uint32_t ids[STACKS_MAX_DEPTH];
};

void walk_find_bounds(struct walk *walk);

/* False if a frame could not be recorded. Call with no lock held. */
bool walk_stack(struct walk *walk, uintptr_t frame);

/* Other functions' frames hold red zones and padding, which the sanitizers would object to. */
__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t
stack_word_at(uintptr_t address)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it supposes a frame at address 0 */
    return *(const uintptr_t *)address;
}
