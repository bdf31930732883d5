/* One row for each site, safe to open in a spreadsheet. */
#include <inttypes.h>
#include <string.h>

#include "tools/report/views/encoding.h"
#include "tools/report/views/formats.h"

/* Released columns keep their positions, so a new one goes last. */
static const char *const FIGURES[] = {
    "allocs",        "frees",           "bytes",           "hits",         "misses",
    "leaked_bytes",  "leaked_blocks",   "reclaimed_bytes", "growth_bytes", "peak_bytes",
    "at_peak_bytes", "driver_alloc_ns", "driver_free_ns"};

static void double_quotes(char c, FILE *out)
{
    if (c == '"')
        fputc('"', out);
    fputc(c, out);
}

/* Quotes alone do not stop a spreadsheet from running a cell as a formula. */
static void open_cell(const char *text, FILE *out)
{
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
}

static void write_cell(const char *text, FILE *out)
{
    open_cell(text, out);
    write_text(text, double_quotes, out);
    fputs("\",", out);
}

static void write_row(const struct site *site, FILE *out)
{
    const struct call_stack *stack = &site->stack;
    fprintf(out, "%s,%s,", verdict_names[site->verdict], kind_names[site->kind]);
    if (site->device >= 0)
        fprintf(out, "%d", site->device);
    fputc(',', out);
    write_cell(stack->where->function, out);
    write_cell(stack->where->file, out);
    fprintf(out, "%u,", stack->where->line);
    write_cell(stack->where->module, out);
    write_cell(stack->holder ? stack->holder : "", out);
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++)
        fprintf(out, "%" PRIu64 ",",
                field_get(&site->figures, (size_t)name_index(FIGURES[i], figure_keys)));
    open_cell((stack->count ? stack->frames[stack->count - 1] : stack->where)->function, out);
    write_stack(stack, double_quotes, out);
    fputs("\",", out);
    open_cell(site->pool ? site->pool : "", out);
    write_text(site->pool ? site->pool : "", double_quotes, out);
    fputs("\"\n", out);
}

bool write_csv(const struct report *report, FILE *out)
{
    fputs("verdict,kind,device,function,file,line,module,library,", out);
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++)
        fprintf(out, "%s,", FIGURES[i]);
    fputs("stack,pool\n", out);
    for (size_t i = 0; i < report->site_count; i++)
        write_row(&report->sites[i], out);
    return stream_is_sound(out);
}
