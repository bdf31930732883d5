#include "tools/cli/report_flags.h"

#include <errno.h>
#include <string.h>

const char *parse_format(const char *text, void *format)
{
    static const char *const names[] = {"text",   "json", "html",       "pprof",
                                        "folded", "csv",  "prometheus", NULL};
    return parse_choice(text, names, format);
}

const char *parse_text_or_json(const char *text, void *format)
{
    return parse_choice(text, (const char *const[]){"text", "json", NULL}, format);
}

const char *parse_kinds(const char *text, void *kinds)
{
    do {
        char name[16];
        int kind, length = (int)strcspn(text, ",");
        snprintf(name, sizeof name, "%.*s", length, text);
        const char *expected = parse_choice(name, kind_names, &kind);
        if (expected)
            return expected;
        *(unsigned *)kinds |= 1U << kind;
        text += length;
    } while (*text++);
    return NULL;
}

const char *parse_top(const char *text, void *top)
{
    int number;
    if (parse_number(text, &number) || !number)
        return "a number, 1 or more";
    *(size_t *)top = (size_t)number;
    return NULL;
}

const char *parse_output(const char *text, void *path)
{
    return parse_text(strcmp(text, "-") == 0 ? NULL : text, path);
}

const char *parse_folder(const char *text, void *path)
{
    return access(text, X_OK) == 0 ? parse_text(text, path) : "a folder that exists";
}

FILE *open_output(const char *path)
{
    if (!path)
        return stdout;
    if (file_is_capture(path)) {
        say_error("%s: a capture, which the output would replace; choose another name", path);
        return NULL;
    }
    FILE *out = fopen(path, "we");
    if (!out)
        say_error("%s: %s", path, strerror(errno));
    return out;
}

int close_output(FILE *out, const char *path, bool written)
{
    int error = errno;
    if ((path ? fclose(out) : fflush(out)) != 0)
        error = errno;
    else if (written)
        return 0;
    say_error("cannot write %s: %s", path ? path : "the output", strerror(error));
    return STATUS_FAILED;
}
