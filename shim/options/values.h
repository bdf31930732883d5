/* Parsers for values as people type them. Each returns NULL on success, or else what it expected
 * and leaves the field alone. None depends on the locale. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OPTION_NEVER UINT64_MAX
#define OPTION_MAX_STACK_DEPTH 256
#define OPTION_MAX_THREADS 16
#define OPTION_AUTO_THREADS (-1)

enum mode { MODE_FULL, MODE_POOL, MODE_TRACK, MODE_OFF };
enum free_mode { FREE_WAIT, FREE_FENCE };
enum guard_mode { GUARD_OFF, GUARD_ON, GUARD_LAUNCH };
enum fill { FILL_NONE, FILL_ZERO, FILL_POISON };

struct size_option {
    enum { SIZE_BYTES, SIZE_PERCENT, SIZE_AUTO, SIZE_UNLIMITED } form;
    uint64_t bytes;
    double percent;
};

const char *parse_size(const char *text, void *size_option);
const char *parse_limit(const char *text, void *size_option);
const char *parse_size_or_auto(const char *text, void *size_option);
const char *parse_duration(const char *text, void *nanoseconds);
const char *parse_mode(const char *text, void *mode);
const char *parse_free_mode(const char *text, void *free_mode);
const char *parse_fill(const char *text, void *fill);
const char *parse_guard(const char *text, void *guard_mode);
const char *parse_zone(const char *text, void *bytes);
const char *parse_switch(const char *text, void *on);
const char *parse_path(const char *text, void *path);
const char *parse_path_pattern(const char *text, void *path);
const char *parse_log(const char *text, void *path);
const char *parse_stack_depth(const char *text, void *depth);
const char *parse_threads(const char *text, void *threads);
const char *parse_exit_code(const char *text, void *code);
const char *parse_signal(const char *text, void *signal_number);
