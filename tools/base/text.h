/* Text for a terminal. It is gathered in memory, so that it can go out in one write, and whatever
 * is put into it is made harmless: line breaks and colours come from these functions alone. */
#pragma once

#include "tools/base/format.h"

#include <stdio.h>

enum { TEXT_WIDTH = 100 };

enum style { PLAIN, BOLD, DIM, RED, YELLOW, GREEN, CYAN };

struct text {
    FILE *stream;
    char *bytes;
    size_t size, lines, column;
    bool colour, unicode;
};

/* Colour if `destination` is a terminal and NO_COLOR is not set. */
void text_open(struct text *text, int destination);
/* Writes it out and frees it; false, with errno set, if the write failed. */
bool text_send(struct text *text, int destination);
void text_discard(struct text *text);

void put(struct text *text, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Breaks at spaces, and starts further lines at `indent`. */
void put_wrapped(struct text *text, enum style style, size_t indent, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Cut in the middle if it is wider than `width`. */
void put_fitted(struct text *text, enum style style, size_t width, const char *words);
/* One character a value, as tall as its share of `highest`. */
void put_bar(struct text *text, uint64_t value, uint64_t highest);
void end_line(struct text *text);
/* The columns left in this line. */
size_t text_room(const struct text *text);

/* The caller frees the text. Like must_have, it ends the command if memory runs out. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The command's status after bad usage or bad input. */
enum { STATUS_FAILED = 2 };

/* "cupool: MESSAGE" on standard error. */
void say_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
