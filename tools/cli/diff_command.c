/* cupool diff: two captures in, what changed out. */
#include "tools/cli/commands.h"
#include "tools/cli/report_flags.h"
#include "tools/report/views/diff_views.h"

static const char help[] =
    "usage: cupool diff [OPTION...] BEFORE AFTER\n\n"
    "Shows the source lines whose unfreed memory, growth or peak changed, between two moments of\n"
    "one process or between runs of two builds. Each side is a capture, or a folder of them.\n\n"
    "  --format FORMAT      text (the default) or json\n"
    "  --leak-exit-code N   the status if AFTER leaks or grows by more than BEFORE\n" COMMON_HELP;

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
    struct common_settings settings = {.load.build = BUILD_DEFAULTS};
    const struct flag flags[] = {
        {"format", parse_text_or_json, &settings.format, 0}, COMMON_FLAGS(settings), {0}};
    int status =
        flags_parse(&(struct usage){help, flags, false, false, 2, 2, "two captures"}, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    struct report *before = load_inputs(&argv[optind], 1, &settings.load);
    struct report *after = before ? load_inputs(&argv[optind + 1], 1, &settings.load) : NULL;
    FILE *out = after ? open_output(settings.output) : NULL;
    status = STATUS_FAILED;
    if (out) {
        struct diff diff = diff_reports(before, after);
        status = close_output(out, settings.output, write_diff(&diff, &settings, out));
        status = status == 0 && diff.is_worse ? settings.leak_exit_code : status;
    }
    report_free(before);
    report_free(after);
    return status;
}
