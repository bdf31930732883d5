#include "tracker/schema.h"

#include <string.h>

#define NAME(id, name, ...) #name,
#define PLURAL(id, name, ...) #name "s",

const char *const kind_names[] = {MEMORY_KINDS(NAME) NULL};
const char *const event_names[] = {EVENT_TYPES(NAME) NULL};
const char *const object_names[] = {OBJECT_TYPES(NAME) NULL};
const char *const object_plurals[] = {OBJECT_TYPES(PLURAL) NULL};
const char *const trace_actions[] = {"allocate", "free", "allocate failure", "reclaim", NULL};

const char *const site_keys[] = {SITE_FIELDS(FIELD_KEY) NULL};
const char *const totals_keys[] = {TOTALS_FIELDS(FIELD_KEY) NULL};
const char *const pool_keys[] = {POOL_FIELDS(FIELD_KEY) NULL};
const char *const object_keys[] = {OBJECT_FIELDS(FIELD_KEY) NULL};
const char *const memory_keys[] = {MEMORY_FIELDS(FIELD_KEY) NULL};
const char *const holding_keys[] = {HOLDING_FIELDS(FIELD_KEY) NULL};
const char *const floor_step_keys[] = {FLOOR_STEP_FIELDS(FIELD_KEY) NULL};
const char *const copy_keys[] = {COPY_FIELDS(FIELD_KEY) NULL};
const char *const floor_keys[] = {FLOOR_FIELDS(FIELD_KEY) NULL};
const char *const device_keys[] = {DEVICE_FIELDS(FIELD_KEY) NULL};

uint64_t field_get(const void *record, size_t index)
{
    uint64_t value;
    memcpy(&value, (const char *)record + index * sizeof value, sizeof value);
    return value;
}

void field_set(void *record, size_t index, uint64_t value)
{
    memcpy((char *)record + index * sizeof value, &value, sizeof value);
}

void fields_add(void *sum, const void *record, const char *const *keys)
{
    for (size_t i = 0; keys[i]; i++)
        field_set(sum, i, field_get(sum, i) + field_get(record, i));
}
