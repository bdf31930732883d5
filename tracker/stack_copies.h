/* Copies of the interned stacks in the store, for a reader that outlives the process. The caller
 * serialises. */
#pragma once

#include "tracker/stacks/stacks.h"

/* By id. */
struct stack_lists {
    struct item_list {
        const void **items;
        uint32_t count, capacity;
    } stacks, frames, modules;
};

/* Where the copies are listed; NULL for none to be made. */
extern struct stack_lists *stack_copies;

/* Copies what has been interned since the last call. False without memory. */
bool stack_copies_update(void);

/* Lists the originals, which needs no serialising. False without memory. */
bool stack_lists_take(struct stack_lists *lists);
void stack_lists_free(struct stack_lists *lists);
