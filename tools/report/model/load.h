/* From the files and folders on a command line to a report. Failures are told to the user here. */
#pragma once

#include "tools/report/model/builder.h"

struct path_list {
    const char **items;
    size_t count;
};

/* Judged by its first bytes. */
bool file_is_capture(const char *path);

/* Files stand for themselves, and a folder for the captures in it, in the order of their names. */
bool find_captures(char *const *inputs, size_t count, struct arena *arena, struct path_list *found);

struct load_options {
    struct build_options build;
    const char *suppress; /* a file; or NULL */
};

/* NULL on failure. */
struct report *load_report(const struct path_list *captures, const struct load_options *options);
/* The same for inputs as typed; each must yield a capture. */
struct report *load_inputs(char *const *inputs, size_t count, const struct load_options *options);
