/* Telling the allocations of a framework's own pool from the rest, by the libraries on the stack.
 */
#pragma once

#include "tracker/stacks/stacks.h"

#include <stdatomic.h>

enum framework {
    FRAMEWORK_UNKNOWN_YET,
    NO_FRAMEWORK,
    PYTORCH_POOL,
    CUPY_POOL,
    JAX,
    OTHER_FRAMEWORK
};

enum framework stack_classify(struct stack *stack);

static inline enum framework stack_framework(struct stack *stack)
{
    enum framework known = atomic_load_explicit(&stack->class, memory_order_relaxed);
    return known ? known : stack_classify(stack);
}

/* Reads which pools the environment switches off. */
void frameworks_start(void);
/* Their names, ending with NULL. */
const char *const *frameworks_with_pool_off(void);
