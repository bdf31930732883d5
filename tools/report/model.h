/* What the code that builds and prints reports shares about the model in report.h. */
#pragma once

#include "tools/report/report.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A uint64_t member and its key in JSON. One table serves reading, adding and writing, and ends
 * with a NULL key. */
struct field {
    const char *key;
    size_t offset;
};

extern const struct field totals_fields[], pool_fields[], object_fields[], device_fields[],
    figure_fields[], memory_fields[];

uint64_t field_get(const void *record, const struct field *field);
void field_set(void *record, const struct field *field, uint64_t value);
void fields_add(void *sum, const void *record, const struct field *fields);

/* The index of `name` in a table such as kind_names, or -1. */
int name_index(const char *name, const char *const *names, size_t count);

bool kind_is_host(enum memory_kind kind);
/* Whether the site counts against the user's code: it leaked or grew. */
bool site_is_alarm(const struct site *site);
/* The value of CUPOOL_name in that process, or NULL. */
const char *process_setting(const struct process *process, const char *name);
bool same_process(const struct process *a, const struct process *b);

struct short_text human_microseconds(uint64_t microseconds);
bool starts_with(const char *text, const char *prefix);
/* "" or "s". */
const char *plural(uint64_t count);
/* -1, 0 or 1, for qsort. */
int compare_numbers(uint64_t a, uint64_t b);

/* Adds an interned sentence, unless the report has it or has too many. */
void report_add_notice(struct report *report, const char *notice);
