/* Walks the interpreter's frames, reading only. That needs no GIL: a thread's frames change only
 * when it runs Python code itself, and they keep their code objects alive. */
#include "tracker/stacks/python_frames.h"

#include <stdlib.h>

#include "tracker/stacks/python_code.h"
#include "tracker/stacks/python_layouts.h"

enum { FIRST_POSITION_SLOTS = 256, MAX_POSITION_SLOTS = 1 << 16 /* 2 MiB */, CODE_UNIT = 2 };

/* An instruction that a frame was found at. */
struct known_position {
    const char *code; /* NULL in an unused slot */
    uint64_t identity;
    int32_t offset;
    uint32_t table_bytes;
    uint32_t frames[2]; /* as an inner frame and as an entry frame; NO_FRAME until needed */
};

struct python_reader {
    struct known_position *positions; /* open addressing, at most half full */
    uint32_t position_slots, position_count;
    uint32_t ids[STACKS_MAX_DEPTH];
    char scratch[PYTHON_MAX_NAME_BYTES];
};

struct position {
    const char *code;
    int32_t offset; /* in bytes of bytecode */
};

void python_reader_free(struct python_reader *reader)
{
    if (reader)
        free(reader->positions);
    free(reader);
}

FOLDED struct known_position *position_slot(const struct python_reader *reader,
                                            struct position position)
{
    uint64_t key = (uintptr_t)position.code + ((uint64_t)position.offset << 24);
    for (uint32_t at = (uint32_t)((key * 0x9e3779b97f4a7c15) >> 44);; at++) {
        struct known_position *known = &reader->positions[at & (reader->position_slots - 1)];
        if ((known->code == position.code && known->offset == position.offset) || !known->code)
            return known;
    }
}

/* Doubles the cache. At its largest it is emptied instead: most positions are of dead code by then.
 */
static bool make_room(struct python_reader *reader)
{
    struct known_position *old = reader->positions;
    uint32_t old_slots = reader->position_slots;
    if (reader->position_count < old_slots / 2)
        return true;
    if (old_slots == MAX_POSITION_SLOTS) {
        memset(old, 0, old_slots * sizeof *old);
        reader->position_count = 0;
        return true;
    }
    uint32_t slots = old_slots ? 2 * old_slots : FIRST_POSITION_SLOTS;
    struct known_position *positions = calloc(slots, sizeof *positions);
    if (!positions)
        return false;
    reader->positions = positions;
    reader->position_slots = slots;
    for (uint32_t at = 0; at < old_slots; at++)
        if (old[at].code)
            *position_slot(reader, (struct position){old[at].code, old[at].offset}) = old[at];
    free(old);
    return true;
}

static struct python_reader *new_reader(void)
{
    struct python_reader *reader = calloc(1, sizeof *reader);
    if (reader && make_room(reader))
        return reader;
    free(reader);
    return NULL;
}

__attribute__((noinline)) static uint32_t learn_position(struct python_reader *reader,
                                                         const struct python_layout *layout,
                                                         struct position position, bool entry)
{
    struct stack_frame frame = {.python = true, .module = -1, .entry = entry};
    uint32_t table_bytes;
    if (!make_room(reader) || !python_code_describe(layout, position.code, position.offset,
                                                    reader->scratch, &frame, &table_bytes))
        return NO_FRAME;
    uint64_t identity = python_code_identity(layout, position.code, table_bytes);
    struct known_position *known = position_slot(reader, position);
    reader->position_count += !known->code;
    if (!known->code || known->identity != identity)
        *known = (struct known_position){
            position.code, identity, position.offset, table_bytes, {NO_FRAME, NO_FRAME}};
    return known->frames[entry] = records_frame(&frame);
}

FOLDED uint32_t frame_id(struct python_reader *reader, const struct python_layout *layout,
                         struct position position, bool entry)
{
    const struct known_position *known = position_slot(reader, position);
    if (known->code && known->frames[entry] != NO_FRAME &&
        known->identity == python_code_identity(layout, position.code, known->table_bytes))
        return known->frames[entry];
    return learn_position(reader, layout, position, entry);
}

FOLDED const char *bytecode_of(const struct python_layout *layout, const char *frame,
                               const char *code)
{
    int32_t copy =
        layout->frame_bytecode_copy == ABSENT ? 0 : int_at(frame, layout->frame_bytecode_copy);
    if (copy == 0)
        return code + layout->code_bytecode;
    return pointer_at(pointer_at(code, layout->code_bytecode_copies),
                      layout->copies_entries + copy * (int)sizeof(void *));
}

