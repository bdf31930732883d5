#include "tools/report/views/text_locations.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { FOLDER_WIDTH = 16, NAME_WIDTH = 32, CALLER_WIDTH = 40, SHORTEST_CALLER = 12 };

/* Relative to the current folder if it lies there; a long folder is then cut to its last part.
 * The file's name plays no part, so that the files of one folder read alike. */
static const char *short_path(const char *path)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    if (length > 1 && starts_with(path, folder) && path[length] == '/')
        path += length + 1;
    const char *name = base_name(path);
    if (name - path <= FOLDER_WIDTH)
        return path;
    const char *slash = memrchr(path, '/', (size_t)(name - 1 - path));
    return slash && name - (slash + 1) <= FOLDER_WIDTH ? slash + 1 : name;
}

/* A long C++ name loses its outer scopes first: the end of it says most. */
static void put_function(struct text *text, enum style style, size_t width, const char *name)
{
    static const char dots[] = "...";
    for (const char *scope = name; strlen(name) > width && (scope = strstr(scope, "::"));) {
        scope += strlen("::");
        if (strlen(dots) + strlen(scope) <= width && strstr(scope, "::")) {
            put(text, style, "%s%s", dots, scope);
            return;
        }
    }
    put_fitted(text, style, width, name);
}

static void put_frame(struct text *text, const struct frame *frame, enum style style,
                      const char *file, size_t width)
{
    char location[PATH_MAX + 16] = "";
    if (*file && frame->line)
        snprintf(location, sizeof location, " %s:%" PRIu32, file, frame->line);
    else if (*file)
        snprintf(location, sizeof location, " %s", file);
    else if (frame->named && *frame->module)
        snprintf(location, sizeof location, " (%s)", base_name(frame->module));
    /* A library's name is worth less than its function's, and follows as the holder anyway. */
    if (!*file && frame->holder && strlen(frame->function) + strlen(location) > width)
        *location = '\0';
    size_t length = strlen(location);
    put_function(text, style, width > length ? width - length : 0, frame->function);
    put(text, style == BOLD ? CYAN : style, "%s", location);
}

void put_location(struct text *text, const struct frame *frame, size_t reserve)
{
    size_t room = text_room(text);
    put_frame(text, frame, BOLD, short_path(frame->file), room > reserve ? room - reserve : 0);
}

/* Callers worth naming are the user's; where there is no user's frame, packages' will do. */
static size_t next_caller(const struct call_stack *stack, size_t index)
{
    while (++index < stack->count && stack->frames[index]->owner > stack->where->owner)
        continue;
    return index;
}

bool has_callers(const struct call_stack *stack)
{
    return next_caller(stack, stack->where_index) < stack->count;
}

void put_callers(struct text *text, const struct call_stack *stack, const char *lead)
{
    static const char more[] = " < ...";
    size_t first = next_caller(stack, stack->where_index);
    for (size_t i = first; i < stack->count; i = next_caller(stack, i)) {
        const struct frame *frame = stack->frames[i];
        const char *file = base_name(frame->file);
        size_t function = strlen(frame->function);
        size_t location = strlen(*file ? file : base_name(frame->module)) + strlen(" :12345");
        size_t width = (function < CALLER_WIDTH ? function : CALLER_WIDTH) + location;
        size_t marks = strlen(" < ") + (next_caller(stack, i) < stack->count ? strlen(more) : 0);
        size_t room = text_room(text) > marks ? text_room(text) - marks : 0;
        if (i == first && width > room && room >= location + SHORTEST_CALLER)
            width = room;
        if (width > room) {
            put(text, DIM, "%s", i == first ? "" : more);
            return;
        }
        put(text, DIM, "%s", i == first ? lead : " < ");
        put_frame(text, frame, PLAIN, file, width);
    }
}

void print_stack(struct text *text, size_t indent, const struct call_stack *stack,
                 const struct call_stack *previous)
{
    size_t shared = 0;
    while (previous && shared < previous->count && shared + stack->where_index + 1 < stack->count &&
           stack->frames[stack->count - 1 - shared] ==
               previous->frames[previous->count - 1 - shared])
        shared++;
    shared = shared > 1 ? shared : 0;
    for (size_t i = 0; i < stack->count - shared; i++) {
        const struct frame *frame = stack->frames[i];
        put(text, PLAIN, "%*s%s", (int)indent, "", i == stack->where_index ? "> " : "  ");
        put_frame(text, frame, frame->owner == CODE_USER ? PLAIN : DIM, frame->file, SIZE_MAX);
        end_line(text);
    }
    if (shared)
        put(text, DIM, "%*s  ... and the last %zu frames of the stack above", (int)indent, "",
            shared);
    else if (stack->truncated)
        put(text, DIM, "%*s  ... cut off at CUPOOL_STACK_DEPTH", (int)indent, "");
    if (text->column)
        end_line(text);
}

void print_source(struct text *text, size_t indent, const char *source)
{
    if (!source)
        return;
    put(text, DIM, "%*s| ", (int)indent, "");
    put_fitted(text, PLAIN, text_room(text), source);
    end_line(text);
}

struct short_text process_label(const struct process *process)
{
    struct short_text label;
    if (process->rank >= 0)
        snprintf(label.text, sizeof label.text, "rank %" PRId64, process->rank);
    else
        snprintf(label.text, sizeof label.text, "pid %" PRIu64, process->pid);
    return label;
}

void put_process(struct text *text, const struct process *process)
{
    put_fitted(text, PLAIN, NAME_WIDTH, base_name(process->program));
    put(text, PLAIN, ", pid %" PRIu64, process->pid);
    if (process->rank >= 0) {
        put(text, PLAIN, ", %s on ", process_label(process).text);
        put_fitted(text, PLAIN, NAME_WIDTH, process->host);
    }
}
