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

static inline const char *pointer_at(const char *object, int offset)
{
    return *(const char *const *)(object + offset);
}

static inline int32_t int_at(const char *object, int offset)
{
    return *(const int32_t *)(object + offset);
}

/* Sets the function, file and line of the instruction `offset` bytes into `code`, and how much of
 * the line table that took. False if the names cannot be recorded. */
bool python_code_describe(const struct python_layout *layout, const char *code, int32_t offset,
                          char scratch[PYTHON_MAX_NAME_BYTES], struct stack_frame *frame,
                          uint32_t *table_bytes);

/* A hash of all that the description was made from. */
uint64_t python_code_hash(const struct python_layout *layout, const char *code,
                          uint32_t table_bytes);

/* Differs if the description would. Addresses alone do not do: a program that compiles code in a
 * loop gets the same ones again, for the code and for its strings. */
static inline uint64_t python_code_identity(const struct python_layout *layout, const char *code,
                                            uint32_t table_bytes)
{
    /* From 3.12 each interpreter numbers its code objects, until the numbers run out. */
    uint32_t version = layout->code_version == ABSENT ? 0 : int_at(code, layout->code_version);
    if (version == 0)
        return python_code_hash(layout, code, table_bytes);
    return ((uint64_t)version << 32 | (uint32_t)int_at(code, layout->code_first_line)) ^
           (uintptr_t)pointer_at(code, layout->code_file) * 0x9e3779b97f4a7c15;
}
