#include "tools/report/read/json_reader.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void reader_open(struct json_reader *reader, const char *text, struct failure *failure)
{
    *reader = (struct json_reader){
        .text = text,
        .size = strlen(text),
        .failure = failure,
        .parts = must_have(malloc(READER_MAX_PARTS * sizeof(struct value))),
        .strings = must_have(malloc(READER_MAX_TEXT_BYTES)),
    };
}

void reader_close(struct json_reader *reader)
{
    free(reader->parts);
    free(reader->strings);
}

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

static void fail_syntax(struct json_reader *reader, const char *expected)
{
    const char *rest = reader->text + reader->at;
    if (rest[strspn(rest, "abcdefghijklmnopqrstuvwxyz- \t\r\n")])
        reader_fail(reader, "not valid JSON: %s expected at \"%.20s\"", expected, rest);
    else
        reader_fail(reader, "truncated: the file ends in the middle of the capture");
}

static char peek(struct json_reader *reader)
{
    for (;; reader->at++) {
        char next = reader->text[reader->at];
        if (next != ' ' && next != '\n' && next != '\r' && next != '\t')
            return next;
    }
}

bool reader_accept(struct json_reader *reader, char mark)
{
    if (peek(reader) != mark)
        return false;
    reader->at += mark != '\0';
    return true;
}

void reader_expect(struct json_reader *reader, char mark)
{
    if (!reader_accept(reader, mark))
        fail_syntax(reader, (const char[]){'\'', mark, '\'', '\0'});
}

bool reader_more(struct json_reader *reader, char closing_mark, size_t count)
{
    if (reader->failed || reader_accept(reader, closing_mark))
        return false;
    if (count)
        reader_expect(reader, ',');
    return !reader->failed;
}

static const char *read_string(struct json_reader *reader)
{
    reader_expect(reader, '"');
    const char *start = reader->text + reader->at;
    size_t plain = strcspn(start, "\"\\"), length = plain;
    while (start[length] == '\\' && start[length + 1])
        length += 2 + strcspn(start + length + 2, "\"\\");
    if (length >= READER_MAX_TEXT_BYTES - reader->used.text_bytes)
        reader_fail(reader, "a value has more than the limit of 1 MiB of text");
    if (start[length] != '"') {
        reader->at = reader->size;
        fail_syntax(reader, "'\"'");
    }
    if (reader->failed)
        return "";

    char *copy = reader->strings + reader->used.text_bytes;
    if (length == plain) {
        *(char *)mempcpy(copy, start, length) = '\0';
    } else {
        json_error_t error;
        json_t *decoded =
            json_loadb(start - 1, length + 2, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
        if (!decoded)
            reader_fail(reader, "not valid JSON: %s", error.text);
        snprintf(copy, length + 1, "%s", decoded ? json_string_value(decoded) : "");
        json_decref(decoded);
    }
    reader->used.text_bytes += length + 1;
    reader->at += length + 1;
    return copy;
}

const char *reader_key(struct json_reader *reader)
{
    const char *key = read_string(reader);
    reader_expect(reader, ':');
    return key;
}

static void read_number(struct json_reader *reader, struct value *value)
{
    const char *start = reader->text + reader->at;
    const char *digits = start + (*start == '-'), *end = digits;
    uint64_t number = 0;
    for (; isdigit((unsigned char)*end); end++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *end - '0', &number))
            number = UINT64_MAX;
    if (end == digits) {
        fail_syntax(reader, "a value");
        return;
    }
    if (*end == '.' || *end == 'e' || *end == 'E') { /* as some tools rewrite large numbers */
        char *real_end;
        double real = strtod(digits, &real_end);
        number = real < 0x1p64 ? (uint64_t)real : UINT64_MAX;
        end = real_end;
    }
    *value = (struct value){VALUE_NUMBER, .negative = digits != start, .number = number};
    reader->at += (size_t)(end - start);
}

static bool accept_word(struct json_reader *reader, const char *word)
{
    bool found = *word == reader->text[reader->at] && starts_with(reader->text + reader->at, word);
    reader->at += found ? strlen(word) : 0;
    return found;
}

