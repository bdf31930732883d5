#include "tools/report/model/load.h"

#include "tools/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HEAD_BYTES = 256, TELLING_BYTES = 32 };

/* Returns how many bytes were read; `head` must be zeroed. */
static ssize_t read_head(const char *path, char head[HEAD_BYTES])
{
    int fd = open_regular_file(path);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, head, HEAD_BYTES - 1);
    close(fd);
    return size;
}

bool file_is_capture(const char *path)
{
    char head[HEAD_BYTES] = "";
    return read_head(path, head) > 0 && capture_recognised(head);
}

/* A folder may hold other JSON. A file that has a capture's name but too little in it to tell is
 * kept, so that the user hears that it is broken. */
static bool belongs_in_report(const char *path)
{
    char head[HEAD_BYTES] = "";
    return file_is_capture(path) ||
           (starts_with(base_name(path), "cupool.") && read_head(path, head) < TELLING_BYTES);
}

static int has_json_name(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && extension && strcmp(extension, ".json") == 0;
}

static bool find_in_folder(const char *folder, struct arena *arena, struct path_list *found)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, has_json_name, versionsort);
    if (count < 0) {
        say_error("%s: %s", folder, strerror(errno));
        return false;
    }
    const char *slash = *base_name(folder) ? "/" : "";
    for (int i = 0; i < count; i++) {
        size_t size = strlen(folder) + strlen(entries[i]->d_name) + 2;
        char *path = arena_array(arena, size, 1);
        snprintf(path, size, "%s%s%s", folder, slash, entries[i]->d_name);
        if (belongs_in_report(path))
            *APPEND(arena, found->items, found->count) = path;
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool find_captures(char *const *inputs, size_t count, struct arena *arena, struct path_list *found)
{
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (stat(inputs[i], &status) != 0 || !S_ISDIR(status.st_mode))
            *APPEND(arena, found->items, found->count) = inputs[i];
        else if (!find_in_folder(inputs[i], arena, found))
            return false;
    }
    return true;
}

struct progress {
    double next_time;
    bool shown;
};

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void show_progress(struct progress *progress, size_t done, size_t total)
{
    if (seconds_now() < progress->next_time || !isatty(STDERR_FILENO))
        return;
    fprintf(stderr, "\rcupool: reading capture %zu of %zu", done + 1, total);
    *progress = (struct progress){seconds_now() + 0.1, true};
}

static bool add_file(struct builder *builder, const char *path, struct failure *failure)
{
    char *text = read_text(path, CAPTURE_MAX_BYTES, failure);
    struct capture *capture = text ? capture_parse(text, builder_arena(builder), failure) : NULL;
    bool good = capture;
    if (good)
        builder_add(builder, capture, path);
    capture_free(capture);
    free(text);
    return good;
}

struct report *load_report(const struct path_list *captures, const struct load_options *options)
{
    struct build_options build = options->build;
    build.merge_by_line = captures->count > 1;
    struct builder *builder = builder_new(&build, captures->count);
    struct failure failure;
    const char *path = options->suppress;
    bool good = !path || builder_suppress(builder, path, &failure);

    struct progress progress = {seconds_now() + 0.5, false};
    for (size_t i = 0; good && i < captures->count; i++) {
        show_progress(&progress, i, captures->count);
        path = captures->items[i];
        good = add_file(builder, path, &failure);
    }
    if (progress.shown)
        fputs("\r\033[K", stderr);

    struct report *report = builder_finish(builder);
    if (good)
        return report;
    say_error("%s: %s", path, failure.message);
    report_free(report);
    return NULL;
}

struct report *load_inputs(char *const *inputs, size_t count, const struct load_options *options)
{
    struct arena *arena = arena_new();
    struct path_list captures = {0};
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        size_t before = captures.count;
        good = find_captures(&inputs[i], 1, arena, &captures);
        if (good && captures.count == before) {
            say_error("%s: no captures in this folder", inputs[i]);
            good = false;
        }
    }
    struct report *report = good ? load_report(&captures, options) : NULL;
    arena_free(arena);
    return report;
}
