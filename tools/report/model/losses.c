#include "tools/report/model/losses.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SHOWN = 3, SMALLEST_SHARE = 50, SHORTEST_NS = 50000000, MANY_CALLS = 8 };

struct loss {
    uint64_t ns;
    const struct frame *where;
    const char *what, *help;
};

const char *short_location(struct arena *arena, const struct frame *where)
{
    if (!*where->file)
        return where->function;
    return arena_printf(arena, "%s:%" PRIu32, base_name(where->file), where->line);
}

static struct loss loss_of_copies(struct arena *arena, const struct copies *copies)
{
    const struct copy_figures *figures = &copies->figures;
    return (struct loss){
        figures->ns, copies->where,
        arena_printf(arena, "Copying %s of pageable memory, at %.1f GB/s,",
                     human_bytes(figures->bytes).text,
                     (double)figures->bytes / (double)figures->ns),
        figures->staged > figures->calls / 2
            ? "A pinned buffer that is reused copies faster still, and need not block."
            : "A pinned buffer that is reused copies faster. cupool left most of these to the "
              "driver: it needs 4 CPUs, and speeds up one copy at a time."};
}

static const char *help_for(const struct site *line)
{
    const struct site_figures *figures = &line->figures;
    if (line->kind == KIND_PINNED || line->kind == KIND_REGISTERED)
        return "Pinning costs by the byte: pin a smaller buffer, and reuse it.";
    if (line->kind == KIND_ASYNC && figures->frees >= MANY_CALLS)
        return "Its pool may be giving memory back at each synchronise: raise the pool's release "
               "threshold.";
    if (figures->bytes / 2 > figures->peak_bytes && figures->frees >= MANY_CALLS)
        return "Allocate once, and reuse the block.";
    return figures->driver_allocs >= MANY_CALLS ? "Fewer, larger blocks would take less." : NULL;
}

/* Frees are left out, since their time includes the wait for the GPU. */
static struct loss loss_of_line(struct arena *arena, const struct site *line)
{
    uint64_t calls = line->figures.driver_allocs;
    return (struct loss){line->figures.driver_alloc_ns, line->stack.where,
                         arena_printf(arena, "%s allocation%s of %s memory in the driver",
                                      human_count(calls).text, plural(calls),
                                      kind_names[line->kind]),
                         help_for(line)};
}

static int compare_losses(const void *left, const void *right)
{
    return compare_numbers(((const struct loss *)right)->ns, ((const struct loss *)left)->ns);
}

bool advise_on_losses(struct report *report, const struct site *lines, size_t count,
                      const struct site *const explained[2])
{
    struct arena *arena = report->arena;
    struct loss *losses = NULL;
    size_t found = 0;
    uint64_t run_ns = 0;
    for (size_t i = 0; i < report->process_count; i++)
        run_ns += report->processes[i].elapsed_us * 1000;
    uint64_t least = run_ns / SMALLEST_SHARE > SHORTEST_NS ? run_ns / SMALLEST_SHARE : SHORTEST_NS;
    for (size_t i = 0; i < report->copies_count; i++)
        if (report->copies[i].figures.ns >= least)
            *APPEND(arena, losses, found) = loss_of_copies(arena, &report->copies[i]);
    for (const struct site *line = lines; line < lines + count; line++)
        if (line->figures.driver_alloc_ns >= least && !line->backs && help_for(line) &&
            line != explained[0] && line != explained[1])
            *APPEND(arena, losses, found) = loss_of_line(arena, line);
    if (found)
        qsort(losses, found, sizeof *losses, compare_losses);
    for (size_t i = 0; i < found && i < SHOWN; i++)
        *APPEND(arena, report->advice, report->advice_count) =
            arena_printf(arena, "%s took %s at %s, in a run of %s. %s", losses[i].what,
                         human_time(losses[i].ns).text, short_location(arena, losses[i].where),
                         human_time(run_ns).text, losses[i].help);
    return found;
}
