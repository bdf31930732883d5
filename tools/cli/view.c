#include "tools/cli/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/report/views/formats.h"
#include "tools/report/views/json_view.h"
#include "tools/report/views/text_report.h"

static void print_text(struct text *text, const struct report *report, const struct view *view)
{
    const struct build_options *build = &view->common.load.build;
    const struct selection *selection = &build->selection;
    struct text_options options = {
        .sort = build->sort,
        .top = view->common.top,
        .stacks = view->stacks,
        .filtered = selection->kinds || selection->device >= 0 || selection->match,
    };
    print_report(text, report, &options);
}

static bool write_view(const struct report *whole, const struct view *view, FILE *out)
{
    struct report report = *whole;
    size_t top = view->common.top;
    if (top && top < report.site_count)
        report.site_count = top;
    if (top && top < report.line_count)
        report.line_count = top;
    switch ((enum format)view->common.format) {
    case FORMAT_JSON:
        return write_json(&report, out);
    case FORMAT_HTML:
        return write_html(&report, out);
    case FORMAT_PPROF:
        return write_pprof(&report, out);
    case FORMAT_FOLDED:
        return write_folded(&report, view->common.load.build.sort, out);
    case FORMAT_CSV:
        return write_csv(&report, out);
    case FORMAT_PROMETHEUS:
        return write_prometheus(whole, top, out);
    case FORMAT_TEXT:
        break;
    }
    struct text text;
    text_open(&text, fileno(out));
    print_text(&text, whole, view);
    return text_send(&text, fileno(out));
}

int show_report(const struct report *report, const struct view *view)
{
    const char *path = view->common.output;
    FILE *out = open_output(path);
    return out ? close_output(out, path, write_view(report, view, out)) : STATUS_FAILED;
}

unsigned terminal_rows(void)
{
    enum { USUAL_ROWS = 24 };
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_row ? size.ws_row : USUAL_ROWS;
}

/* Each line is drawn over the old one, with wrapping off, so that nothing flickers or scrolls. The
 * last report is shown whole. */
static int redraw(const struct report *report, const struct view *view)
{
    struct text text;
    text_open(&text, STDOUT_FILENO);
    print_text(&text, report, view);
    fflush(text.stream);
    size_t rows = report->complete ? SIZE_MAX : terminal_rows() - 1;
    fputs(report->complete ? "\033[H" : "\033[?7l\033[H", stdout);
    for (const char *line = text.bytes, *end; rows-- && (end = strchr(line, '\n')); line = end + 1)
        printf("%.*s\033[K\n", (int)(end - line), line);
    fputs("\033[J\033[?7h", stdout);
    text_discard(&text);
    return close_output(stdout, NULL, true);
}

struct drawing {
    const struct report *report;
    const struct view *view;
};

static bool draw(FILE *out, const void *argument)
{
    const struct drawing *drawing = argument;
    return write_view(drawing->report, drawing->view, out);
}

int show_report_again(const struct report *report, const struct view *view)
{
    const char *path = view->common.output;
    struct stat status;
    if (!path && view->common.format == FORMAT_TEXT && terminal_rows())
        return redraw(report, view);
    if (!path || file_is_capture(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return show_report(report, view);
    struct failure failure;
    char *target = realpath(path, NULL);
    bool replaced =
        replace_file(target ? target : path, draw, &(struct drawing){report, view}, &failure);
    free(target);
    if (!replaced)
        say_error("cannot write %s: %s", path, failure.message);
    return replaced ? 0 : STATUS_FAILED;
}
