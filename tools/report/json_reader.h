/* Reads a large JSON document a piece at a time. Jansson parses each piece, so memory stays flat
 * however long the lists are. The first failure sticks, and later reads give zeros, so callers
 * need check only once a piece. */
#pragma once

#include "tools/report/files.h"
#include "tools/report/model.h"

#include <jansson.h>

struct json_reader {
    const char *text;
    size_t size, at;
    size_t piece_limit; /* bytes */
    bool failed;
    struct failure *failure;
};

/* Fails, naming the line that the reader has come to. */
void reader_fail(struct json_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Skips white space, then takes the punctuation mark if it is next. */
bool reader_accept(struct json_reader *reader, char mark);
void reader_expect(struct json_reader *reader, char mark);
/* Whether a list or an object has an item after the `count` already read; takes the comma. */
bool reader_more(struct json_reader *reader, char closing_mark, size_t count);
/* The next value, for json_decref; NULL on failure. */
json_t *reader_piece(struct json_reader *reader);

/* Members of a piece. One that is absent or null reads as zero, false, "" or NULL, and one of the
 * wrong type fails. */
json_t *member(struct json_reader *reader, const json_t *object, const char *key, json_type type);
const char *member_text(struct json_reader *reader, const json_t *object, const char *key);
bool member_flag(struct json_reader *reader, const json_t *object, const char *key);
uint64_t member_number(struct json_reader *reader, const json_t *object, const char *key);
/* From -1, which is also what an absent one gives, to INT_MAX. */
int member_index(struct json_reader *reader, const json_t *object, const char *key);
void member_fields(struct json_reader *reader, const json_t *object, const struct field *fields,
                   void *record);
/* For the items of lists; `key` names the list. */
uint64_t number_value(struct json_reader *reader, const json_t *value, const char *key);
