/* cupool report: captures in, one view out; once, or each time they change. */
#include "tools/base/arena.h"
#include "tools/cli/commands.h"
#include "tools/cli/report_flags.h"
#include "tools/cli/view.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char help[] =
    "usage: cupool report [OPTION...] CAPTURE...\n\n"
    "Shows what leaked, what grew, who held what at the peak, and the busiest lines.\n"
    "A CAPTURE is a file, a folder of them, or - for standard input. Several are merged by\n"
    "source line.\n\n"
    "  --format FORMAT      text (the default), json, html, pprof, folded, csv or prometheus\n"
    "  --sort ORDER         one list, by leaked, growth, peak, calls or time\n"
    "  --leak-exit-code N   the status if a process grew, or ran to its end and leaked\n"
    "  --stacks             full stacks, with common frames shown once\n"
    "  --watch              follow a running job, until all its processes have "
    "exited\n" COMMON_HELP;

static const char *parse_order(const char *text, void *order)
{
    static const char *const names[] = {"leaked", "growth", "peak", "calls", "time", NULL};
    return parse_choice(text, names, order);
}

static int final_status(int status, const struct report *report, const struct view *settings)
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
static int refresh(const struct path_list *captures, const struct view *settings)
{
    struct report *report = load_report(captures, &settings->common.load);
    int status = report ? show_report_again(report, settings) : STATUS_FAILED;
    bool running = status == 0 && !report->complete;
    status = final_status(status, report, settings);
    report_free(report);
    return running ? -1 : status;
}

static int watch(char *const *inputs, size_t count, const struct view *settings)
{
    static const struct timespec pause = {.tv_nsec = 250000000};
    uint64_t shown = 0;
    for (bool first = true;; first = false) {
        struct arena *arena = arena_new();
        struct path_list captures = {0};
        int status = find_captures(inputs, count, arena, &captures) ? -1 : STATUS_FAILED;
        uint64_t now = fingerprint(&captures) * (2 * terminal_rows() + 1);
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
    struct view settings = {.common.load.build = BUILD_DEFAULTS};
    bool watching = false;
    const struct flag flags[] = {{"format", parse_format, &settings.common.format, 0},
                                 {"sort", parse_order, &settings.common.load.build.sort, 0},
                                 {"stacks", NULL, &settings.stacks, 0},
                                 {"watch", NULL, &watching, 0},
                                 COMMON_FLAGS(settings.common),
                                 {0}};
    const struct usage usage = {
        help, flags, false, false, 1, INT_MAX, "a capture, or a folder of them"};
    int status = flags_parse(&usage, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    settings.common.load.build.with_levels = settings.common.format == FORMAT_HTML;
    if (settings.common.format == FORMAT_PPROF && !settings.common.output &&
        isatty(STDOUT_FILENO)) {
        say_error("pprof's format is binary: name a file with -o");
        return STATUS_FAILED;
    }
    if (watching)
        return watch(argv + optind, (size_t)(argc - optind), &settings);
    struct report *report =
        load_inputs(argv + optind, (size_t)(argc - optind), &settings.common.load);
    status =
        final_status(report ? show_report(report, &settings) : STATUS_FAILED, report, &settings);
    report_free(report);
    return status;
}
