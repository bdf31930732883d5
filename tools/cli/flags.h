/* The one parser of command lines. A subcommand lists its flags, and may take the option table's
 * as well: --max-cached=1G sets CUPOOL_MAX_CACHED, so the library and the command read the same. */
#pragma once

#include "shim/options/options.h"

struct flag {
    const char *name; /* without the dashes */
    /* Returns NULL, or what it expected. Without one the flag is a switch, and `field` a bool. */
    const char *(*parse)(const char *text, void *field);
    void *field;
    char letter;
};

struct usage {
    const char *help;
    const struct flag *flags; /* ends with a NULL name; or NULL */
    bool takes_options;
    bool takes_program; /* the first operand ends the flags, and the help lists the options */
    int min_operands, max_operands;
    const char *operands; /* "one trace", for when their number is wrong */
};

enum { FLAGS_PARSED = -1 };

/* Returns FLAGS_PARSED, with the operands from argv[optind] on; or else the status to end with. */
int flags_parse(const struct usage *usage, int argc, char **argv);

/* Parsers for a `const char *` and for an `int` that is not negative. */
const char *parse_text(const char *text, void *field);
const char *parse_number(const char *text, void *field);
/* Sets `*index` to that of `text` among `names`, which end with NULL. */
const char *parse_choice(const char *text, const char *const *names, int *index);

/* Reads the variables; false, after messages, if one is bad or unknown. */
bool flags_read_options(struct options *options);
