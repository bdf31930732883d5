/* cupool report: captures in, one view out; once, or each time they change. */
#include "tools/base/arena.h"
#include "tools/cli/commands.h"
#include "tools/cli/report_flags.h"
#include "tools/report/views/formats.h"
#include "tools/report/views/json_view.h"
#include "tools/report/views/text_report.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char help[] =
    "usage: cupool report [OPTION...] CAPTURE...\n\n"
    "Shows what leaked, what grew, who held what at the peak, and the busiest lines.\n"
    "A CAPTURE is a file, a folder of them, or - for standard input. Several are merged by\n"
    "source line.\n\n"
    "  --format FORMAT      text (the default), json, html, pprof, folded or csv\n"
    "  --sort ORDER         one list, by leaked, growth, peak, calls or time\n"
    "  --leak-exit-code N   the status if a process grew, or ran to its end and leaked\n"
    "  --stacks             full stacks, with common frames shown once\n"
    "  --watch              follow a running job, until all its processes have "
    "exited\n" COMMON_HELP;

struct settings {
    struct common_settings common;
    bool stacks, watch;
};

static const char *parse_order(const char *text, void *order)
{
    static const char *const names[] = {"leaked", "growth", "peak", "calls", "time", NULL};
    return parse_choice(text, names, order);
}

static bool write_text(const struct report *report, const struct settings *settings, FILE *out)
{
    const struct build_options *build = &settings->common.load.build;
    const struct selection *selection = &build->selection;
    struct text_options options = {
        .sort = build->sort,
        .top = settings->common.top,
        .stacks = settings->stacks,
        .filtered = selection->kinds || selection->device >= 0 || selection->match,
    };
    struct text text;
    text_open(&text, fileno(out));
    print_report(&text, report, &options);
    return text_send(&text, fileno(out));
}

static bool write_view(const struct report *whole, const struct settings *settings, FILE *out)
{
    struct report report = *whole;
    size_t top = settings->common.top;
    if (top && top < report.site_count)
        report.site_count = top;
    if (top && top < report.line_count)
        report.line_count = top;
    switch ((enum format)settings->common.format) {
    case FORMAT_JSON:
        return write_json(&report, out);
    case FORMAT_HTML:
        return write_html(&report, out);
    case FORMAT_PPROF:
        return write_pprof(&report, out);
    case FORMAT_FOLDED:
        return write_folded(&report, settings->common.load.build.sort, out);
    case FORMAT_CSV:
        return write_csv(&report, out);
    case FORMAT_TEXT:
        break;
    }
    return write_text(whole, settings, out);
}

static int show(const struct report *report, const struct settings *settings)
{
    const char *path = settings->common.output;
    FILE *out = report ? open_output(path) : NULL;
    return out ? close_output(out, path, write_view(report, settings, out)) : STATUS_FAILED;
}

static int final_status(int status, const struct report *report, const struct settings *settings)
{
    return status == 0 && report_has_finding(report) ? settings->common.leak_exit_code : status;
}

/* Changes when any capture is replaced; 0 while one is missing, or there are none. */
static uint64_t fingerprint(const struct path_list *captures)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < captures->count; i++) {
        struct stat status;
        if (stat(captures->items[i], &status) != 0)
            return 0;
        sum = sum * 31 + status.st_ino + (uint64_t)status.st_size +
              (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    }
    return sum;
}

/* Returns -1 while the job runs on. */
static int refresh(const struct path_list *captures, const struct settings *settings)
{
    struct report *report = load_report(captures, &settings->common.load);
    if (report && !settings->common.output && isatty(STDOUT_FILENO)) {
        fputs("\033[H\033[2J", stdout);
        fflush(stdout);
    }
    int status = show(report, settings);
    bool running = status == 0 && !report->complete;
    status = final_status(status, report, settings);
    report_free(report);
    return running ? -1 : status;
}

static int watch(char *const *inputs, size_t count, const struct settings *settings)
{
    static const struct timespec pause = {.tv_nsec = 250000000};
    uint64_t shown = 0;
    for (bool first = true;; first = false) {
        struct arena *arena = arena_new();
        struct path_list captures = {0};
        int status = find_captures(inputs, count, arena, &captures) ? -1 : STATUS_FAILED;
        uint64_t now = fingerprint(&captures);
        if (status < 0 && !now && first)
            say_error("waiting for captures at %s", inputs[0]);
        if (status < 0 && now && now != shown) {
            shown = now;
            status = refresh(&captures, settings);
        }
        arena_free(arena);
        if (status >= 0)
            return status;
        nanosleep(&pause, NULL);
    }
}

int report_command(int argc, char **argv)
{
    struct settings settings = {.common.load.build = BUILD_DEFAULTS};
    const struct flag flags[] = {{"format", parse_format, &settings.common.format, 0},
                                 {"sort", parse_order, &settings.common.load.build.sort, 0},
                                 {"stacks", NULL, &settings.stacks, 0},
                                 {"watch", NULL, &settings.watch, 0},
                                 COMMON_FLAGS(settings.common),
                                 {0}};
    const struct usage usage = {
        help, flags, false, false, 1, INT_MAX, "a capture, or a folder of them"};
    int status = flags_parse(&usage, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    if (settings.common.format == FORMAT_PPROF && !settings.common.output &&
        isatty(STDOUT_FILENO)) {
        say_error("pprof's format is binary: name a file with -o");
        return STATUS_FAILED;
    }
    if (settings.watch)
        return watch(argv + optind, (size_t)(argc - optind), &settings);
    struct report *report =
        load_inputs(argv + optind, (size_t)(argc - optind), &settings.common.load);
    status = final_status(show(report, &settings), report, &settings);
    report_free(report);
    return status;
}
