/* Any bytes as a suppression file: they are refused with a reason, or each pattern matches as
 * fnmatch says that it should. Link with cupool_report. */
#include "tools/base/arena.h"
#include "tools/report/read/suppressions.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(struct arena *arena, const char *pattern, const char *name)
{
    bool matches = pattern_matches(pattern, strlen(pattern), name);
    if (strpbrk(pattern, "?[\\"))
        return;
    bool at_start = *pattern == '^', at_end = pattern[strlen(pattern) - 1] == '$';
    int length = (int)strlen(pattern) - at_start - at_end;
    const char *glob = arena_printf(arena, "%s%.*s%s", at_start ? "" : "*", length,
                                    pattern + at_start, at_end ? "" : "*");
    if (matches != (fnmatch(glob, name, 0) == 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a", "aab", "abab", "ns::f", "/src/a.c", "^*$"};
    char *text = must_have(strndup((const char *)data, size));
    struct arena *arena = arena_new();
    struct patterns patterns = {0};
    struct failure failure = {""};
    if (!suppressions_parse(text, &patterns, arena, &failure) &&
        (patterns.count || !*failure.message))
        abort();
    for (size_t i = 0; i < patterns.count; i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            check(arena, patterns.items[i], names[j]);
    arena_free(arena);
    free(text);
    return 0;
}
