#include "tracker/json_writer.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tracker/utf8.h"

int json_finish(struct json_writer *out)
{
    for (size_t done = 0; done < out->used && !out->error;) {
        ssize_t written = write(out->fd, out->buffer + done, out->used - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            out->error = written ? errno : EIO;
    }
    out->used = 0;
    return out->error;
}

static void put(struct json_writer *out, char c)
{
    if (out->used == sizeof out->buffer)
        json_finish(out);
    out->buffer[out->used++] = c;
}

static void put_all(struct json_writer *out, const char *text)
{
    while (*text)
        put(out, *text++);
}

static void begin_value(struct json_writer *out, const char *key)
{
    if (out->needs_comma)
        put(out, ',');
    out->needs_comma = true;
    if (key) {
        put(out, '"');
        put_all(out, key);
        put_all(out, "\":");
    }
}

void json_open(struct json_writer *out, const char *key, char bracket)
{
    begin_value(out, key);
    put(out, bracket);
    out->needs_comma = false;
}

void json_close(struct json_writer *out, char bracket)
{
    put(out, bracket);
    if (bracket == '}')
        put(out, '\n');
    out->needs_comma = true;
}

void json_number(struct json_writer *out, const char *key, int64_t value)
{
    char digits[24], *start = digits + sizeof digits - 1;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *start = '\0';
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--start = '-';
    begin_value(out, key);
    put_all(out, start);
}

void json_flag(struct json_writer *out, const char *key, bool value)
{
    begin_value(out, key);
    put_all(out, value ? "true" : "false");
}

void json_text(struct json_writer *out, const char *key, const char *text)
{
    begin_value(out, key);
    if (!text) {
        put_all(out, "null");
        return;
    }
    put(out, '"');
    while (*text) {
        unsigned char first = (unsigned char)*text;
        size_t length = utf8_decode(text, &(uint32_t){0});
        if (!length || first < ' ' || first == '"' || first == '\\') {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", length ? first : 0xFFFDU);
            put_all(out, escape);
            text++;
            continue;
        }
        while (length--)
            put(out, *text++);
    }
    put(out, '"');
}

void json_verbatim(struct json_writer *out, const char *key, const char *value)
{
    begin_value(out, key);
    put_all(out, value);
}