static struct value *read_value(struct json_reader *reader, int depth);

static void read_items(struct json_reader *reader, struct value *parent, int depth)
{
    bool object = parent->type == VALUE_OBJECT;
    struct value **tail = &parent->first;
    for (; reader_more(reader, object ? '}' : ']', parent->count); parent->count++) {
        const char *key = object ? reader_key(reader) : NULL;
        if (!(*tail = read_value(reader, depth + 1)))
            return;
        (*tail)->key = key;
        tail = &(*tail)->next;
    }
}

static struct value *read_value(struct json_reader *reader, int depth)
{
    if (depth == READER_MAX_NESTING)
        reader_fail(reader, "nested deeper than the limit of %d levels", READER_MAX_NESTING);
    if (reader->used.parts == READER_MAX_PARTS)
        reader_fail(reader, "a value has more than the limit of %d parts", READER_MAX_PARTS);
    if (reader->failed)
        return NULL;
    struct value *value = &reader->parts[reader->used.parts++];
    *value = (struct value){.type = VALUE_NULL};
    char next = peek(reader);
    if (next == '{' || next == '[') {
        reader->at++;
        value->type = next == '{' ? VALUE_OBJECT : VALUE_LIST;
        read_items(reader, value, depth);
    } else if (next == '"') {
        *value = (struct value){VALUE_TEXT, .text = read_string(reader)};
    } else if (accept_word(reader, "true") || accept_word(reader, "false")) {
        *value = (struct value){VALUE_FLAG, .number = next == 't'};
    } else if (!accept_word(reader, "null")) {
        read_number(reader, value);
    }
    return reader->failed ? NULL : value;
}

struct value *reader_piece(struct json_reader *reader)
{
    return read_value(reader, 0);
}

const struct value *find_member(const struct value *object, const char *key)
{
    for (const struct value *item = object ? object->first : NULL; item; item = item->next)
        if (item->key && *item->key == *key && strcmp(item->key, key) == 0)
            return item;
    return NULL;
}

const struct value *member(struct json_reader *reader, const struct value *object, const char *key,
                           enum value_type type)
{
    static const char *const type_names[] = {"null", "true or false", "a number",
                                             "text", "a list",        "an object"};
    const struct value *value = find_member(object, key);
    if (value && value->type == type)
        return value;
    if (value && value->type != VALUE_NULL)
        reader_fail(reader, "\"%s\" must be %s", key, type_names[type]);
    return NULL;
}

const char *member_text(struct json_reader *reader, const struct value *object, const char *key)
{
    const struct value *value = member(reader, object, key, VALUE_TEXT);
    return value ? value->text : "";
}

bool member_flag(struct json_reader *reader, const struct value *object, const char *key)
{
    const struct value *value = member(reader, object, key, VALUE_FLAG);
    return value && value->number;
}

uint64_t number_value(struct json_reader *reader, const struct value *value, const char *key)
{
    if (value->type == VALUE_NUMBER && !(value->negative && value->number))
        return value->number;
    reader_fail(reader, "\"%s\" must be a number, and not negative", key);
    return 0;
}

uint64_t member_number(struct json_reader *reader, const struct value *object, const char *key)
{
    const struct value *value = member(reader, object, key, VALUE_NUMBER);
    return value ? number_value(reader, value, key) : 0;
}

int member_index(struct json_reader *reader, const struct value *object, const char *key)
{
    const struct value *value = member(reader, object, key, VALUE_NUMBER);
    if (!value)
        return -1;
    if (value->number <= (value->negative ? 1 : INT_MAX))
        return value->negative ? -(int)value->number : (int)value->number;
    reader_fail(reader, "\"%s\" must be a number from -1 to %d", key, INT_MAX);
    return -1;
}

void member_fields(struct json_reader *reader, const struct value *object, const char *const *keys,
                   void *record)
{
    for (size_t i = 0; keys[i]; i++)
        field_set(record, i, member_number(reader, object, keys[i]));
}
