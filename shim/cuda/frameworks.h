/* Telling the allocations of a framework's own pool from the rest, by the libraries on the stack.
 */
#pragma once

#include "tracker/stacks/stacks.h"

#include <stdatomic.h>

enum { STACK_UNCLASSIFIED, STACK_PLAIN, STACK_OF_FRAMEWORK };

unsigned stack_classify(struct stack *stack);

static inline bool stack_is_of_framework(struct stack *stack)
{
    unsigned known = atomic_load_explicit(&stack->class, memory_order_relaxed);
    return (known ? known : stack_classify(stack)) == STACK_OF_FRAMEWORK;
}
