#include "tracker/stack_copies.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tracker/store.h"

struct stack_lists *stack_copies;

static void *copy_of(const void *original, size_t size)
{
    void *copy = store_take(size);
    return copy && size ? memcpy(copy, original, size) : copy;
}

static bool copy_text(const char **text)
{
    return !*text || (*text = copy_of(*text, strlen(*text) + 1));
}

static const void *copy_module(uint32_t id)
{
    struct stack_module *module = copy_of(stacks_module(id), sizeof *module);
    return module && copy_text(&module->path) && copy_text(&module->build_id) ? module : NULL;
}

static const void *copy_frame(uint32_t id)
{
    struct stack_frame *frame = copy_of(stacks_frame(id), sizeof *frame);
    return frame && copy_text(&frame->function) && copy_text(&frame->file) ? frame : NULL;
}

static const void *copy_stack(uint32_t id)
{
    const struct stack *original = stacks_get(id);
    size_t count = (size_t)original->native_count + original->python_count;
    struct stack stack = {.id = id,
                          .native_count = original->native_count,
                          .python_count = original->python_count,
                          .native_truncated = original->native_truncated,
                          .python_truncated = original->python_truncated,
                          .frames = copy_of(original->frames, count * sizeof *original->frames)};
    return stack.frames ? copy_of(&stack, sizeof stack) : NULL;
}

static bool extend(struct item_list *list, uint32_t count, const void *(*copy)(uint32_t id))
{
    if (count > list->capacity) {
        const void **items = store_take(2 * sizeof *items * count);
        if (!items)
            return false;
        for (uint32_t id = 0; id < list->count; id++)
            items[id] = list->items[id];
        atomic_signal_fence(memory_order_release);
        list->items = items;
        list->capacity = 2 * count;
    }
    while (list->count < count && (list->items[list->count] = copy(list->count))) {
        atomic_signal_fence(memory_order_release);
        list->count++;
    }
    return list->count == count;
}

bool stack_copies_update(void)
{
    if (!stack_copies)
        return true;
    uint32_t stacks = stacks_count(), frames = stacks_frame_count();
    return extend(&stack_copies->modules, stacks_module_count(), copy_module) &&
           extend(&stack_copies->frames, frames, copy_frame) &&
           extend(&stack_copies->stacks, stacks, copy_stack);
}

static bool make_room(struct item_list *list, uint32_t count)
{
    list->items = calloc((size_t)count + 1, sizeof *list->items);
    list->count = list->items ? count : 0;
    return list->items;
}

bool stack_lists_take(struct stack_lists *lists)
{
    if (!make_room(&lists->stacks, stacks_count()) ||
        !make_room(&lists->frames, stacks_frame_count()) ||
        !make_room(&lists->modules, stacks_module_count()))
        return false;
    for (uint32_t id = 0; id < lists->stacks.count; id++)
        lists->stacks.items[id] = stacks_get(id);
    for (uint32_t id = 0; id < lists->frames.count; id++)
        lists->frames.items[id] = stacks_frame(id);
    for (uint32_t id = 0; id < lists->modules.count; id++)
        lists->modules.items[id] = stacks_module(id);
    return true;
}

void stack_lists_free(struct stack_lists *lists)
{
    free(lists->stacks.items);
    free(lists->frames.items);
    free(lists->modules.items);
}
