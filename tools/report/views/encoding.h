/* What the formats share: text that cannot steer a terminal, and gzip. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "tools/report/report.h"

/* Writes one byte of text in a format's own way. */
typedef void escape_function(char c, FILE *out);

/* Writes UTF-8 through `escape`, with '?' for each control character. */
void write_text(const char *text, escape_function *escape, FILE *out);

/* "outer (file:1);inner (file:2)", where a name's own semicolons become commas. */
void write_stack(const struct call_stack *stack, escape_function *escape, FILE *out);

/* The caller frees the result; NULL if memory ran out. */
unsigned char *gzip_bytes(const void *data, size_t size, size_t *gzip_size);

bool stream_is_sound(FILE *out);
