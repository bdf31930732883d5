/* Decodes CPython's tables from bytecode position to source line. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum line_encoding {
    LINES_LNOTAB,    /* 3.9 */
    LINES_RANGES,    /* 3.10 */
    LINES_LOCATIONS, /* from 3.11 */
};

struct line_lookup {
    uint32_t line;     /* 0 if the instruction has none */
    size_t bytes_read; /* the rest of the table has no bearing on the line */
};

/* The line of the instruction `offset` bytes into the bytecode. A negative offset, as in a frame
 * that has not started, gives the first line. Any input is safe. */
struct line_lookup line_table_find(enum line_encoding encoding, const uint8_t *table, size_t size,
                                   int32_t first_line, int32_t offset);
