/* Any bytes as a capture: they are refused with a reason, or every view of them can be made and
 * holds no control character. Link with cupool_report. */
#include "tools/base/arena.h"
#include "tools/report/model/builder.h"
#include "tools/report/views/diff_views.h"
#include "tools/report/views/formats.h"
#include "tools/report/views/json_view.h"
#include "tools/report/views/text_events.h"
#include "tools/report/views/text_report.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_and_discard(struct text *text)
{
    fflush(text->stream);
    for (size_t i = 0; i < text->size; i++)
        if ((unsigned char)text->bytes[i] < ' ' && text->bytes[i] != '\n')
            abort();
    text_discard(text);
}

/* The capture, `copies` times over; NULL if it is refused. */
static struct report *build(const char *input, size_t copies)
{
    struct build_options options = BUILD_DEFAULTS;
    options.merge_by_line = copies > 1;
    struct builder *builder = builder_new(&options, copies);
    struct failure failure = {""};
    struct capture *capture = capture_parse(input, builder_arena(builder), &failure);
    if (!capture && !*failure.message)
        abort();
    /* Mutated paths are not to be read as binaries. */
    for (size_t i = 0; capture && i < capture->module_count; i++)
        capture->modules[i].path =
            arena_printf(builder_arena(builder), "/nonexistent/%s", capture->modules[i].path);
    for (size_t i = 0; capture && i < copies; i++)
        builder_add(builder, capture, "");
    capture_free(capture);
    struct report *report = builder_finish(builder);
    if (report->process_count)
        return report;
    report_free(report);
    return NULL;
}

static void show(const struct report *report, const struct diff *diff)
{
    struct text text;
    print_exit_report(&text, -1, report);
    print_report(&text, report, &(struct text_options){.sort = SORT_WORST, .stacks = true});
    print_report(&text, report, &(struct text_options){.sort = SORT_PEAK});
    for (size_t i = 0; i < report->event_count; i++)
        print_event_now(&text, report, &report->events[i]);
    print_diff(&text, diff, 0);
    write_diff_json(diff, 0, text.stream);
    write_json(report, text.stream);
    check_and_discard(&text);

    text_open(&text, -1);
    write_csv(report, text.stream);
    write_folded(report, SORT_WORST, text.stream);
    text_discard(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = must_have(strndup((const char *)data, size));
    struct report *one = build(input, 1), *two = one ? build(input, 2) : NULL;
    if (two) {
        struct diff diff = diff_reports(one, two);
        show(one, &diff);
        show(two, &diff);
    }
    report_free(one);
    report_free(two);
    free(input);
    return 0;
}
