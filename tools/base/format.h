/* Figures as people read them, and small helpers for strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* "512 B", "1.5 MiB"; "1,234,567"; "850 ns", "3.2 ms". The text lives in the returned value, so
 * use it within the expression: printf("%s", human_bytes(n).text). */
struct short_text {
    char text[32];
};
struct short_text human_bytes(uint64_t bytes);
struct short_text human_count(uint64_t count);
struct short_text human_time(uint64_t nanoseconds);
struct short_text human_microseconds(uint64_t microseconds);
/* "97.5%"; never rounded up to 100. */
struct short_text human_share(uint64_t part, uint64_t whole);
/* "" or "s". */
const char *plural(uint64_t count);

/* The index of `name` in a list that ends with NULL, or -1. */
int name_index(const char *name, const char *const *names);
bool starts_with(const char *text, const char *prefix);
/* What follows a path's last slash. */
const char *base_name(const char *path);
/* -1, 0 or 1, for qsort. */
int compare_numbers(uint64_t a, uint64_t b);
