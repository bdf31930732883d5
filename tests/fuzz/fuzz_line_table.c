/* Fuzzes the decoders of Python's line tables. Input: the first line, the offset, the table. */
#include <stdlib.h>
#include <string.h>

#include "tracker/stacks/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct {
        int32_t first_line, offset;
    } query;
    if (size < sizeof query)
        return 0;
    memcpy(&query, data, sizeof query);
    data += sizeof query;
    size -= sizeof query;

    for (enum line_encoding encoding = LINES_LNOTAB; encoding <= LINES_LOCATIONS; encoding++) {
        struct line_lookup whole =
            line_table_find(encoding, data, size, query.first_line, query.offset);
        if (whole.bytes_read > size)
            abort();
        /* Reused code addresses are told apart by the bytes read, so those must settle the line. */
        struct line_lookup part =
            line_table_find(encoding, data, whole.bytes_read, query.first_line, query.offset);
        if (part.line != whole.line)
            abort();
    }
    return 0;
}
