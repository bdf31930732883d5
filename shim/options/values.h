/* Parsers for values as people type them. Each returns NULL on success, or else what it expected
 * and leaves the field alone. None depends on the locale. */
#pragma once

const char *parse_size(const char *text, void *size_option);
const char *parse_size_or_auto(const char *text, void *size_option);
const char *parse_duration(const char *text, void *nanoseconds);
const char *parse_mode(const char *text, void *mode);
const char *parse_free_mode(const char *text, void *free_mode);
const char *parse_fill(const char *text, void *fill);
const char *parse_switch(const char *text, void *on);
const char *parse_path(const char *text, void *path);
const char *parse_path_pattern(const char *text, void *path);
const char *parse_stack_depth(const char *text, void *depth);
const char *parse_exit_code(const char *text, void *code);
const char *parse_signal(const char *text, void *signal_number);
