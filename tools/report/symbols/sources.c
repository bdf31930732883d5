#include "tools/report/symbols/sources.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILE_BYTES = 16 << 20, MAX_LINE_BYTES = 300 };

struct source_file {
    const char **lines;
    size_t count;
};

static void **slot_of(struct source_finder *finder, const char *file, uint32_t line)
{
    const uintptr_t key[] = {(uintptr_t)file, line};
    return table_slot(finder->capture->arena, &finder->lines, key, sizeof key);
}

struct source_finder source_finder_for(struct capture *capture, struct arena *lasting)
{
    struct source_finder finder = {lasting, capture, NULL, NULL};
    for (const struct source_line *each = capture->sources;
         each < capture->sources + capture->source_count; each++)
        *slot_of(&finder, each->file, each->line) = (void *)each->text;
    return finder;
}

static struct source_file *read_file(const struct capture *capture, const char *path)
{
    struct source_file *file = arena_array(capture->arena, 1, sizeof *file);
    struct stat status;
    struct failure unused;
    bool fit = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
               status.st_size > 0 && (uint64_t)status.st_mtime <= capture->process.started;
    char *text = fit ? read_text(path, MAX_FILE_BYTES, &unused) : NULL;
    char *rest = text ? arena_copy(capture->arena, text, strlen(text) + 1, 1) : NULL;
    free(text);
    while (rest)
        *APPEND(capture->arena, file->lines, file->count) = strsep(&rest, "\n");
    return file;
}

const char *source_of(struct source_finder *finder, const struct frame *frame)
{
    struct capture *capture = finder->capture;
    void **known = slot_of(finder, frame->file, frame->line);
    if (*known || !frame->line)
        return *known;
    void **slot = table_slot(capture->arena, &finder->files, &frame->file, sizeof frame->file);
    const struct source_file *file = *slot ? *slot : (*slot = read_file(capture, frame->file));
    if (frame->line > file->count)
        return NULL;
    const char *line = file->lines[frame->line - 1];
    line += strspn(line, " \t");
    size_t length = strcspn(line, "\r");
    const char *text = arena_printf(finder->lasting, "%.*s",
                                    length < MAX_LINE_BYTES ? (int)length : MAX_LINE_BYTES, line);
    *APPEND(capture->arena, capture->sources, capture->source_count) =
        (struct source_line){frame->file, text, frame->line};
    return *known = (void *)text;
}
