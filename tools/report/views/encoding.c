/* Text and compression for the formats. */
#include "tools/report/views/encoding.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

/* The length of the control character at `text`, C1 included; 0 if it is none. */
static size_t control_length(const unsigned char *text)
{
    if (text[0] < 0x20 || text[0] == 0x7f)
        return 1;
    return text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0 ? 2 : 0;
}

static void write_without(char separator, const char *text, escape_function *escape, FILE *out)
{
    while (*text) {
        size_t control = control_length((const unsigned char *)text);
        escape((char)(control ? '?' : *text == separator ? ',' : *text), out);
        text += control ? control : 1;
    }
}

void write_text(const char *text, escape_function *escape, FILE *out)
{
    write_without('\0', text, escape, out);
}

static void write_frame(const struct frame *frame, escape_function *escape, FILE *out)
{
    write_without(';', frame->function, escape, out);
    if (*frame->file) {
        fputs(" (", out);
        write_without(';', frame->file, escape, out);
        fprintf(out, ":%u)", frame->line);
    }
}

void write_stack(const struct call_stack *stack, escape_function *escape, FILE *out)
{
    if (stack->count == 0)
        write_frame(stack->where, escape, out);
    for (size_t i = stack->count; i-- > 0;) {
        write_frame(stack->frames[i], escape, out);
        if (i > 0)
            fputc(';', out);
    }
}

unsigned char *gzip_bytes(const void *data, size_t size, size_t *gzip_size)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (size > INT_MAX || deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                                       MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        errno = ENOMEM;
        return NULL;
    }
    stream.avail_out = (uInt)deflateBound(&stream, size);
    unsigned char *result = stream.next_out = malloc(stream.avail_out);
    if (result)
        deflate(&stream, Z_FINISH); /* with that much room it finishes in one call */
    *gzip_size = stream.total_out;
    deflateEnd(&stream);
    return result;
}

bool stream_is_sound(FILE *out)
{
    return fflush(out) == 0 && !ferror(out);
}
