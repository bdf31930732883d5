#include "tools/report/views/text_account.h"

#include "tools/report/views/text_locations.h"

#include <stdlib.h>
#include <string.h>

enum { FIGURE_WIDTH = 11, SMALLEST_SHARE = 100 };

char *part_title(const struct device *device, const struct part *part)
{
    static const char *const titles[] = {
        [PART_TENSORS] = "in tensors of ",
        [PART_UNUSED] = "unused in the pool of ",
        [PART_UNSEEN] = "in the pool of ",
        [PART_LIBRARIES] = "held by libraries",
        [PART_BLOCKS] = "in other blocks",
        [PART_CACHE] = "idle in cupool's cache",
        [PART_SPARE_ASYNC] = "kept spare by the driver's stream-ordered pools",
        [PART_SPARE_GRAPH] = "kept spare by the driver for graphs",
        [PART_STACKS] = "reserved for kernels' stacks, by the stack limit",
        [PART_CONTEXTS] = "in further contexts",
        [PART_OTHER_PROCESSES] = "used by other processes",
        [PART_REST] = "in no block: a context, its code and its objects"};
    return format_text(
        "%s%s%s%s", titles[part->type], part->pool ? part->pool : "",
        part->type == PART_UNSEEN ? "; cannot see inside this pool" : "",
        part->type == PART_REST && !device->knows_other_processes ? ", or other processes" : "");
}

static void print_line(struct text *text, const struct part *part, const struct site *line,
                       int indent)
{
    const struct keeper *keeper =
        part->type != PART_UNUSED && line->keepers.count ? line->keepers.items : NULL;
    const char *holder = part->type == PART_LIBRARIES ? line->stack.holder : NULL;
    put(text, PLAIN, "%*s%*s  %s", indent, "", FIGURE_WIDTH,
        human_bytes(line->figures.leaked_bytes).text,
        part->type == PART_UNUSED   ? "pinned by "
        : part->type == PART_STACKS ? "set at "
                                    : "");
    put_location(text, line->stack.where, holder ? strlen(" via ") + strlen(holder) : 0);
    if (holder)
        put(text, PLAIN, " via %s", holder);
    if (keeper && *keeper->path)
        put_wrapped(text, PLAIN, (size_t)indent + FIGURE_WIDTH + 2, ", kept by %s", keeper->path);
    else if (part->type == PART_BLOCKS && line->stack_count == 1)
        put_callers(text, &line->stack, " < ");
    end_line(text);
}

void print_account_parts(struct text *text, const struct device_account *account, int indent,
                         size_t lines)
{
    uint64_t own_bytes = account->device.memory.live_bytes;
    for (const struct part *part = account->parts; part < account->parts + account->part_count;
         part++) {
        put(text, BOLD, "%*s%*s  ", indent, "", FIGURE_WIDTH, human_bytes(part->bytes).text);
        char *title = part_title(&account->device, part);
        put(text, PLAIN, "%s", title);
        free(title);
        end_line(text);
        for (size_t i = 0; i < part->line_count && i < lines; i++)
            if (part->lines[i].figures.leaked_bytes >= own_bytes / SMALLEST_SHARE ||
                (!i && part->type != PART_UNUSED))
                print_line(text, part, &part->lines[i], indent + 4);
    }
}

void print_account(struct text *text, const struct device_account *account, size_t lines)
{
    const struct memory_figures *memory = &account->device.memory;
    end_line(text);
    put(text, BOLD, "Device %d", account->device.ordinal);
    put(text, PLAIN, " of %s, %s", human_bytes(memory->total_bytes).text,
        account->process->complete ? "as the program ended" : "at the capture");
    end_line(text);
    print_account_parts(text, account, 0, lines);
}
