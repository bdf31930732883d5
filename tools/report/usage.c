/* See usage.h. */
#include "tools/report/usage.h"

#include "tools/report/model.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct option *flag_with_letter(const struct usage *usage, int letter)
{
    for (const struct option *flag = usage->flags; flag->name; flag++)
        if (flag->val == letter)
            return flag;
    return NULL;
}

int parse_flags(const struct usage *usage, int argc, char **argv, void *settings)
{
    const char *letters = flag_with_letter(usage, 'o') ? ":ho:" : ":h";
    optind = 0;
    for (int flag; (flag = getopt_long(argc, argv, letters, usage->flags, NULL)) != -1;) {
        if (flag == 'h') {
            fputs(usage->help, stdout);
            return 0;
        }
        if (flag == '?' || flag == ':') {
            char letter[] = {'-', (char)optopt, '\0'};
            bool is_long = !optopt || starts_with(argv[optind - 1], "--");
            say_error("%s %s; see `cupool %s --help`", is_long ? argv[optind - 1] : letter,
                      flag == ':' ? "needs a value" : "is not an option here", usage->command);
            return STATUS_FAILED;
        }
        const char *expected = usage->take(flag, optarg, settings);
        if (expected) {
            say_error("--%s %s: expected %s", flag_with_letter(usage, flag)->name, optarg,
                      expected);
            return STATUS_FAILED;
        }
    }
    return -1;
}

bool parse_number(const char *text, int *number)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < 0 || value > INT_MAX)
        return false;
    *number = (int)value;
    return true;
}

static bool parse_kinds(const char *text, unsigned *kinds)
{
    do {
        char name[16];
        size_t length = strcspn(text, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, text);
        int kind = name_index(name, kind_names, KIND_COUNT);
        if (kind < 0)
            return false;
        *kinds |= 1U << kind;
        text += length;
    } while (*text++);
    return true;
}

const char *take_common_flag(int flag, const char *value, struct common_settings *settings)
{
    static const char *const formats[] = {"text", "json", "html", "pprof", "folded", "csv"};
    struct selection *selection = &settings->load.build.selection;
    int number;
    switch (flag) {
    case 'f':
        number = name_index(value, formats, COUNT_OF(formats));
        if (number < 0)
            return "text, json, html, pprof, folded or csv";
        settings->format = number;
        return NULL;
    case 'k':
        return parse_kinds(value, &selection->kinds)
                   ? NULL
                   : "device, pinned, registered, managed, async, virtual or array";
    case 'd':
        return parse_number(value, &selection->device) ? NULL : "a device's number";
    case 'n':
        if (!parse_number(value, &number) || !number)
            return "a number, 1 or more";
        settings->top = (size_t)number;
        return NULL;
    case 'm':
        selection->match = value;
        return NULL;
    case 'o':
        settings->output = strcmp(value, "-") == 0 ? NULL : value;
        return NULL;
    case 'S':
        settings->load.suppress = value;
        return NULL;
    default:
        settings->load.build.debug_folder = value;
        return access(value, X_OK) == 0 ? NULL : "a folder that exists";
    }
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