/* False for a frame that Python hides too: one whose code is already cleared, or one that has not
 * reached its first line, as the frame that a hot constructor adds from 3.13 never does. */
FOLDED bool read_position(const struct python_layout *layout, const void *code_type,
                          const char *frame, struct position *position)
{
    const char *code = (const char *)((uintptr_t)pointer_at(frame, layout->frame_code) &
                                      ~(uintptr_t)layout->frame_code_tags);
    if (!code || pointer_at(code, layout->object_type) != code_type)
        return false;
    position->code = code;
    if (layout->code_bytecode == ABSENT) {
        position->offset =
            int_at(frame, layout->frame_instruction) * layout->frame_instruction_unit;
        return true;
    }
    position->offset = (int32_t)((uintptr_t)pointer_at(frame, layout->frame_instruction) -
                                 (uintptr_t)bytecode_of(layout, frame, code));
    return position->offset >= CODE_UNIT * int_at(code, layout->code_first_traceable) ||
           frame[layout->frame_owner] == layout->owner_generator;
}

/* Moves `frame` outwards to the next one that shows, or to NULL. True if on the way it passed the
 * start of a call of the interpreter loop. */
FOLDED bool seek_visible(const struct python_layout *layout, const void *code_type,
                         const char **frame, struct position *position)
{
    bool passed_entry = false;
    for (; *frame; *frame = pointer_at(*frame, layout->frame_previous)) {
        if (layout->owner_first_hidden != ABSENT &&
            (*frame)[layout->frame_owner] >= layout->owner_first_hidden)
            passed_entry = true;
        else if (read_position(layout, code_type, *frame, position))
            return passed_entry;
        else if (layout->frame_is_entry != ABSENT)
            passed_entry |= (*frame)[layout->frame_is_entry] != 0;
    }
    return true;
}

FOLDED bool says_it_is_entry(const struct python_layout *layout, const char *frame)
{
    if (layout->frame_is_entry != ABSENT)
        return frame[layout->frame_is_entry];
    return layout->frame_owner == ABSENT; /* before 3.11 each frame has a call to itself */
}

/* Shutting down frees the states of daemon threads without telling them, though not their frames.
 * So what was read from the state counts only if it had still not begun afterwards. */
FOLDED const char *innermost_frame(const struct python_layout *layout,
                                   const struct python_interpreter *python, const char *thread)
{
    bool direct = layout->thread_c_frame == ABSENT;
    if (python->is_finalizing())
        return NULL;
    const char *link = pointer_at(thread, direct ? layout->current_frame : layout->thread_c_frame);
    if (!link || python->is_finalizing())
        return NULL;
    return direct ? link : pointer_at(link, layout->current_frame);
}

FOLDED bool walk_frames(const struct python_layout *layout, const struct python_interpreter *python,
                        const char *thread, struct python_reader *reader, unsigned depth,
                        struct frame_list *frames)
{
    const char *frame = innermost_frame(layout, python, thread);
    const void *code_type = python->code_type;
    struct position next = {0}, last = {0};
    bool last_entry = false;
    uint32_t id = NO_FRAME;
    uint16_t count = 0;

    seek_visible(layout, code_type, &frame, &next);
    while (frame && count < depth) {
        struct position position = next;
        bool entry = says_it_is_entry(layout, frame);
        frame = pointer_at(frame, layout->frame_previous);
        entry |= seek_visible(layout, code_type, &frame, &next);

        bool recursive =
            position.code == last.code && position.offset == last.offset && entry == last_entry;
        if (!recursive)
            id = frame_id(reader, layout, position, entry);
        if (id == NO_FRAME)
            return false;
        reader->ids[count++] = id;
        last = position;
        last_entry = entry;
    }
    *frames = (struct frame_list){reader->ids, count, .truncated = frame != NULL};
    return true;
}

bool python_frames_read(const struct python_interpreter *python, struct python_reader **reader,
                        unsigned depth, struct frame_list *frames)
{
    const char *thread = python->layout == ABSENT ? NULL : python->this_thread();
    if (!thread)
        return true;
    if (!*reader && !(*reader = new_reader()))
        return false;

        /* Unrolled, so that each layout gets a walk with its offsets as constants. */
#pragma GCC unroll 16
    for (int index = 0; index < PYTHON_LAYOUT_COUNT; index++)
        if (index == python->layout &&
            !walk_frames(&python_layouts[index], python, thread, *reader, depth, frames))
            return false;
    return true;
}
