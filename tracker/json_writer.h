/* Streams JSON to a file descriptor. A key is NULL inside an array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct json_writer {
    int fd;
    int error; /* the first errno; later output is dropped */
    bool needs_comma;
    size_t used;
    char buffer[1 << 16];
};

void json_open(struct json_writer *out, const char *key, char bracket);
void json_close(struct json_writer *out, char bracket);
void json_number(struct json_writer *out, const char *key, int64_t value);
void json_flag(struct json_writer *out, const char *key, bool value);
/* NULL is written as null, and bytes that are not UTF-8 as U+FFFD. */
void json_text(struct json_writer *out, const char *key, const char *text);
/* `value` is JSON already. */
void json_verbatim(struct json_writer *out, const char *key, const char *value);
/* Writes what is buffered. Returns 0, or the errno of the first failed write. */
int json_finish(struct json_writer *out);
