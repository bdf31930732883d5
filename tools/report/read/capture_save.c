/* Writes a capture back with its names, suppressions and sources. The rest of its text is copied as
 * it was, keys that this version does not know included. */
#include "tools/report/read/capture.h"

#include <stdlib.h>

#include "tools/base/json.h"

static json_t *name_json(const struct source_name *name)
{
    return json_pack("{s:s, s:s, s:I}", "function", name->function, "file", name->file, "line",
                     (json_int_t)name->line);
}

static json_t *frame_json(const void *frames, size_t index)
{
    const struct captured_frame *frame = (const struct captured_frame *)frames + index;
    if (frame->python) {
        json_t *object = name_json(frame->names.items);
        object_add(object, "entry", json_boolean(frame->entry));
        return object;
    }
    json_t *names = frame->names.count ? json_array() : NULL;
    for (size_t i = 0; i < frame->names.count; i++)
        list_add(names, name_json(&frame->names.items[i]));
    return json_pack("{s:i, s:I, s:o*}", "module", frame->module, "offset",
                     (json_int_t)(frame->offset & INT64_MAX), "names", names);
}

static void write_frames(FILE *file, const struct capture *capture)
{
    write_json_list(file, frame_json, capture->frames, capture->frame_count);
}

static void write_suppressions(FILE *file, const struct capture *capture)
{
    fputs(capture->suppressions_span.end ? "" : ",\"suppressions\":", file);
    write_json_value(file, texts_to_json(capture->suppressions, capture->suppression_count));
}

static json_t *source_json(const void *sources, size_t index)
{
    const struct source_line *source = (const struct source_line *)sources + index;
    return json_pack("{s:s, s:I, s:s}", "file", source->file, "line", (json_int_t)source->line,
                     "text", source->text);
}

static void write_sources(FILE *file, const struct capture *capture)
{
    fputs(capture->sources_span.end ? "" : ",\"sources\":", file);
    write_json_list(file, source_json, capture->sources, capture->source_count);
}

struct replacement {
    struct span span;
    void (*write)(FILE *, const struct capture *);
};

static int compare_replacements(const void *left, const void *right)
{
    const struct replacement *a = left, *b = right;
    return compare_numbers(a->span.start, b->span.start);
}

static bool write_capture(FILE *file, const void *argument)
{
    const struct capture *capture = argument;
    struct replacement parts[] = {{capture->frames_span, write_frames},
                                  {capture->suppressions_span, write_suppressions},
                                  {capture->sources_span, write_sources}};
    size_t at = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!parts[i].span.end)
            parts[i].span = (struct span){capture->closing_brace, capture->closing_brace};
    qsort(parts, COUNT_OF(parts), sizeof *parts, compare_replacements);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        fwrite(capture->text + at, 1, parts[i].span.start - at, file);
        parts[i].write(file, capture);
        at = parts[i].span.end;
    }
    return fputs(capture->text + at, file) >= 0;
}

bool capture_save(const struct capture *capture, const char *path, struct failure *failure)
{
    return replace_file(path, write_capture, capture, failure);
}
