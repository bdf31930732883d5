/* cupool explain: what the library runs, with a capture on standard input, to speak to the user. */
#include "tools/cli/commands.h"
#include "tools/cli/report_flags.h"
#include "tools/report/views/json_view.h"
#include "tools/report/views/text_events.h"
#include "tools/report/views/text_report.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "usage: cupool explain [OPTION...] < CAPTURE\n\n"
    "The library runs this; people want `cupool report`. Prints the exit report to standard\n"
    "error. The status is 1 if the program's own code leaked or grew, else 0.\n\n"
    "  --event INDEX        print only that event of the capture\n"
    "  --sites              print the JSON report to standard output, with no site merged\n"
    "  --save PATH          replace PATH with the capture, its names and its suppressions\n"
    "  --suppress FILE      a file of leak:PATTERN lines\n";

enum { TIME_LIMIT_S = 60 };

struct settings {
    struct build_options build;
    const char *save, *suppress;
};

/* Neither a bad suppression file nor a failed save may cost the user the report. */
static void add_capture(struct builder *builder, struct capture *capture,
                        const struct settings *settings)
{
    struct failure failure;
    if (settings->suppress && !builder_suppress(builder, settings->suppress, &failure) &&
        settings->build.event < 0)
        say_error("%s: %s; nothing is suppressed", settings->suppress, failure.message);
    builder_add(builder, capture, "");
}

static bool save(struct builder *builder, struct capture *capture, const char *path)
{
    struct failure failure;
    signal(SIGXFSZ, SIG_IGN);
    builder_name_frames(builder, capture);
    if (capture_save(capture, path, &failure))
        return true;
    say_error("cannot save the capture as %s: %s", path, failure.message);
    return false;
}

static int print(const struct report *report, const struct settings *settings)
{
    struct text text;
    if (settings->build.keep_sites_apart)
        return write_json(report, stdout) ? 0 : STATUS_FAILED;
    if (settings->build.event >= 0) {
        text_open(&text, STDERR_FILENO);
        print_event_now(&text, report, report->events);
    } else {
        print_exit_report(&text, STDERR_FILENO, report);
    }
    signal(SIGPIPE, SIG_IGN); /* the verdict matters even if nobody reads */
    text_send(&text, STDERR_FILENO);
    return settings->build.event < 0 &&
           (report->verdicts[VERDICT_LEAKED].sites || report_has_finding(report));
}

static int explain(const struct settings *settings)
{
    struct failure failure;
    struct builder *builder = builder_new(&settings->build, 1);
    char *text = read_text("-", CAPTURE_MAX_BYTES, &failure);
    struct capture *capture = text ? capture_parse(text, builder_arena(builder), &failure) : NULL;
    bool good = capture && (settings->build.event < (int)capture->event_count ||
                            fail(&failure, "there is no event %d", settings->build.event));
    bool saved = false;
    if (good) {
        add_capture(builder, capture, settings);
        saved = settings->save && save(builder, capture, settings->save);
    } else {
        say_error("standard input: %s", failure.message);
    }
    capture_free(capture);
    free(text);

    struct report *report = builder_finish(builder);
    if (saved)
        report->processes->path = settings->save;
    int status = good ? print(report, settings) : STATUS_FAILED;
    report_free(report);
    return status;
}

/* The program's end waits for this. A limit that the library has set already stays. After an
 * exec, the signal may be ignored or blocked because the program had it so. */
static void limit_time(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    unsigned given = alarm(0);
    alarm(given ? given : TIME_LIMIT_S);
}

int explain_command(int argc, char **argv)
{
    struct settings settings = {.build = BUILD_DEFAULTS};
    const struct flag flags[] = {{"event", parse_number, &settings.build.event, 0},
                                 {"sites", NULL, &settings.build.keep_sites_apart, 0},
                                 {"save", parse_text, &settings.save, 0},
                                 {"suppress", parse_text, &settings.suppress, 0},
                                 {0}};
    const struct usage usage = {help, flags, .operands = "its capture on standard input"};
    int status = flags_parse(&usage, argc, argv);
    limit_time();
    return status == FLAGS_PARSED ? explain(&settings) : status;
}
