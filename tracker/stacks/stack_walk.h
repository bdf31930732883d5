/* Takes the calling thread's stack, native and Python. */
#pragma once

#include "tracker/stacks/stacks.h"

/* Sets the frames kept, native and Python each (0 to 256). Call before the first walk. */
void stacks_init(unsigned depth);

/* Where a stack begins: the state of a hook's caller. */
struct stack_origin {
    const void *frame; /* the hook's frame: the caller's frame pointer, then its return address */
    /* The address of a local, never read. It forbids a tail call, which would pop that frame. */
    const void *anchor;
};

/* To be expanded in the hook itself, whose caller becomes the innermost frame. */
#define STACK_ORIGIN() ((struct stack_origin){__builtin_frame_address(0), &(char){0}})

/* The calling thread's stack. Never NULL: past the limits, or without memory, it is the "other"
 * stack, which has id 0 and no frames. May change errno. Call with no lock held. */
struct stack *stack_walk(struct stack_origin origin);

/* The same, but with no native frames if there are Python ones, which is several times faster. */
struct stack *stack_walk_python_first(struct stack_origin origin);
