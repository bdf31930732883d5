/* See debug_info.h. Units and their functions are indexed here, once each: dwarf_addrdie needs a
 * section that clang leaves out, and dwarf_getscopes walks a whole unit for every address and
 * misses functions inside namespaces and other functions. */
#include "tools/report/symbols/debug_info.h"

#include "tools/report/symbols/demangle.h"
#include "tools/report/symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { MAX_NESTING = 256 };

struct unit {
    Dwarf_Die lines, root; /* they differ under split DWARF */
    bool indexed;
    struct ranges ranges; /* values index `functions` */
    Dwarf_Die *functions;
    size_t function_count;
};

struct debug_info {
    struct arena *arena;
    Dwarf *dwarf;
    struct ranges ranges; /* values index `units` */
    struct unit *units;
    size_t unit_count;
};

static bool add_ranges(struct arena *arena, struct ranges *ranges, Dwarf_Die *die, size_t value)
{
    size_t before = ranges->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) /* linkers put discarded code at 0 or 1 */
            *APPEND(arena, ranges->items, ranges->count) = (struct range){start, end, value};
    return ranges->count > before;
}

struct debug_info *debug_info_open(Elf *elf, struct arena *arena)
{
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    struct debug_info *info = arena_array(arena, 1, sizeof *info);
    info->arena = arena;
    info->dwarf = dwarf;
    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, &split) == 0;)
        if (add_ranges(arena, &info->ranges, &die, info->unit_count))
            *APPEND(arena, info->units, info->unit_count) = (struct unit){
                .lines = die, .root = type == DW_UT_skeleton && split.addr ? split : die};
    ranges_sort(&info->ranges);
    if (info->unit_count)
        return info;
    dwarf_end(dwarf);
    return NULL;
}

void debug_info_close(struct debug_info *info)
{
    if (info)
        dwarf_end(info->dwarf);
}

static void index_functions(struct arena *arena, struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            add_ranges(arena, &unit->ranges, &die, unit->function_count))
            *APPEND(arena, unit->functions, unit->function_count) = die;
        if (tag != DW_TAG_inlined_subroutine)
            index_functions(arena, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Moves `scope` to its child that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        if (dwarf_haspc(&die, address) == 1) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* The function that holds the address, then each call inlined into it, outermost first. */
static size_t find_calls(struct arena *arena, struct unit *unit, uint64_t address, Dwarf_Die *calls)
{
    if (!unit->indexed) {
        unit->indexed = true;
        index_functions(arena, unit, &unit->root, 0);
        ranges_sort(&unit->ranges);
    }
    const struct range *range = ranges_find(&unit->ranges, address);
    if (!range)
        return 0;
    size_t count = 0;
    Dwarf_Die scope = unit->functions[range->value];
    calls[count++] = scope;
    while (count < MAX_NESTING && enter_scope(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    return count;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

/* A mangled name has the namespaces that DW_AT_name lacks; gcc gives static functions none. */
static const char *function_name(struct arena *arena, Dwarf_Die *die, const char *symbol)
{
    const char *name = die ? text_attribute(die, DW_AT_linkage_name) : NULL;
    if (!name && die)
        name = text_attribute(die, DW_AT_MIPS_linkage_name);
    if (!name && die && !(symbol && starts_with(symbol, "_Z")))
        name = text_attribute(die, DW_AT_name);
    name = name ? name : symbol;
    return short_function_name(arena, name ? name : "");
}

static const char *full_path(struct arena *arena, struct unit *unit, const char *file)
{
    const char *folder = text_attribute(&unit->lines, DW_AT_comp_dir);
    if (!file || file[0] == '/' || !folder || folder[0] != '/')
        return arena_intern(arena, file ? file : "");
    return arena_printf(arena, "%s/%s", folder, starts_with(file, "./") ? file + 2 : file);
}

static const char *call_file(struct unit *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(&unit->lines, &files, &count) != 0)
        return NULL;
    return dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), NULL, NULL);
}

struct source_names debug_info_names(struct debug_info *info, uint64_t address, const char *symbol)
{
    const struct range *range = ranges_find(&info->ranges, address);
    if (!range)
        return (struct source_names){NULL, 0};
    struct arena *arena = info->arena;
    struct unit *unit = &info->units[range->value];
    Dwarf_Die calls[MAX_NESTING];
    size_t depth = find_calls(arena, unit, address, calls);

    Dwarf_Line *row = dwarf_getsrc_die(&unit->lines, address);
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int line = 0;
    if (row)
        dwarf_lineno(row, &line);

    struct source_names names = {.count = depth ? depth : 1};
    names.items = arena_array(arena, names.count, sizeof *names.items);
    for (size_t i = 0; i < names.count; i++) {
        Dwarf_Die *call = depth ? &calls[depth - 1 - i] : NULL;
        bool outermost = i == names.count - 1;
        names.items[i] = (struct source_name){function_name(arena, call, outermost ? symbol : NULL),
                                              full_path(arena, unit, file), (uint32_t)line};
        if (!outermost) {
            file = call_file(unit, call);
            line = (int)number_attribute(call, DW_AT_call_line);
        }
    }
    return names;
}
