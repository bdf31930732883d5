#include "tools/report/read/suppressions.h"

#include "tracker/utf8.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool pattern_matches(const char *pattern, size_t length, const char *text)
{
    const char *end = pattern + length, *text_end = text + strlen(text);
    bool at_start = length && *pattern == '^';
    pattern += at_start;
    bool at_end = pattern < end && end[-1] == '$';
    end -= at_end;
    if (!*text)
        return false;
    for (;; at_start = false) {
        const char *star = memchr(pattern, '*', (size_t)(end - pattern));
        size_t piece = (size_t)((star ? star : end) - pattern), left = (size_t)(text_end - text);
        if (piece > left)
            return false;
        if (!star && at_end)
            return (!at_start || piece == left) && memcmp(text_end - piece, pattern, piece) == 0;
        const char *found = memmem(text, at_start ? piece : left, pattern, piece);
        if (!found || !star)
            return found != NULL;
        text = found + piece;
        pattern = star + 1;
    }
}

bool pattern_matches_frame(const char *pattern, const struct frame *frame)
{
    size_t length = strlen(pattern);
    return pattern_matches(pattern, length, frame->function) ||
           pattern_matches(pattern, length, frame->file) ||
           pattern_matches(pattern, length, frame->module);
}

static char *trim(char *text)
{
    static const char *const blanks[] = {" ", "\t", "\xc2\xa0" /* no-break space */,
                                         "\xef\xbb\xbf" /* left by joining files */};
    size_t length = strlen(text);
    for (size_t i = 0; i < COUNT_OF(blanks);) {
        size_t size = strlen(blanks[i]);
        bool leads = starts_with(text, blanks[i]);
        if (leads || (length >= size && strcmp(text + length - size, blanks[i]) == 0)) {
            text += leads ? size : 0;
            length -= size;
            text[length] = '\0';
            i = 0;
        } else {
            i++;
        }
    }
    return text;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(char *line, struct patterns *patterns, struct arena *arena)
{
    line = trim(line);
    if (!*line || *line == '#')
        return NULL;
    char *pattern = line;
    char *type = strsep(&pattern, ":");
    if (!pattern || strcasecmp(trim(type), "leak") != 0)
        return "expected leak:PATTERN, or a comment that starts with #";
    pattern = trim(pattern);
    if (!*pattern)
        return "the pattern is empty";
    if (!utf8_valid(pattern))
        return "not UTF-8";
    if (patterns->count == SUPPRESSIONS_MAX_RULES)
        return "more than the limit of 4096 rules";
    *APPEND(arena, patterns->items, patterns->count) = arena_intern(arena, pattern);
    return NULL;
}

bool suppressions_parse(const char *text, struct patterns *patterns, struct arena *arena,
                        struct failure *failure)
{
    size_t before = patterns->count;
    for (size_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        char *line = must_have(strndup(text, length));
        const char *problem = parse_line(line, patterns, arena);
        free(line);
        if (problem) {
            patterns->count = before;
            return fail(failure, "line %zu: %s", number, problem);
        }
        text += length;
        text += starts_with(text, "\r\n") ? 2 : *text != '\0';
    }
    return true;
}

bool suppressions_read(const char *path, struct patterns *patterns, struct arena *arena,
                       struct failure *failure)
{
    char *text = read_text(path, SUPPRESSIONS_MAX_BYTES, failure);
    bool good = text && suppressions_parse(text, patterns, arena, failure);
    free(text);
    return good;
}
