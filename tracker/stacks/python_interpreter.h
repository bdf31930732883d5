/* Finds the process's CPython, whenever and however it was loaded. */
#pragma once

#include <stdatomic.h>

#include "tracker/stacks/modules.h"
#include "tracker/stacks/python_layout.h"

/* Its functions need no GIL, and may be called before it starts and after it has shut down. */
struct python_interpreter {
    intptr_t layout; /* an index into python_layouts; ABSENT if its frames cannot be read */
    const char *(*this_thread)(void);
    int (*is_finalizing)(void); /* may be NULL if there is no layout */
    const void *code_type;
};

extern const struct python_interpreter *_Atomic python_interpreter_found;
extern _Atomic uint64_t python_interpreter_checked_at;

void python_interpreter_note_start(void);
void python_interpreter_search(void);

/* NULL if there is none. Call with no lock held. */
static inline const struct python_interpreter *python_interpreter(void)
{
    if (atomic_load_explicit(&python_interpreter_checked_at, memory_order_acquire) !=
        modules_changes())
        python_interpreter_search();
    return atomic_load_explicit(&python_interpreter_found, memory_order_acquire);
}
