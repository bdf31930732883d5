/* `cupool replay`: its arguments and its progress. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "shim/options/values.h"
#include "tools/command/command.h"
#include "tools/command/flags.h"
#include "tools/command/replay/fields.h"
#include "tools/command/replay/print.h"
#include "tools/report/report.h"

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

struct arguments {
    const char *path, *memory, *host_memory, *passes, *format;
    bool help;
};

static enum flag_result take_flag(char ***cursor, struct arguments *arguments)
{
    const struct {
        const char *name, **value;
    } flags[] = {{"--memory", &arguments->memory},
                 {"--host-memory", &arguments->host_memory},
                 {"--passes", &arguments->passes},
                 {"--format", &arguments->format}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        enum flag_result result = flag_take_value(cursor, flags[i].name, flags[i].value);
        if (result != FLAG_OTHER)
            return result;
    }
    return flag_take_option(cursor, "replay");
}

static bool read_arguments(char **cursor, struct arguments *arguments)
{
    int paths = 0;
    for (bool flags_ended = false; *cursor;) {
        if (!flags_ended && flag_is_help(*cursor))
            return arguments->help = true;
        if (!flags_ended && strcmp(*cursor, "--") == 0) {
            flags_ended = true;
            cursor++;
            continue;
        }
        enum flag_result result = flags_ended ? FLAG_OTHER : take_flag(&cursor, arguments);
        if (result == FLAG_BAD)
            return false;
        if (result == FLAG_OTHER) {
            arguments->path = *cursor++;
            paths++;
        }
    }
    if (paths != 1)
        say_error("replay needs one trace; see `cupool replay --help`");
    return paths == 1;
}

static bool read_memory(const char *flag, const char *text, uint64_t *bytes)
{
    struct size_option size;
    if (parse_size(text, &size) || size.form != SIZE_BYTES || size.bytes == 0 ||
        size.bytes > TRACE_MAX_SIZE) {
        say_error("%s=%s: expected a size such as 80G, up to 256T", flag, text);
        return false;
    }
    *bytes = size.bytes;
    return true;
}

static bool read_settings(const struct arguments *arguments, struct replay_settings *settings)
{
    uint64_t passes;
    if (!field_decimal(arguments->passes, &passes) || passes < 1 || passes > REPLAY_MAX_PASSES) {
        say_error("--passes=%s: expected 1 to %d", arguments->passes, REPLAY_MAX_PASSES);
        return false;
    }
    settings->passes = (unsigned)passes;
    if (strcmp(arguments->format, "text") != 0 && strcmp(arguments->format, "json") != 0) {
        say_error("--format=%s: expected text or json", arguments->format);
        return false;
    }
    return read_memory("--memory", arguments->memory, &settings->device_bytes) &&
           read_memory("--host-memory", arguments->host_memory, &settings->host_bytes);
}

static void show_progress(unsigned pass, uint64_t rows)
{
    fprintf(stderr, "\r\033[Kpass %u: %s rows", pass, human_count(rows).text);
}

int replay_command(int argc, char **argv)
{
    (void)argc;
    struct arguments arguments = {
        .memory = "80G", .host_memory = "256G", .passes = "1", .format = "text"};
    if (!read_arguments(argv + 1, &arguments))
        return STATUS_FAILED;
    if (arguments.help) {
        fputs(USAGE, stdout);
        return 0;
    }
    struct options options;
    struct replay_settings settings = {.options = &options,
                                       .progress = isatty(STDERR_FILENO) ? show_progress : NULL};
    if (!read_settings(&arguments, &settings) || !flags_read_options(&options))
        return STATUS_FAILED;

    bool piped = strcmp(arguments.path, "-") == 0;
    int descriptor = piped ? dup(STDIN_FILENO) : open(arguments.path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        say_error("%s: %s", arguments.path, strerror(errno));
        return STATUS_FAILED;
    }
    struct trace *trace = trace_open(descriptor);
    struct replay_result result;
    bool replayed = replay_trace(trace, &settings, &result);
    if (settings.progress)
        fputs("\r\033[K", stderr);

    if (!replayed)
        say_error("%s: %s", piped ? "standard input" : arguments.path, trace_problem(trace));
    else if (strcmp(arguments.format, "json") == 0)
        replay_print_json(&result, settings.passes, trace_has_times(trace));
    else
        replay_print_text(&result, settings.passes, trace_has_times(trace));
    trace_close(trace);
    return replayed ? 0 : STATUS_FAILED;
}
