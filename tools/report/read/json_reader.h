/* Reads a large JSON document a piece at a time, in flat memory however long its lists are.
 * Jansson only decodes escapes here: with its parser, a thousand ranks took several times as long.
 * The first failure sticks, and later reads give zeros, so callers need check only once a piece. */
#pragma once

#include "tools/base/files.h"
#include "tools/report/report.h"

/* For the pieces that are held at one time. */
enum { READER_MAX_PARTS = 1 << 16, READER_MAX_TEXT_BYTES = 1 << 20, READER_MAX_NESTING = 64 };

enum value_type { VALUE_NULL, VALUE_FLAG, VALUE_NUMBER, VALUE_TEXT, VALUE_LIST, VALUE_OBJECT };

struct value {
    enum value_type type;
    bool negative;
    uint64_t number; /* a number's magnitude, rounded down and saturated; 1 for true */
    const char *text;
    const char *key; /* if it is a member of an object */
    struct value *first, *next;
    size_t count;
};

struct reader_usage {
    size_t parts, text_bytes;
};

struct json_reader {
    const char *text;
    size_t size, at;
    bool failed;
    struct failure *failure;
    struct value *parts;
    char *strings;
    struct reader_usage used; /* putting an earlier value back drops the pieces read since */
};

void reader_open(struct json_reader *reader, const char *text, struct failure *failure);
void reader_close(struct json_reader *reader);

/* Fails, naming the line that the reader has come to. */
void reader_fail(struct json_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Skips white space, then takes the punctuation mark if it is next. */
bool reader_accept(struct json_reader *reader, char mark);
void reader_expect(struct json_reader *reader, char mark);
/* Whether a list or an object has an item after the `count` already read; takes the comma. */
bool reader_more(struct json_reader *reader, char closing_mark, size_t count);
/* A member's key, and its colon. */
const char *reader_key(struct json_reader *reader);
/* The next value; NULL on failure. */
struct value *reader_piece(struct json_reader *reader);

/* NULL if it is absent, or there is no object. */
const struct value *find_member(const struct value *object, const char *key);

/* A member that is absent or null reads as zero, false, "" or NULL; one of another type fails. */
const struct value *member(struct json_reader *reader, const struct value *object, const char *key,
                           enum value_type type);
const char *member_text(struct json_reader *reader, const struct value *object, const char *key);
bool member_flag(struct json_reader *reader, const struct value *object, const char *key);
uint64_t member_number(struct json_reader *reader, const struct value *object, const char *key);
/* From -1, which is also what an absent one gives, to INT_MAX. */
int member_index(struct json_reader *reader, const struct value *object, const char *key);
void member_fields(struct json_reader *reader, const struct value *object, const char *const *keys,
                   void *record);
/* For the items of lists; `key` names the list. */
uint64_t number_value(struct json_reader *reader, const struct value *value, const char *key);
