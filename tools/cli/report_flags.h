/* What `report` and `diff` share: their common flags, and where output goes. */
#pragma once

#include "tools/base/text.h"
#include "tools/cli/flags.h"
#include "tools/report/model/load.h"

#include <unistd.h>

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML,
    FORMAT_PPROF,
    FORMAT_FOLDED,
    FORMAT_CSV,
    FORMAT_PROMETHEUS
};

/* Parsers for struct flag. */
const char *parse_format(const char *text, void *format);
const char *parse_text_or_json(const char *text, void *format);
const char *parse_kinds(const char *text, void *kinds);
const char *parse_top(const char *text, void *top);
const char *parse_output(const char *text, void *path);
const char *parse_folder(const char *text, void *path);

struct common_settings {
    struct load_options load;
    int format;         /* enum format */
    const char *output; /* NULL for standard output */
    int leak_exit_code;
    size_t top; /* 0 if not given */
};

// clang-format off
#define COMMON_FLAGS(common)                                                                       \
    {"output", parse_output, &(common).output, 'o'},                                               \
    {"kind", parse_kinds, &(common).load.build.selection.kinds, 0},                                \
    {"device", parse_number, &(common).load.build.selection.device, 0},                            \
    {"match", parse_text, &(common).load.build.selection.match, 0},                                \
    {"top", parse_top, &(common).top, 0},                                                          \
    {"suppress", parse_text, &(common).load.suppress, 0},                                          \
    {"leak-exit-code", parse_exit_code, &(common).leak_exit_code, 0},                              \
    {"debug-dir", parse_folder, &(common).load.build.debug_folder, 0}
// clang-format on

#define KIND_WORD(id, name, ...) " " #name
// clang-format off
#define COMMON_HELP                                                                                \
    "  -o, --output FILE    write there, not to standard output\n"                                 \
    "  --kind KIND,...      only some of these:\n"                                                 \
    "                      " MEMORY_KINDS(KIND_WORD) "\n"                                          \
    "  --device N           only that device\n"                                                    \
    "  --match PATTERN      only sites with such a function, file or module in their stack;\n"     \
    "                       a substring, with * for anything and ^ and $ for the ends\n"           \
    "  --top N              at most N entries in each list\n"                                      \
    "  --suppress FILE      a file of leak:PATTERN lines, beside those saved in the capture\n"     \
    "  --debug-dir FOLDER   look there for debug files, before /usr/lib/debug\n"
// clang-format on

/* NULL, after a message, if it cannot be written or holds a capture. */
FILE *open_output(const char *path);
/* Returns the exit status. `written` is false, with errno set, if writing already failed. */
int close_output(FILE *out, const char *path, bool written);
