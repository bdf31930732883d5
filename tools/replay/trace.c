/* Lines, the header and rows of a trace. Nothing is kept of a row once the next is read, so a trace
 * may be far larger than memory. */
#include "tools/replay/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "tools/base/arena.h"
#include "tools/replay/fields.h"

#define DAY_NS (86400 * (uint64_t)1000000000)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SEPARATORS ",;\t|"

enum { MAX_LINES_BEFORE_HEADER = 100 };

enum column { ACTION, POINTER, SIZE, TIME, KIND, DEVICE, CONTEXT, FLAGS, THREAD, COLUMN_COUNT };
static const char *const COLUMNS[] = {"Action", "Pointer", "Size",  "Time",   "Kind",
                                      "Device", "Context", "Flags", "Thread", NULL};

struct trace {
    gzFile file;
    uint64_t line_number;
    char separator;              /* 0 until the header is found */
    int positions[COLUMN_COUNT]; /* -1: absent */
    int field_count;
    bool clock_started;
    uint64_t time_of_day, time_ns;
    char problem[256];
    char line[TRACE_MAX_LINE + 1];
};

struct trace *trace_open(int descriptor)
{
    struct trace *trace = must_have(calloc(1, sizeof *trace));
    trace->file = must_have(gzdopen(descriptor, "rb"));
    return trace;
}

void trace_close(struct trace *trace)
{
    gzclose(trace->file);
    free(trace);
}

const char *trace_problem(const struct trace *trace)
{
    return trace->problem[0] ? trace->problem : NULL;
}

bool trace_has_times(const struct trace *trace)
{
    return trace->positions[TIME] >= 0;
}

static bool refuse_file(struct trace *trace, const char *reason)
{
    if (!trace_problem(trace))
        snprintf(trace->problem, sizeof trace->problem, "%s", reason);
    return false;
}

bool trace_refuse(struct trace *trace, const char *format, ...)
{
    char reason[sizeof trace->problem];
    int used = snprintf(reason, sizeof reason, "line %" PRIu64 ": ", trace->line_number);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason + used, sizeof reason - (size_t)used, format, arguments);
    va_end(arguments);
    return refuse_file(trace, reason);
}

bool trace_rewind(struct trace *trace)
{
    if (gzrewind(trace->file) != 0)
        return refuse_file(trace, "several passes need a file, not a pipe");
    trace->line_number = trace->time_ns = 0;
    trace->separator = '\0';
    trace->clock_started = false;
    return true;
}

static bool ended_cleanly(struct trace *trace)
{
    int error;
    gzerror(trace->file, &error);
    if (error == Z_OK)
        return true;
    return refuse_file(trace, error == Z_ERRNO       ? strerror(errno)
                              : error == Z_BUF_ERROR ? "truncated: the gzip data ends early"
                                                     : "the gzip data is damaged");
}

