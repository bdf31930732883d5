/* Built twice, with the same code addresses but frames of different sizes. */
#include "tests/unit/stacks/support.h"

struct stack *plugin_call(struct stack *(*function)(void))
{
    char buffer[FRAME_BYTES];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    struct stack *stack = function();
    KEEP_FRAME();
    return stack;
}

/* Runs under the loader's lock. */
__attribute__((constructor)) static void capture_while_loading(void)
{
    hook();
    KEEP_FRAME();
}
