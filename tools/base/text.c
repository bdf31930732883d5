#include "tools/base/text.h"

#include "tools/base/arena.h"
#include "tools/base/format.h"
#include "tracker/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_set(const char *value)
{
    return value && *value;
}

static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (is_set(value))
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

void text_open(struct text *text, int destination)
{
    const char *terminal = getenv("TERM");
    *text = (struct text){.unicode = locale_is_utf8()};
    text->colour = isatty(destination) && !is_set(getenv("NO_COLOR")) &&
                   !(terminal && strcmp(terminal, "dumb") == 0);
    text->stream = must_have(open_memstream(&text->bytes, &text->size));
}

void text_discard(struct text *text)
{
    fclose(text->stream);
    free(text->bytes);
}

bool text_send(struct text *text, int destination)
{
    bool good = fflush(text->stream) == 0;
    for (size_t sent = 0; good && sent < text->size;) {
        ssize_t written = write(destination, text->bytes + sent, text->size - sent);
        good = written >= 0 || errno == EINTR;
        sent += written > 0 ? (size_t)written : 0;
    }
    int error = errno;
    text_discard(text);
    errno = error;
    return good;
}

/* Controls, line separators, and the marks that reorder text. */
static bool is_harmful(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void put_bytes(struct text *text, enum style style, const char *bytes, size_t size)
{
    static const char *const codes[] = {[BOLD] = "1",      [DIM] = "2",      [RED] = "1;31",
                                        [YELLOW] = "1;33", [GREEN] = "1;32", [CYAN] = "36"};
    bool styled = text->colour && style != PLAIN && size;
    if (styled)
        fprintf(text->stream, "\033[%sm", codes[style]);
    for (size_t at = 0; at < size; text->column++) {
        uint32_t character;
        size_t length = utf8_decode(bytes + at, &character);
        if (!length || is_harmful(character))
            fputc(character == '\t' ? ' ' : '?', text->stream);
        else
            fwrite(bytes + at, 1, length, text->stream);
        at += length ? length : 1;
    }
    if (styled)
        fputs("\033[0m", text->stream);
}

static char *formatted(const char *format, va_list arguments)
{
    char *result;
    return must_have(vasprintf(&result, format, arguments) < 0 ? NULL : result);
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *words = formatted(format, arguments);
    va_end(arguments);
    return words;
}

void put(struct text *text, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *words = formatted(format, arguments);
    va_end(arguments);
    put_bytes(text, style, words, strlen(words));
    free(words);
}

void put_wrapped(struct text *text, enum style style, size_t indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *words = formatted(format, arguments);
    va_end(arguments);
    for (const char *at = words; *at;) {
        size_t length = 0, room = text_room(text);
        while (at[length]) {
            size_t next = length + strspn(at + length, " ");
            next += strcspn(at + next, " ");
            if (next > room && (length || text->column > indent))
                break;
            length = next;
        }
        put_bytes(text, style, at, length);
        at += length + strspn(at + length, " ");
        if (*at) {
            end_line(text);
            put(text, PLAIN, "%*s", (int)indent, "");
        }
    }
    free(words);
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

void put_fitted(struct text *text, enum style style, size_t width, const char *words)
{
    enum { NARROWEST = 12, DOTS = 3 };
    size_t size = strlen(words);
    width = width < NARROWEST ? NARROWEST : width;
    if (size <= width) {
        put_bytes(text, style, words, size);
        return;
    }
    size_t head = (width - DOTS) / 3, tail = size - (width - DOTS - head);
    while (head && is_continuation(words[head]))
        head--;
    while (is_continuation(words[tail]))
        tail++;
    put(text, style, "%.*s...%s", (int)head, words, words + tail);
}

void put_bar(struct text *text, uint64_t value, uint64_t highest)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    size_t height = value ? 1 + (size_t)((double)value / (double)highest * 7) : 0;
    put(text, CYAN, "%s", (text->unicode ? blocks : ascii)[height]);
}

void end_line(struct text *text)
{
    fputc('\n', text->stream);
    text->lines++;
    text->column = 0;
}

size_t text_room(const struct text *text)
{
    return text->column < TEXT_WIDTH ? TEXT_WIDTH - text->column : 0;
}

void say_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = formatted(format, arguments);
    va_end(arguments);
    struct text text;
    text_open(&text, STDERR_FILENO);
    put(&text, PLAIN, "cupool: %s", message);
    end_line(&text);
    text_send(&text, STDERR_FILENO);
    free(message);
}
