/* Reads CPython's code objects: names and lines, and whether an object is still the one seen before
 * at its address. Only parts that stay fixed while the object lives are read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "tracker/stacks/hash.h"
#include "tracker/stacks/python_layout.h"
#include "tracker/stacks/stacks.h"

/* Longer function and file names are cut. */
enum { PYTHON_MAX_NAME_BYTES = 4096 };

/* For what runs on every frame: inlined, a constant layout leaves only plain loads. */
#define FOLDED __attribute__((always_inline)) static inline

static inline const char *pointer_at(const char *object, int offset)
{
    return *(const char *const *)(object + offset);
}

static inline int32_t int_at(const char *object, int offset)
{
    return *(const int32_t *)(object + offset);
}

struct text {
    const char *data;
    size_t length;  /* in characters */
    unsigned width; /* bytes in each: 1, 2 or 4 */
};

static inline size_t size_at(const char *object, int offset)
{
    return *(const size_t *)(object + offset);
}

FOLDED struct text text_of(const struct python_layout *layout, const char *string)
{
    uint32_t state = (uint32_t)int_at(string, layout->text_state);
    struct text text = {.length = size_at(string, layout->text_length),
                        .width = (state >> layout->text_kind_bit) & 7};
    if (!((state >> layout->text_compact_bit) & 1))
        text.data = pointer_at(string, layout->text_data_pointer); /* of a subclass of str */
    else if ((state >> layout->text_ascii_bit) & 1)
        text.data = string + layout->text_ascii_data;
    else
        text.data = string + layout->text_compact_data;
    if (!text.data)
        text.length = 0;
    return text;
}

FOLDED struct text line_table_of(const struct python_layout *layout, const char *code)
{
    const char *table = pointer_at(code, layout->code_line_table);
    return (struct text){table + layout->bytes_data, size_at(table, layout->object_size), 1};
}

static inline struct text text_prefix(struct text text, size_t length)
{
    return (struct text){text.data, text.length < length ? text.length : length, text.width};
}

/* Sets the function, file and line of the instruction `offset` bytes into `code`, and how much of
 * the line table that took. False if the names cannot be recorded. */
bool python_code_describe(const struct python_layout *layout, const char *code, int32_t offset,
                          char scratch[PYTHON_MAX_NAME_BYTES], struct stack_frame *frame,
                          uint32_t *table_bytes);

/* A hash of all that the description was made from. */
uint64_t python_code_hash(const struct python_layout *layout, const char *code,
                          uint32_t table_bytes);

FOLDED uint64_t hash_ending(struct text text)
{
    enum { ENDING = 32 };
    if (text.length < ENDING)
        return hash_bytes(0, text.data, text.length);
    const unsigned char *bytes = (const unsigned char *)text.data + text.length - ENDING;
    return hash_pair(hash_load(bytes), hash_load(bytes + 8) + text.length) +
           3 * hash_pair(hash_load(bytes + 16), hash_load(bytes + 24));
}

/* Tells a code object from those that had its address before. A program that compiles in a loop
 * gets the same addresses again, for the code and for its strings, so those alone do not do. */
FOLDED uint64_t python_code_identity(const struct python_layout *layout, const char *code,
                                     uint32_t table_bytes)
{
    const char *file = pointer_at(code, layout->code_file);
    uint64_t origin = (uintptr_t)file + ((uint64_t)int_at(code, layout->code_first_line) << 44);

    /* From 3.12 each interpreter numbers its code objects, until the numbers run out. */
    if (layout->code_version != ABSENT) {
        uint64_t version = (uint32_t)int_at(code, layout->code_version);
        return version ? origin + version * 0x9e3779b97f4a7c15
                       : python_code_hash(layout, code, table_bytes);
    }

    /* Generated code is often nearly alike, and is hashed whole. That is too slow for every frame
     * of a deep stack. For code from a file, the ends of its path and line table have to do. */
    struct text path = text_of(layout, file);
    if (path.width != 1 || path.length == 0 || path.data[0] != '/')
        return python_code_hash(layout, code, table_bytes);
    const char *name = pointer_at(code, layout->code_name); /* interned, and so hashed */
    struct text table = line_table_of(layout, code);
    return hash_pair(origin ^ (uintptr_t)name << 16,
                     size_at(name, layout->text_hash) + table.length) +
           5 * hash_ending(path) + hash_ending(text_prefix(table, table_bytes));
}
