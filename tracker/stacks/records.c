/* How names, frames and stacks are laid out, compared and hashed in their tables. */
#include "tracker/stacks/records.h"

#include "tracker/stacks/hash.h"
#include "tracker/stacks/table.h"

static bool text_matches(const void *item, const void *key)
{
    return strcmp(item, key) == 0;
}

static void fill_text(void *item, uint32_t id, const void *key)
{
    (void)id;
    memcpy(item, key, strlen(key) + 1);
}

static struct table texts = {.limit = TABLE_MAX_ITEMS, .matches = text_matches, .fill = fill_text};

const char *records_text(const char *text)
{
    size_t size = strlen(text) + 1;
    return table_intern(&texts, (uint32_t)hash_bytes(0, text, size), text, size);
}

struct frame_record {
    struct stack_frame frame;
    uint32_t id;
};

static bool frame_matches(const void *item, const void *key)
{
    const struct stack_frame *a = item, *b = key;
    return a->python == b->python && a->module == b->module && a->offset == b->offset &&
           a->function == b->function && a->file == b->file && a->line == b->line &&
           a->entry == b->entry;
}

static void fill_frame(void *item, uint32_t id, const void *key)
{
    *(struct frame_record *)item = (struct frame_record){*(const struct stack_frame *)key, id};
}

static struct table frames = {
    .limit = STACKS_MAX_FRAMES, .matches = frame_matches, .fill = fill_frame};

uint32_t records_frame(const struct stack_frame *frame)
{
    uint64_t names = hash_pair((uintptr_t)frame->function, (uintptr_t)frame->file);
    uint64_t position = hash_pair(frame->offset, (uint64_t)frame->module << 32 | frame->line);
    const struct frame_record *record =
        table_intern(&frames, (uint32_t)hash_pair(names, position), frame, sizeof *record);
    return record ? record->id : NO_FRAME;
}

uint32_t stacks_frame_count(void)
{
    return table_count(&frames);
}

const struct stack_frame *stacks_frame(uint32_t id)
{
    return table_item(&frames, id);
}

struct stack_record {
    struct stack stack;
    uint32_t ids[];
};

struct stack_key {
    struct frame_list native, python;
};

static bool stack_matches(const void *item, const void *key)
{
    const struct stack_key *halves = key;
    return frame_lists_equal(native_half(item), halves->native) &&
           frame_lists_equal(python_half(item), halves->python);
}

static void fill_stack(void *item, uint32_t id, const void *key)
{
    const struct stack_key *halves = key;
    struct stack_record *record = item;
    record->stack = (struct stack){
        .id = id + 1, /* the "other" stack is in no table */
        .native_count = halves->native.count,
        .python_count = halves->python.count,
        .native_truncated = halves->native.truncated,
        .python_truncated = halves->python.truncated,
        .frames = record->ids,
    };
    uint32_t *next = record->ids;
    for (unsigned i = 0; i < halves->native.count; i++)
        *next++ = halves->native.ids[i];
    for (unsigned i = 0; i < halves->python.count; i++)
        *next++ = halves->python.ids[i];
}

static struct table stacks = {
    .limit = STACKS_MAX_STACKS - 1, .matches = stack_matches, .fill = fill_stack};

struct stack records_other_stack = {.frames = (const uint32_t[1]){0}};

struct stack *records_stack(struct frame_list native, struct frame_list python)
{
    size_t native_bytes = native.count * sizeof *native.ids;
    size_t python_bytes = python.count * sizeof *python.ids;
    uint64_t hash =
        hash_pair(hash_bytes(0, native.ids, native_bytes), hash_bytes(0, python.ids, python_bytes));
    return table_intern(&stacks, (uint32_t)hash, &(struct stack_key){native, python},
                        sizeof(struct stack_record) + native_bytes + python_bytes);
}

uint32_t stacks_count(void)
{
    return table_count(&stacks) + 1;
}

const struct stack *stacks_get(uint32_t id)
{
    return id == 0 ? &records_other_stack : table_item(&stacks, id - 1);
}
