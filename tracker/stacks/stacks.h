/* Call stacks, native and Python, interned for the life of the process.
 * Thread-safe. Nothing here takes the GIL, aborts or prints. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A stack that would pass one of these limits is the "other" stack. */
enum {
    STACKS_MAX_DEPTH = 256,
    STACKS_MAX_STACKS = 1 << 18,
    STACKS_MAX_FRAMES = 1 << 19,
    STACKS_MAX_MODULES = 1 << 14,
    STACKS_MAX_RECORD_BYTES = 256 << 20, /* all stacks, frames, modules and names together */
};

struct stack {
    void *sites; /* the tracker's own: NULL at first, and never touched by this module */
    uint32_t id; /* 0, 1, 2, ... in order of interning */
    uint16_t native_count, python_count;
    bool native_truncated, python_truncated;
    _Atomic uint8_t class;  /* the caller's own, like `sites` */
    const uint32_t *frames; /* ids: the native frames innermost first, then the Python ones */
};

/* Call before and after a dlclose: addresses may come to mean other code. */
void stacks_modules_changed(void);

/* Call around a fork. A thread that is looking at the loader's list holds
 * a lock that glibc leaves locked in the child, whose next dlopen would hang. */
void stacks_before_fork(void);
void stacks_after_fork(bool in_child);

struct stack_module {
    const char *path;     /* absolute */
    const char *build_id; /* hexadecimal; empty if it has none */
    uint64_t bias;
};

struct stack_frame {
    bool python;
    /* Native: a return address less the module's bias. Module -1 is none (JIT code). */
    int32_t module;
    uint64_t offset;
    /* Python, in UTF-8. `entry`: the outermost frame run by its call of the interpreter loop. */
    const char *function, *file;
    uint32_t line;
    bool entry;
};

/* Lock-free views for the capture's writer. Items never change or move once counted, and whatever
 * an item refers to was counted before it: read the count of stacks, then frames, then modules. */
uint32_t stacks_count(void);
const struct stack *stacks_get(uint32_t id);
uint32_t stacks_frame_count(void);
const struct stack_frame *stacks_frame(uint32_t id);
uint32_t stacks_module_count(void);
const struct stack_module *stacks_module(uint32_t id);

/* The interpreter's version, such as "3.12"; NULL if no stack has met one. */
const char *stacks_python_version(void);
/* Why Python frames are missing, as a sentence for the user; NULL if nothing is wrong. */
const char *stacks_python_problem(void);
/* Whether an interpreter has begun to shut down. Cheap enough for every free. */
bool stacks_python_finalizing(void);
