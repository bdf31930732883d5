/* A bounds-checked cursor over bytes. Reading past the end gives zeros and sets `failed`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline uint8_t read_byte(struct reader *reader)
{
    if (reader->left == 0) {
        reader->failed = true;
        return 0;
    }
    reader->left--;
    return *reader->next++;
}

/* Takes the next `size` bytes, as a reader of their own. */
static inline struct reader read_block(struct reader *reader, uint64_t size)
{
    if (size > reader->left) {
        reader->failed = true;
        reader->left = 0;
        return *reader;
    }
    struct reader block = {reader->next, size, false};
    reader->next += size;
    reader->left -= size;
    return block;
}
