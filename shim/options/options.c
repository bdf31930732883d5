#include "shim/options/options.h"

#include <stdio.h>
#include <string.h>

#define FIELD(name) offsetof(struct options, name)
#define QUOTED_MAX 80

const struct option_row OPTION_TABLE[] = {
    {"MODE", "full",
     "full: cache and track. pool: no files or report. track: no caching. off: nothing.",
     parse_mode, FIELD(mode)},
    {"MAX_CACHED", "auto",
     "Idle bytes per device. Auto: live + idle stays within twice the peak live (or the peak + "
     "1 GiB if more), and idle within 25% of the device.",
     parse_size_or_auto, FIELD(max_cached)},
    {"MAX_CACHED_HOST", "auto",
     "Idle pinned bytes. Auto: as above, within 5% of the RAM that the process may use.",
     parse_size_or_auto, FIELD(max_cached_host)},
    {"MAX_CACHED_REGISTERED", "0", "Bytes kept registered after cuMemHostUnregister.", parse_size,
     FIELD(max_cached_registered)},
    {"MAX_BLOCK", "none", "Larger blocks are never cached.", parse_size, FIELD(max_block)},
    {"MAX_SLACK", "1%",
     "Bytes, over all live blocks of a device, handed out beyond what the driver would have used.",
     parse_size, FIELD(max_slack)},
    {"LIMIT", "none",
     "Cap on the process's allocations per device. Past it the program gets out-of-memory, and "
     "cuMemGetInfo agrees.",
     parse_limit, FIELD(limit)},
    {"DECAY", "2s", "A block idle this long goes back to the driver. off keeps it.", parse_duration,
     FIELD(decay_ns)},
    {"FREE", "wait",
     "fence: a device free orders the GPU's work but does not block the host. Wrong for a program "
     "that reads results after a free with no other wait.",
     parse_free_mode, FIELD(free_mode)},
    {"COPY_THREADS", "auto",
     "Threads that stage large pageable copies, the caller's included. Auto: half the CPUs, up to "
     "8, and none under 4 CPUs. 0 leaves them to the driver.",
     parse_threads, FIELD(copy_threads)},
    {"FILL", "none", "zero or poison (bytes of 0xFF): what a new device or pinned block holds.",
     parse_fill, FIELD(fill)},
    {"OUTPUT", "cupool.%e.%p.json",
     "The capture: %e program, %p pid, %h host, %r rank, %q{VAR} a variable. none for no file.",
     parse_path_pattern, FIELD(output)},
    {"LOG", "stderr",
     "Where the report and warnings go: stderr, stdout, a path with the same patterns, or none.",
     parse_log, FIELD(log)},
    {"INTERVAL", "5s", "How often the capture is refreshed while the program runs, or off.",
     parse_duration, FIELD(interval_ns)},
    {"STACK_DEPTH", "64", "Frames kept, native and Python each, up to 256.", parse_stack_depth,
     FIELD(stack_depth)},
    {"TRACE", "none", "A CSV file of every call, with the same patterns.", parse_path_pattern,
     FIELD(trace)},
    {"SUPPRESS", "none", "A file of leak:pattern lines, as LeakSanitizer reads.", parse_path,
     FIELD(suppress)},
    {"LEAK_EXIT_CODE", "0", "If not 0, the exit status of an otherwise successful run that leaked.",
     parse_exit_code, FIELD(leak_exit_code)},
    {"SIGNAL", "none", "A signal, such as USR2, that empties the cache and refreshes the capture.",
     parse_signal, FIELD(signal)},
    {"MIN_GROWTH", "16M", "Smaller growth is mentioned, but is no alarm.", parse_size,
     FIELD(min_growth)},
    {"TENSORS", "on", "Track each block inside a framework's pool, with that pool left on.",
     parse_switch, FIELD(tensors)},
    {"WHY", "off", "Walk Python's heap to say what keeps the memory.", parse_switch, FIELD(why)},
    {"GUARD", "off",
     "on: find writes just outside a device or pinned block, and to a freed one. launch: check "
     "after each kernel too, and name it.",
     parse_guard, FIELD(guard)},
    {"GUARD_BEFORE", "512",
     "The red zone before a block, rounded up to 512 bytes, or to 4K for pinned memory. 0 lets a "
     "block be shared by IPC.",
     parse_zone, FIELD(guard_before)},
    {"GUARD_AFTER", "4K", "The red zone after a block, from its exact end.", parse_zone,
     FIELD(guard_after)},
    {"QUARANTINE", "256M",
     "How much freed memory the guard holds back from reuse, of each context's device memory and "
     "of its pinned memory.",
     parse_size, FIELD(quarantine)},
    {"SEE_THROUGH", "off",
     "As a flag of cupool run: switch off the frameworks' own pools. It is for JAX and for "
     "guarding each tensor, and changes how PyTorch behaves.",
     parse_switch, FIELD(see_through)},
};

const size_t OPTION_COUNT = sizeof OPTION_TABLE / sizeof *OPTION_TABLE;

const char *options_set(struct options *options, const struct option_row *row, const char *text)
{
    return row->parse(*text ? text : row->fallback, (char *)options + row->offset);
}

void options_set_defaults(struct options *options)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        options_set(options, &OPTION_TABLE[i], "");
}

static const struct option_row *find_row(const char *name, size_t length)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (strncmp(OPTION_TABLE[i].name, name, length) == 0 && !OPTION_TABLE[i].name[length])
            return &OPTION_TABLE[i];
    return NULL;
}

/* Control characters would reach a terminal. */
static void make_printable(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
}

int options_read(struct options *options, char *const *environment,
                 void (*complain)(const char *problem, void *context), void *context)
{
    int complaints = 0;
    options_set_defaults(options);
    for (; environment && *environment; environment++) {
        const char *entry = *environment, *equals = strchr(entry, '=');
        if (!equals || strncmp(entry, OPTION_PREFIX, strlen(OPTION_PREFIX)) != 0)
            continue;
        const char *name = entry + strlen(OPTION_PREFIX);
        const struct option_row *row = find_row(name, (size_t)(equals - name));
        const char *expected = row ? options_set(options, row, equals + 1) : NULL;
        if (row && !expected)
            continue;
        char problem[256];
        snprintf(problem, sizeof problem, "%.*s: %s%s", QUOTED_MAX, entry,
                 row ? "expected " : "no such option", row ? expected : "");
        make_printable(problem);
        complain(problem, context);
        complaints++;
    }
    return complaints;
}

uint64_t options_bytes(struct size_option size, uint64_t total, uint64_t automatic)
{
    switch (size.form) {
    case SIZE_BYTES:
        return size.bytes;
    case SIZE_PERCENT:
        return (uint64_t)((double)total * size.percent / 100);
    case SIZE_AUTO:
        return automatic;
    default:
        return UINT64_MAX;
    }
}