/* The next line, ended by LF, CRLF or CR; or NULL. */
static char *read_line(struct trace *trace)
{
    if (++trace->line_number > TRACE_MAX_LINES) {
        trace_refuse(trace, "past the limit of %d lines", TRACE_MAX_LINES);
        return NULL;
    }
    size_t length = 0;
    int c;
    while ((c = gzgetc(trace->file)) > 0 && c != '\n' && c != '\r' && length < TRACE_MAX_LINE)
        trace->line[length++] = (char)c;
    trace->line[length] = '\0';

    if (c == '\r') {
        int next = gzgetc(trace->file);
        if (next >= 0 && next != '\n')
            gzungetc(next, trace->file);
    } else if (c == 0) {
        trace_refuse(trace, "not a trace: it is binary or UTF-16, and a trace is CSV in UTF-8");
    } else if (c > 0 && c != '\n') {
        trace_refuse(trace, "not a trace: the line is longer than %d bytes", TRACE_MAX_LINE);
    } else if (c < 0 && (!ended_cleanly(trace) || length == 0)) {
        return NULL;
    }
    if (trace_problem(trace))
        return NULL;
    return trace->line + (strncmp(trace->line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
}

static char *read_filled_line(struct trace *trace)
{
    char *line;
    do
        line = read_line(trace);
    while (line && !line[strspn(line, SEPARATORS " \"\x1a")]);
    return line;
}

static int index_of(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

static bool try_header(struct trace *trace, const char *line, char separator)
{
    char *copy = must_have(strdup(line));
    int count = 0, repeated = -1;
    for (int column = 0; column < COLUMN_COUNT; column++)
        trace->positions[column] = -1;
    for (char *rest = copy; rest; count++) {
        const char *name = field_next(&rest, separator);
        int column = index_of(name, COLUMNS);
        if (column >= 0 && trace->positions[column] >= 0)
            repeated = column;
        if (column >= 0)
            trace->positions[column] = count;
        if (*name)
            trace->field_count = count + 1;
    }
    free(copy);
    if (trace->positions[ACTION] < 0 || trace->positions[POINTER] < 0 || trace->positions[SIZE] < 0)
        return false;
    trace->separator = separator;
    return repeated < 0 || trace_refuse(trace, "two columns are named %s", COLUMNS[repeated]);
}

static bool read_header(struct trace *trace)
{
    int lines = 0;
    for (char *line; lines < MAX_LINES_BEFORE_HEADER && (line = read_filled_line(trace)); lines++) {
        if (strstr(line, "\"cupool_capture\""))
            return refuse_file(trace, "this is a capture, for `cupool report`; record a trace "
                                      "with `cupool run --trace=FILE`");
        for (const char *separator = SEPARATORS; *separator; separator++)
            if (try_header(trace, line, *separator))
                return true;
    }
    return refuse_file(trace, lines == 0 ? "the file is empty"
                                         : "not a trace: found no header with the columns Action, "
                                           "Pointer and Size");
}

/* Fills in the fields of the columns that the trace has. */
static bool split_row(struct trace *trace, char *line, const char *fields[COLUMN_COUNT])
{
    int count = 0;
    for (; line; count++) {
        const char *field = field_next(&line, trace->separator);
        if (count >= trace->field_count && *field)
            return trace_refuse(trace, "more fields than the header's %d", trace->field_count);
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (trace->positions[column] == count)
                fields[column] = field;
    }
    return count >= trace->field_count ||
           trace_refuse(trace, "truncated: %d of the header's %d fields", count,
                        trace->field_count);
}

static bool refuse_field(struct trace *trace, const char *const *fields, enum column column,
                         const char *expected)
{
    return trace_refuse(trace, "%s is \"%.40s\"; expected %s", COLUMNS[column], fields[column],
                        expected);
}

/* Threads log slightly out of order, and a long step back is midnight. */
static void advance_clock(struct trace *trace, uint64_t time_of_day)
{
    uint64_t step = (time_of_day + 2 * DAY_NS - trace->time_of_day) % DAY_NS;
    if (trace->clock_started && step > DAY_NS - DAY_NS / 24)
        return;
    if (trace->clock_started)
        trace->time_ns += step;
    trace->time_of_day = time_of_day;
    trace->clock_started = true;
}

static bool parse_block(struct trace *trace, const char *const *fields, struct trace_row *row)
{
    if (!field_hexadecimal(fields[POINTER], &row->pointer))
        return refuse_field(trace, fields, POINTER, "a hexadecimal address");
    if (!field_decimal(fields[SIZE], &row->size) || row->size > TRACE_MAX_SIZE)
        return refuse_field(trace, fields, SIZE, "bytes in plain digits, up to 2^48");
    if (!kind_is(row->kind, ON_HOST) && fields[DEVICE] &&
        (!field_decimal(fields[DEVICE], &row->device) || row->device >= TRACE_MAX_DEVICES))
        return refuse_field(trace, fields, DEVICE, "an ordinal below 256");
    if (fields[CONTEXT] && !field_decimal(fields[CONTEXT], &row->context))
        return refuse_field(trace, fields, CONTEXT, "a number");
    if (fields[FLAGS] && !field_decimal(fields[FLAGS], &row->flags) &&
        !field_hexadecimal(fields[FLAGS], &row->flags))
        return refuse_field(trace, fields, FLAGS, "a number");
    return true;
}

static bool parse_row(struct trace *trace, const char *const *fields, struct trace_row *row)
{
    int action = index_of(fields[ACTION], trace_actions);
    if (action < 0)
        return refuse_field(trace, fields, ACTION, "allocate, free, allocate failure or reclaim");
    int kind = fields[KIND] ? index_of(fields[KIND], kind_names) : KIND_DEVICE;
    if (kind < 0)
        return refuse_field(trace, fields, KIND, "a kind of memory that this version knows");
    if (fields[TIME]) {
        uint64_t time_of_day;
        if (!field_time_of_day(fields[TIME], &time_of_day))
            return refuse_field(trace, fields, TIME, "a time such as 13:05:02.123456");
        advance_clock(trace, time_of_day);
    }
    *row = (struct trace_row){.action = action, .kind = kind, .time_ns = trace->time_ns};
    /* It only helps to pair rows, so a damaged cell is not worth a refusal. */
    if (fields[THREAD] && !field_decimal(fields[THREAD], &row->thread))
        row->thread = 0;
    /* A failed call has no block, and its size may be anything. */
    return action == TRACE_FAILURE || parse_block(trace, fields, row);
}

bool trace_next(struct trace *trace, struct trace_row *row)
{
    if (trace_problem(trace) || (!trace->separator && !read_header(trace)))
        return false;
    for (char *line; (line = read_filled_line(trace));) {
        const char *fields[COLUMN_COUNT] = {[ACTION] = "", [POINTER] = "", [SIZE] = ""};
        if (!split_row(trace, line, fields))
            return false;
        /* Logs joined end to end repeat their header. */
        if (strcasecmp(fields[ACTION], COLUMNS[ACTION]) != 0)
            return parse_row(trace, fields, row);
    }
    return false;
}
