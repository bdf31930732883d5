#include "tools/replay/late_frees.h"

#include <string.h>

static void drop(struct late_frees *late, size_t index)
{
    late->count--;
    memmove(late->items + index, late->items + index + 1,
            (late->count - index) * sizeof *late->items);
}

void late_frees_expect(struct late_frees *late, const struct trace_row *allocation, uint64_t size)
{
    if (!allocation->thread)
        return;
    if (late->count == MAX_LATE_FREES)
        drop(late, 0);
    late->items[late->count++] = (struct late_free){allocation->pointer, size, allocation->thread};
}

bool late_frees_settle(struct late_frees *late, const struct trace_row *row)
{
    for (size_t i = 0; i < late->count; i++) {
        const struct late_free *item = &late->items[i];
        if (item->pointer == row->pointer && item->size == row->size &&
            item->overtaken_by != row->thread) {
            drop(late, i);
            return true;
        }
    }
    return false;
}
