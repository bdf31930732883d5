/* Suppression files and their patterns, as LeakSanitizer has them. */
#pragma once

#include "tools/base/files.h"
#include "tools/report/report.h"

enum { SUPPRESSIONS_MAX_BYTES = 1 << 20, SUPPRESSIONS_MAX_RULES = 4096 };

struct patterns {
    const char **items; /* interned */
    size_t count;
};

/* Adds the pattern of each `leak:pattern` line, or none at all if a line is wrong. */
bool suppressions_parse(const char *text, struct patterns *patterns, struct arena *arena,
                        struct failure *failure);
bool suppressions_read(const char *path, struct patterns *patterns, struct arena *arena,
                       struct failure *failure);

/* A pattern is a substring, in which * stands for anything, ^ for the start and $ for the end. */
bool pattern_matches(const char *pattern, size_t length, const char *text);
/* Against its function, file or module. */
bool pattern_matches_frame(const char *pattern, const struct frame *frame);
