/* See json_reader.h. */
#include "tools/report/json_reader.h"

#include <limits.h>
#include <stdarg.h>
#include <string.h>

void reader_fail(struct json_reader *reader, const char *format, ...)
{
    if (reader->failed)
        return;
    reader->failed = true;
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    size_t line = 1;
    for (size_t i = 0; i < reader->at; i++)
        line += reader->text[i] == '\n';
    fail(reader->failure, "line %zu: %s", line, reason);
}

static void fail_truncated(struct json_reader *reader)
{
    reader_fail(reader, "truncated: the file ends in the middle of the capture");
}

bool reader_accept(struct json_reader *reader, char mark)
{
    reader->at += strspn(reader->text + reader->at, " \t\r\n");
    if (reader->text[reader->at] != mark)
        return false;
    reader->at += mark != '\0';
    return true;
}

void reader_expect(struct json_reader *reader, char mark)
{
    if (reader_accept(reader, mark))
        return;
    if (reader->at == reader->size)
        fail_truncated(reader);
    else
        reader_fail(reader, "not valid JSON: '%c' expected", mark);
}

bool reader_more(struct json_reader *reader, char closing_mark, size_t count)
{
    if (reader->failed || reader_accept(reader, closing_mark))
        return false;
    if (count)
        reader_expect(reader, ',');
    return !reader->failed;
}

json_t *reader_piece(struct json_reader *reader)
{
    if (reader->failed)
        return NULL;
    const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY | JSON_ALLOW_NUL;
    size_t left = reader->size - reader->at;
    size_t window = left < reader->piece_limit ? left : reader->piece_limit;
    const char *start = reader->text + reader->at;
    json_error_t error;
    json_t *piece = json_loadb(start, window, flags, &error);
    /* A program may ask for SIZE_MAX bytes, which is more than Jansson's integers hold. */
    if (!piece && json_error_code(&error) == json_error_numeric_overflow)
        piece = json_loadb(start, window, flags | JSON_DECODE_INT_AS_REAL, &error);
    size_t used = error.position > 0 ? (size_t)error.position : 0;
    reader->at += used < window ? used : window;
    if (piece)
        return piece;
    bool cut_in_character = json_error_code(&error) == json_error_invalid_utf8 && window - used < 4;
    if (json_error_code(&error) == json_error_stack_overflow)
        reader_fail(reader, "nested deeper than the limit of 2048 levels");
    else if (used < window && !cut_in_character)
        reader_fail(reader, "not valid JSON: %s", error.text);
    else if (window == left)
        fail_truncated(reader);
    else
        reader_fail(reader, "a value is larger than the limit of %s", human_bytes(window).text);
    return NULL;
}

static json_t *present(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

json_t *member(struct json_reader *reader, const json_t *object, const char *key, json_type type)
{
    static const char *const type_names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list", [JSON_STRING] = "text"};
    json_t *value = present(object, key);
    if (!value || json_typeof(value) == type)
        return value;
    reader_fail(reader, "\"%s\" must be %s", key, type_names[type]);
    return NULL;
}

const char *member_text(struct json_reader *reader, const json_t *object, const char *key)
{
    const json_t *value = member(reader, object, key, JSON_STRING);
    return value ? json_string_value(value) : "";
}

bool member_flag(struct json_reader *reader, const json_t *object, const char *key)
{
    const json_t *value = present(object, key);
    if (value && !json_is_boolean(value))
        reader_fail(reader, "\"%s\" must be true or false", key);
    return json_is_true(value);
}

uint64_t number_value(struct json_reader *reader, const json_t *value, const char *key)
{
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return (uint64_t)json_integer_value(value);
    if (json_is_real(value) && json_real_value(value) >= 0)
        return json_real_value(value) < 0x1p64 ? (uint64_t)json_real_value(value) : UINT64_MAX;
    reader_fail(reader, "\"%s\" must be a number, and not negative", key);
    return 0;
}

uint64_t member_number(struct json_reader *reader, const json_t *object, const char *key)
{
    const json_t *value = present(object, key);
    return value ? number_value(reader, value, key) : 0;
}

int member_index(struct json_reader *reader, const json_t *object, const char *key)
{
    const json_t *value = present(object, key);
    if (!value)
        return -1;
    double number = json_number_value(value);
    if (json_is_number(value) && number >= -1 && number <= INT_MAX)
        return (int)number;
    reader_fail(reader, "\"%s\" must be a number from -1 to %d", key, INT_MAX);
    return -1;
}

void member_fields(struct json_reader *reader, const json_t *object, const struct field *fields,
                   void *record)
{
    for (; fields->key; fields++)
        field_set(record, fields, member_number(reader, object, fields->key));
}
