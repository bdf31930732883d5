/* `cupool replay`: its arguments and its progress. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/cli/report_flags.h"
#include "tools/replay/print.h"

static const char USAGE[] =
    "usage: cupool replay [OPTION...] TRACE\n"
    "\n"
    "Runs a trace through the pool's policy, with no GPU, and prints hits, driver\n"
    "calls and peak memory. TRACE is from `cupool run --trace`, an RMM log, or any\n"
    "CSV with the columns Action, Pointer and Size. It may be gzipped; - is stdin.\n"
    "\n"
    "  --memory=80G        the size of each device\n"
    "  --host-memory=256G  the RAM, for pinned blocks\n"
    "  --passes=1          how often to run the trace, keeping the cache; blocks\n"
    "                      left live at the end of a pass are freed\n"
    "  --format=text       or json\n"
    "\n"
    "It also takes the flags and variables of `cupool help options`. These matter:\n"
    "--mode, --max-cached, --max-cached-host, --max-block, --max-slack, --limit and,\n"
    "if the trace has times, --decay.\n";

static const char *parse_memory(const char *text, void *bytes)
{
    struct size_option size;
    if (parse_size(text, &size) || size.form != SIZE_BYTES || !size.bytes ||
        size.bytes > TRACE_MAX_SIZE)
        return "a size such as 80G, up to 256T";
    *(uint64_t *)bytes = size.bytes;
    return NULL;
}

static const char *parse_passes(const char *text, void *passes)
{
    int number;
    if (parse_number(text, &number) || number < 1 || number > REPLAY_MAX_PASSES)
        return "1 to 100";
    *(unsigned *)passes = (unsigned)number;
    return NULL;
}

static void show_progress(unsigned pass, uint64_t rows)
{
    fprintf(stderr, "\r\033[Kpass %u: %s rows", pass, human_count(rows).text);
}

int replay_command(int argc, char **argv)
{
    struct options options;
    struct replay_settings settings = {&options, (uint64_t)80 << 30, (uint64_t)256 << 30, 1,
                                       isatty(STDERR_FILENO) ? show_progress : NULL};
    int format = FORMAT_TEXT;
    const struct flag flags[] = {{"memory", parse_memory, &settings.device_bytes, 0},
                                 {"host-memory", parse_memory, &settings.host_bytes, 0},
                                 {"passes", parse_passes, &settings.passes, 0},
                                 {"format", parse_text_or_json, &format, 0},
                                 {0}};
    int status =
        flags_parse(&(struct usage){USAGE, flags, true, false, 1, 1, "one trace"}, argc, argv);
    if (status != FLAGS_PARSED)
        return status;
    if (!flags_read_options(&options))
        return STATUS_FAILED;

    const char *path = argv[optind];
    bool piped = strcmp(path, "-") == 0;
    int descriptor = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        say_error("%s: %s", path, strerror(errno));
        return STATUS_FAILED;
    }
    struct trace *trace = trace_open(descriptor);
    struct replay_result result;
    bool replayed = replay_trace(trace, &settings, &result);
    if (settings.progress)
        fputs("\r\033[K", stderr);

    if (!replayed)
        say_error("%s: %s", piped ? "standard input" : path, trace_problem(trace));
    else if (format == FORMAT_JSON)
        replay_print_json(&result, settings.passes, trace_has_times(trace));
    else
        replay_print_text(&result, settings.passes, trace_has_times(trace));
    trace_close(trace);
    return replayed ? 0 : STATUS_FAILED;
}
