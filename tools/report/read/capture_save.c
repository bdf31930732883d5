/* Writes a capture back with its names and suppressions. The rest of its text is copied as it was,
 * keys that this version does not know included. */
#include "tools/report/read/capture.h"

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

static void write_capture(FILE *file, const void *argument)
{
    const struct capture *capture = argument;
    struct span rules = capture->suppressions_span;
    if (!rules.end)
        rules = (struct span){capture->closing_brace, capture->closing_brace};
    const struct {
        struct span span;
        void (*write)(FILE *, const struct capture *);
    } parts[] = {{capture->frames_span, write_frames}, {rules, write_suppressions}};

    size_t first = rules.start < capture->frames_span.start, at = 0;
    for (size_t i = 0; i < 2; i++) {
        size_t part = i ^ first;
        fwrite(capture->text + at, 1, parts[part].span.start - at, file);
        parts[part].write(file, capture);
        at = parts[part].span.end;
    }
    fputs(capture->text + at, file);
}

bool capture_save(const struct capture *capture, const char *path, struct failure *failure)
{
    return replace_file(path, write_capture, capture, failure);
}
