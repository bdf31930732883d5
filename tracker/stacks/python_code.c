/* The strings and line tables of code objects. */
#include "tracker/stacks/python_code.h"

#include "tracker/stacks/records.h"

static uint32_t character_at(struct text text, size_t index)
{
    enum { REPLACEMENT = 0xfffd };
    uint32_t character = text.width == 4   ? ((const uint32_t *)text.data)[index]
                         : text.width == 2 ? ((const uint16_t *)text.data)[index]
                                           : (unsigned char)text.data[index];
    /* Python keeps the undecodable bytes of a file name as surrogates, which UTF-8 forbids. */
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    return character == 0 || is_surrogate || character > 0x10ffff ? REPLACEMENT : character;
}

static size_t encode_utf8(uint32_t character, char *out)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = more; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(lead[more] | character);
    return more + 1;
}

static const char *record_name(struct text text, char scratch[PYTHON_MAX_NAME_BYTES])
{
    enum { LONGEST_CHARACTER = 4 };
    size_t size = 0;
    for (size_t i = 0; i < text.length && size + LONGEST_CHARACTER < PYTHON_MAX_NAME_BYTES; i++)
        size += encode_utf8(character_at(text, i), scratch + size);
    scratch[size] = '\0';
    return records_text(scratch);
}

bool python_code_describe(const struct python_layout *layout, const char *code, int32_t offset,
                          char scratch[PYTHON_MAX_NAME_BYTES], struct stack_frame *frame,
                          uint32_t *table_bytes)
{
    struct text table = line_table_of(layout, code);
    struct line_lookup lookup =
        line_table_find(layout->line_encoding, (const uint8_t *)table.data, table.length,
                        int_at(code, layout->code_first_line), offset);
    *table_bytes = (uint32_t)lookup.bytes_read;
    frame->line = lookup.line;
    frame->function = record_name(text_of(layout, pointer_at(code, layout->code_name)), scratch);
    frame->file = record_name(text_of(layout, pointer_at(code, layout->code_file)), scratch);
    return frame->function && frame->file;
}

static uint64_t hash_text(struct text text)
{
    return hash_bytes(text.width, text.data, text.length * text.width);
}

uint64_t python_code_hash(const struct python_layout *layout, const char *code,
                          uint32_t table_bytes)
{
    /* The table's length counts too, since decoding may have stopped at its end. */
    struct text table = line_table_of(layout, code);
    uint64_t lines =
        hash_pair(hash_text(text_prefix(table, table_bytes)),
                  table.length << 32 | (uint32_t)int_at(code, layout->code_first_line));
    return lines + hash_pair(hash_text(text_of(layout, pointer_at(code, layout->code_name))),
                             hash_text(text_of(layout, pointer_at(code, layout->code_file))));
}
