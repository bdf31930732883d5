/* cupool check: runs a job, reports once for all its processes, and fails on a finding. */
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/check/job.h"
#include "tools/cli/commands.h"
#include "tools/cli/environment.h"
#include "tools/cli/launch.h"
#include "tools/cli/report_flags.h"
#include "tools/cli/view.h"
#include "tools/report/views/text_locations.h"
#include "tools/report/views/text_report.h"

static const char help[] =
    "usage: cupool check [OPTION...] [--] PROGRAM [ARGUMENT...]\n\n"
    "Runs a job to its end, and prints one report for all its processes. The status is the\n"
    "program's if it failed, else 23 on a leak, growth, a double free or a stray access.\n\n"
    "  --max-peak SIZE      a process whose peak is higher is a finding too\n"
    "  --report FILE        also write the full report there\n"
    "  --format FORMAT      of that file, as for `cupool report`\n\n"
    "No capture is kept, unless --output names one.\n\n";

enum { STATUS_FINDING = 23 };

struct settings {
    struct view view;
    struct size_option max_peak;
    struct options options;
    char *folder; /* of the captures, if they are not to be kept */
};

static bool make_folder(struct settings *settings)
{
    const char *base = getenv("TMPDIR");
    base = base && *base == '/' && !strchr(base, '%') ? base : "/tmp";
    settings->folder = format_text("%s/cupool-check.XXXXXX", base);
    if (!mkdtemp(settings->folder)) {
        say_error("cannot make a folder for the captures in %s: %s", base, strerror(errno));
        return false;
    }
    char *pattern = format_text("%s/cupool.%%e.%%p.json", settings->folder);
    environment_set_option("OUTPUT", pattern);
    free(pattern);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

/* A long job must not run only to find that its report cannot be written. */
static bool can_write(const char *path)
{
    FILE *out = path ? open_output(path) : NULL;
    return !path || (out && close_output(out, path, true) == 0);
}

static bool prepare(struct settings *settings)
{
    const char *output = getenv(OPTION_PREFIX "OUTPUT");
    if (settings->view.common.format != FORMAT_TEXT && !settings->view.common.output) {
        say_error("--format needs --report FILE, since the standard output is the program's");
        return false;
    }
    if (!launch_prepare(&settings->options) || !can_write(settings->view.common.output))
        return false;
    if (!options_track(&settings->options)) {
        say_error("check needs a mode that tracks: full or track");
        return false;
    }
    unsetenv(OPTION_PREFIX "LEAK_EXIT_CODE"); /* a launcher would take it for a worker's failure */
    return (output && *output && *settings->options.output) || make_folder(settings);
}

/* The folder also has those of processes that could not join. */
static bool list_captures(const struct settings *settings, const struct members *members,
                          struct path_list *captures)
{
    if (settings->folder)
        return find_captures(&settings->folder, 1, members->arena, captures);
    for (size_t i = 0; i < members->count; i++)
        *APPEND(members->arena, captures->items, captures->count) = members->all[i].path;
    return true;
}

static bool note_peaks(struct report *report, struct size_option budget)
{
    bool over = false;
    for (size_t i = 0; i < report->process_count; i++) {
        const struct process *process = &report->processes[i];
        uint64_t total = process->device_count ? process->devices->memory.total_bytes : 0;
        uint64_t peak = process->totals.peak_live_bytes,
                 most = options_bytes(budget, total, NO_LIMIT);
        if (peak <= most)
            continue;
        if (!over)
            report->headline = arena_printf(
                report->arena, "the peak of %s, %s (%llu bytes), is over the budget of %s; %s",
                process_label(process).text, human_bytes(peak).text, (unsigned long long)peak,
                human_bytes(most).text, report->headline);
        over = true;
    }
    return over;
}

static int judge(const struct settings *settings, const struct path_list *captures)
{
    struct load_options load = {BUILD_DEFAULTS,
                                *settings->options.suppress ? settings->options.suppress : NULL};
    load.build.with_levels = settings->view.common.format == FORMAT_HTML;
    struct report *report = load_report(captures, &load);
    if (!report)
        return STATUS_FAILED;
    for (size_t i = 0; settings->folder && i < report->process_count; i++)
        report->processes[i].path = "";
    bool found = note_peaks(report, settings->max_peak);
    found = found || report_has_finding(report) || report_has_stray_use(report);
    struct text text;
    print_exit_report(&text, STDERR_FILENO, report);
    text_send(&text, STDERR_FILENO);
    int status = settings->view.common.output ? show_report(report, &settings->view) : 0;
    report_free(report);
    int wanted =
        settings->options.leak_exit_code ? settings->options.leak_exit_code : STATUS_FINDING;
    return found ? wanted : status;
}

/* A shell stops its script only if the command died of the interrupt. */
static int status_of_program(int status)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int check(char **program, const struct settings *settings)
{
    struct members members = {.arena = arena_new()};
    struct path_list captures = {0};
    int ended = members_listen(&members) ? job_run(program, &members) : -1, verdict = STATUS_FAILED;
    if (ended >= 0 && list_captures(settings, &members, &captures))
        verdict = captures.count ? judge(settings, &captures) : 0;
    if (ended == 0 && !captures.count && !members.count)
        say_error("nothing to check: no process of the job was seen to use CUDA");
    if (settings->folder)
        nftw(settings->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    arena_free(members.arena);
    if (ended > 0)
        return status_of_program(ended);
    return !verdict && members.incomplete ? STATUS_FAILED : verdict;
}

int check_command(int argc, char **argv)
{
    static struct settings settings;
    const struct flag flags[] = {{"max-peak", parse_size, &settings.max_peak, 0},
                                 {"report", parse_text, &settings.view.common.output, 0},
                                 {"format", parse_format, &settings.view.common.format, 0},
                                 {0}};
    const struct usage usage = {help, flags, true, true, 1, INT_MAX, "a program"};
    settings.view.common.load.build = BUILD_DEFAULTS;
    parse_size("none", &settings.max_peak);
    int status = flags_parse(&usage, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    return prepare(&settings) ? check(argv + optind, &settings) : STATUS_FAILED;
}
