/* The three encodings. Each decoder returns a line that may be out of range, or 0 for none. */
#include "tracker/stacks/line_table.h"

#include "tracker/stacks/reader.h"

/* Pairs: skip so many bytes of code, then change the line by so much. */
static int64_t find_in_lnotab(struct reader *table, int64_t line, int64_t offset)
{
    while (table->left >= 2) {
        offset -= read_byte(table);
        if (offset < 0)
            break;
        line += (int8_t)read_byte(table);
    }
    return line;
}

/* Pairs: the length of a range of code, and the change of line that applies to it. */
static int64_t find_in_ranges(struct reader *table, int64_t line, int64_t offset)
{
    enum { NO_LINE = -128 };
    while (table->left >= 2) {
        offset -= read_byte(table);
        int8_t change = (int8_t)read_byte(table);
        if (change != NO_LINE)
            line += change;
        if (offset < 0)
            return change == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, lowest first, with bit 6 set while more follow. Bit 0 of the whole is its sign.
 */
static int64_t read_line_change(struct reader *table)
{
    uint32_t value = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
        byte = read_byte(table);
        value |= (uint32_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Entries of varying length. Only their first byte has bit 7 set; it also holds the entry's form
 * and the number of two-byte code units covered, less one. */
static int64_t find_in_locations(struct reader *table, int64_t line, int64_t offset)
{
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    while (table->left > 0) {
        uint8_t head = read_byte(table);
        if (!(head & 0x80))
            continue; /* columns */
        int form = (head >> 3) & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_line_change(table);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        offset -= 2 * (int64_t)((head & 7) + 1);
        if (offset < 0)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

struct line_lookup line_table_find(enum line_encoding encoding, const uint8_t *table, size_t size,
                                   int32_t first_line, int32_t offset)
{
    struct reader reader = {table, size, false};
    int64_t line;
    if (offset < 0)
        line = first_line;
    else if (encoding == LINES_LNOTAB)
        line = find_in_lnotab(&reader, first_line, offset);
    else if (encoding == LINES_RANGES)
        line = find_in_ranges(&reader, first_line, offset);
    else
        line = find_in_locations(&reader, first_line, offset);
    bool valid = !reader.failed && line > 0 && line <= INT32_MAX;
    return (struct line_lookup){valid ? (uint32_t)line : 0, size - reader.left};
}
