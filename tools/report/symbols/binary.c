/* See binary.h. libdwfl is not used: it scans every symbol for each address, and may ask a
 * debuginfod server. */
#include "tools/report/symbols/binary.h"

#include "tools/report/symbols/debug_info.h"
#include "tools/report/symbols/demangle.h"
#include "tools/report/symbols/ranges.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_BUILD_ID_BYTES = 64 };

struct elf_file {
    int fd;
    Elf *elf; /* NULL if not open */
};

struct binary {
    struct arena *arena;
    struct elf_file program, debug;
    const char *problem;
    struct debug_info *lines;
    struct ranges symbols; /* a value is an offset into `strings`, plus GLOBAL_SYMBOL */
    const Elf_Data *strings;
    struct table *known; /* struct source_names by offset */
};

/* Makes the exported name win among aliases. */
static const uint64_t GLOBAL_SYMBOL = (uint64_t)1 << 32;

static void close_elf(struct elf_file *file)
{
    if (file->elf) {
        elf_end(file->elf);
        close(file->fd);
    }
    file->elf = NULL;
}

static struct elf_file open_elf(const char *path)
{
    struct elf_file file = {open_regular_file(path), NULL};
    if (file.fd < 0)
        return file;
    file.elf = elf_begin(file.fd, ELF_C_READ_MMAP, NULL);
    if (!file.elf)
        close(file.fd);
    else if (elf_kind(file.elf) != ELF_K_ELF)
        close_elf(&file);
    return file;
}

static bool has_build_id(Elf *elf, const char *expected)
{
    const void *bytes;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    char actual[2 * MAX_BUILD_ID_BYTES + 1] = "";
    for (ssize_t i = 0; i < length && i < MAX_BUILD_ID_BYTES; i++)
        snprintf(actual + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
    return strcasecmp(actual, expected) == 0;
}

static bool is_same_build(const struct elf_file *file, const struct binary_request *request)
{
    struct stat status;
    if (!has_build_id(file->elf, request->module->build_id))
        return false;
    return *request->module->build_id ||
           (fstat(file->fd, &status) == 0 && (uint64_t)status.st_mtime <= request->started);
}

static bool has_checksum(Elf *elf, GElf_Word expected)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const unsigned char *)bytes, size) == expected;
}

static void try_debug_file(struct binary *binary, const char *path, const char *build_id,
                           GElf_Word checksum)
{
    if (binary->debug.elf)
        return;
    binary->debug = open_elf(path);
    Elf *elf = binary->debug.elf;
    if (elf && !(*build_id ? has_build_id(elf, build_id) : has_checksum(elf, checksum)))
        close_elf(&binary->debug);
}

/* Looks where gdb does. */
static void find_debug_file(struct binary *binary, const struct binary_request *request)
{
    struct arena *arena = binary->arena;
    const char *path = request->module->path, *id = request->module->build_id;
    const char *folder = arena_printf(arena, "%.*s", (int)(base_name(path) - path), path);
    GElf_Word sum = 0;
    const char *link =
        binary->program.elf ? dwelf_elf_gnu_debuglink(binary->program.elf, &sum) : NULL;
    if (link) {
        try_debug_file(binary, arena_printf(arena, "%s%s", folder, link), id, sum);
        try_debug_file(binary, arena_printf(arena, "%s.debug/%s", folder, link), id, sum);
    }
    const char *const roots[] = {request->debug_folder, "/usr/lib/debug"};
    for (size_t i = roots[0] ? 0 : 1; i < COUNT_OF(roots); i++) {
        if (strlen(id) > 2)
            try_debug_file(binary,
                           arena_printf(arena, "%s/.build-id/%.2s/%s.debug", roots[i], id, id + 2),
                           id, sum);
        if (link) {
            try_debug_file(binary, arena_printf(arena, "%s%s%s", roots[i], folder, link), id, sum);
            try_debug_file(binary, arena_printf(arena, "%s/%s", roots[i], link), id, sum);
        }
    }
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while (elf && (section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, header) && header->sh_type == type)
            break;
    return section;
}

static bool index_symbols(struct binary *binary, Elf *elf, GElf_Word section_type)
{
    GElf_Shdr header = {0};
    Elf_Scn *section = find_section(elf, section_type, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    binary->strings = data ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!binary->strings || !binary->strings->d_buf)
        return false;
    struct ranges *symbols = &binary->symbols;
    size_t capacity = data->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
    symbols->items = arena_array(binary->arena, capacity, sizeof *symbols->items);
    GElf_Sym symbol;
    for (size_t i = 0; i < capacity && gelf_getsym(data, (int)i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
            !symbol.st_size || symbol.st_name >= binary->strings->d_size)
            continue;
        uint64_t rank = GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 0 : GLOBAL_SYMBOL;
        symbols->items[symbols->count++] = (struct range){
            symbol.st_value, symbol.st_value + symbol.st_size, rank + symbol.st_name};
    }
    ranges_sort(symbols);
    return symbols->count > 0;
}

struct binary *binary_open(const struct binary_request *request, struct arena *arena)
{
    elf_version(EV_CURRENT);
    struct binary *binary = arena_array(arena, 1, sizeof *binary);
    binary->arena = arena;
    binary->program = open_elf(request->module->path);
    if (!binary->program.elf) {
        binary->problem = "cannot be read";
    } else if (!is_same_build(&binary->program, request)) {
        binary->problem = "has changed since the run";
        close_elf(&binary->program);
    }

    if (request->want_lines)
        binary->lines = debug_info_open(binary->program.elf, arena);
    if (!binary->lines)
        find_debug_file(binary, request);
    if (binary->debug.elf) {
        binary->problem = NULL;
        if (request->want_lines)
            binary->lines = debug_info_open(binary->debug.elf, arena);
    }
    if (!index_symbols(binary, binary->program.elf, SHT_SYMTAB) &&
        !index_symbols(binary, binary->debug.elf, SHT_SYMTAB))
        index_symbols(binary, binary->program.elf, SHT_DYNSYM);
    return binary;
}

void binary_close(struct binary *binary)
{
    debug_info_close(binary->lines);
    close_elf(&binary->program);
    close_elf(&binary->debug);
}

const char *binary_problem(const struct binary *binary)
{
    return binary->problem;
}

static const char *symbol_at(const struct binary *binary, uint64_t address)
{
    const struct range *range = ranges_find(&binary->symbols, address);
    if (!range)
        return NULL;
    size_t offset = range->value % GLOBAL_SYMBOL;
    const char *name = (const char *)binary->strings->d_buf + offset;
    return memchr(name, '\0', binary->strings->d_size - offset) && *name ? name : NULL;
}

struct source_names binary_names(struct binary *binary, uint64_t offset)
{
    struct arena *arena = binary->arena;
    void **slot = table_slot(arena, &binary->known, &offset, sizeof offset);
    if (*slot)
        return *(struct source_names *)*slot;

    uint64_t call = offset - 1; /* the return address may belong to the next line or function */
    const char *symbol = symbol_at(binary, call);
    struct source_names names = {NULL, 0};
    if (binary->lines)
        names = debug_info_names(binary->lines, call, symbol);
    if (!names.count && symbol) {
        struct source_name name = {short_function_name(arena, symbol), arena_intern(arena, ""), 0};
        names = (struct source_names){arena_copy(arena, &name, 1, sizeof name), 1};
    }
    *slot = arena_copy(arena, &names, 1, sizeof names);
    return names;
}
