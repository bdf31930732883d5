/* The program and its libraries: which one holds an address, and when that may have changed.
 * The functions take the loader's lock, so call them with none of ours held. */
#pragma once

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracker/stacks/stacks.h"

extern _Atomic uint64_t modules_change_count;

/* Rises around each dlclose, and when modules_generation finds that something was loaded or
 * unloaded. Whoever keeps facts about addresses compares this first, since it is cheap. */
static inline uint64_t modules_changes(void)
{
    return atomic_load_explicit(&modules_change_count, memory_order_acquire);
}

/* The count to remember once those facts are checked. An odd one means that a dlclose is under way
 * and may unmap code at any moment: the result then equals no later count, so checks go on. */
static inline uint64_t modules_checked_at(uint64_t changes)
{
    return changes & ~(uint64_t)1;
}

/* dl_iterate_phdr, but not across a fork if that can be helped. */
int modules_visit(int (*visit)(struct dl_phdr_info *info, size_t size, void *data), void *data);

/* Asks the loader. Never 0, and higher after any load or unload. */
uint32_t modules_generation(void);

/* Sets the module and offset of a return address. False if its module cannot be recorded. */
bool modules_locate(uintptr_t return_address, struct stack_frame *frame);
