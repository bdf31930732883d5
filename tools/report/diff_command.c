/* cupool diff: two captures in, what changed out. */
#include "tools/report/commands.h"
#include "tools/report/diff.h"
#include "tools/report/usage.h"

#include <string.h>

static const char help[] =
    "usage: cupool diff [OPTION...] BEFORE AFTER\n\n"
    "Shows the source lines whose unfreed memory changed, between two moments of one process or\n"
    "between runs of two builds. Each side is a capture, or a folder of them.\n\n"
    "  --format FORMAT      text (the default) or json\n" COMMON_HELP;

static const char *take_flag(int flag, const char *value, void *settings)
{
    if (flag == 'f' && strcmp(value, "text") != 0 && strcmp(value, "json") != 0)
        return "text or json";
    return take_common_flag(flag, value, settings);
}

static bool write_diff(const struct diff *diff, const struct common_settings *settings, FILE *out)
{
    if (settings->format == FORMAT_JSON)
        return write_diff_json(diff, settings->top, out);
    struct text text;
    text_open(&text, fileno(out));
    print_diff(&text, diff, settings->top);
    return text_send(&text, fileno(out));
}

int diff_command(int argc, char **argv)
{
    static const struct option flags[] = {COMMON_FLAGS, {0}};
    struct common_settings settings = {.load.build = BUILD_DEFAULTS};
    int status =
        parse_flags(&(struct usage){"diff", help, flags, take_flag}, argc, argv, &settings);
    if (status >= 0)
        return status;
    if (argc - optind != 2) {
        say_error("diff takes two captures; see `cupool diff --help`");
        return STATUS_FAILED;
    }
    struct report *before = load_inputs(&argv[optind], 1, &settings.load);
    struct report *after = before ? load_inputs(&argv[optind + 1], 1, &settings.load) : NULL;
    FILE *out = after ? open_output(settings.output) : NULL;
    status = STATUS_FAILED;
    if (out) {
        struct diff diff = diff_reports(before, after);
        status = close_output(out, settings.output, write_diff(&diff, &settings, out));
    }
    report_free(before);
    report_free(after);
    return status;
}
