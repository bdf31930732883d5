#include "tools/base/json.h"

#include "tools/base/arena.h"
#include "tracker/schema.h"

json_t *number_to_json(uint64_t number)
{
    return number <= INT64_MAX ? json_integer((json_int_t)number) : json_real((double)number);
}

void list_add(json_t *list, json_t *item)
{
    must_have(json_array_append_new(list, item) == 0 ? list : NULL);
}

void object_add(json_t *object, const char *key, json_t *item)
{
    must_have(json_object_set_new(object, key, item) == 0 ? object : NULL);
}

json_t *numbers_to_json(const uint64_t *numbers, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list_add(list, number_to_json(numbers[i]));
    return list;
}

json_t *texts_to_json(const char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list_add(list, json_string(texts[i]));
    return list;
}

json_t *with_fields(json_t *object, const void *record, const char *const *keys)
{
    for (size_t i = 0; keys[i]; i++)
        object_add(object, keys[i], number_to_json(field_get(record, i)));
    return object;
}

/* ASCII only, so that no control character in a name reaches a terminal. */
void write_json_value(FILE *out, json_t *value)
{
    json_dumpf(must_have(value), out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
}

void write_json_list(FILE *out, json_item *item, const void *source, size_t count)
{
    fputc('[', out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_json_value(out, item(source, i));
    }
    fputc(']', out);
}
