/* What the subcommands that read captures share: their common flags, and where output goes. */
#pragma once

#include "tools/report/load.h"
#include "tools/report/text.h"

#include <getopt.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML, FORMAT_PPROF, FORMAT_FOLDED, FORMAT_CSV };

struct usage {
    const char *command, *help;
    const struct option *flags;
    /* Returns what the flag expects if its value is wrong, else NULL. */
    const char *(*take)(int flag, const char *value, void *settings);
};

/* Returns -1 to go on, with the operands from argv[optind]; or else the status to end with. */
int parse_flags(const struct usage *usage, int argc, char **argv, void *settings);
bool parse_number(const char *text, int *number);

/* The flags of `report` and `diff`. */
struct common_settings {
    struct load_options load;
    enum format format;
    const char *output; /* NULL for standard output */
    size_t top;         /* 0 if not given */
};

// clang-format off
#define COMMON_FLAGS                                                                               \
    {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'},            \
    {"kind", required_argument, NULL, 'k'}, {"device", required_argument, NULL, 'd'},              \
    {"match", required_argument, NULL, 'm'}, {"top", required_argument, NULL, 'n'},                \
    {"suppress", required_argument, NULL, 'S'}, {"debug-dir", required_argument, NULL, 'D'},       \
    {"help", no_argument, NULL, 'h'}
// clang-format on

#define COMMON_HELP                                                                                \
    "  -o, --output FILE    write there, not to standard output\n"                                 \
    "  --kind KIND,...      only device, pinned, registered, managed, async, virtual or array\n"   \
    "  --device N           only that device\n"                                                    \
    "  --match PATTERN      only sites with such a function, file or module in their stack;\n"     \
    "                       a substring, with * for anything and ^ and $ for the ends\n"           \
    "  --top N              at most N entries in each list\n"                                      \
    "  --suppress FILE      a file of leak:PATTERN lines, beside those saved in the capture\n"     \
    "  --debug-dir FOLDER   look there for debug files, before /usr/lib/debug\n"

const char *take_common_flag(int flag, const char *value, struct common_settings *settings);

/* NULL, after a message, if it cannot be written or holds a capture. */
FILE *open_output(const char *path);
/* Returns the exit status. `written` is false, with errno set, if writing already failed. */
int close_output(FILE *out, const char *path, bool written);
