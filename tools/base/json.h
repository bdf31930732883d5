/* How the command writes JSON: Jansson's values, and a stream for lists too long to hold whole.
 * Without memory the command ends, as with must_have. */
#pragma once

#include <jansson.h>
#include <stdint.h>

json_t *number_to_json(uint64_t number);
json_t *numbers_to_json(const uint64_t *numbers, size_t count);
json_t *texts_to_json(const char *const *texts, size_t count);

/* These take over the item's reference. */
void list_add(json_t *list, json_t *item);
void object_add(json_t *object, const char *key, json_t *item);

/* Adds a record's fields (tracker/schema.h) to `object`, and returns it. */
json_t *with_fields(json_t *object, const void *record, const char *const *keys);

/* Writes the value, and drops the reference. */
void write_json_value(FILE *out, json_t *value);

/* Writes a list with one item a line, each made by `item(source, index)` and then dropped. */
typedef json_t *json_item(const void *source, size_t index);
void write_json_list(FILE *out, json_item *item, const void *source, size_t count);
