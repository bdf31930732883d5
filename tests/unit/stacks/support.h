/* Stand-ins for a hook, and counts of the calls that the fast paths must not make. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tracker/stacks/stack_walk.h"
#include "tracker/stacks/stacks.h"

#define NOINLINE __attribute__((noinline))
/* After a call, keeps it from becoming a jump, and from being merged with another. */
#define KEEP_FRAME() __asm__ volatile("" : : "i"(__COUNTER__) : "memory")

enum { DEPTH = 64 };

/* The calling thread's. */
struct calls {
    unsigned walks, libgcc_walks, locks, allocations;
    unsigned failing_allocation; /* the value of `allocations` at which one fails; 0 for none */
};
extern _Thread_local struct calls calls;

struct stack *hook(void);

/* Also compares the stack with `backtrace`, and returns NULL if they differ. */
struct stack *checked_hook(void);

/* Calls `last` through `levels` frames, each at one of two places by a bit of `path`. */
struct stack *descend(unsigned path, unsigned levels, struct stack *(*last)(void));

const struct stack_frame *frame_of(const struct stack *stack, unsigned index);
