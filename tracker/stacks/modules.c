/* Modules are recorded when a stack first passes through them. One that is loaded again keeps its
 * record and its frames wherever it lands, so that reloading does not use up memory. */
#include "tracker/stacks/modules.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tracker/stacks/hash.h"
#include "tracker/stacks/records.h"
#include "tracker/stacks/table.h"

enum { MAX_BUILD_ID_BYTES = 64 };

/* Not 0, which therefore stands for "never checked". */
_Atomic uint64_t modules_change_count = 2;

/* A fork and a visit to the loader's list keep out of each other's way, but neither waits for long:
 * the other may be waiting for a lock of the program's, in a fork handler or under the loader. */
enum { NAP_NS = 100000, NAPS_FOR_A_FORK = 1000, NAPS_FOR_A_VISIT = 10000 };

static struct {
    atomic_uint forks, visits;
    atomic_bool stuck; /* a visit has given up on the current fork */
} fork_gate;

static _Thread_local bool is_forking __attribute__((tls_model("initial-exec")));

static bool falls_to_zero(const atomic_uint *count, unsigned naps)
{
    for (; *count && naps; naps--) /* the C library's sleeps are cancellation points */
        syscall(SYS_nanosleep, &(struct timespec){0, NAP_NS}, NULL);
    return !*count;
}

void stacks_before_fork(void)
{
    is_forking = true;
    fork_gate.stuck = false;
    fork_gate.forks++;
    falls_to_zero(&fork_gate.visits, NAPS_FOR_A_VISIT);
}

void stacks_after_fork(bool in_child)
{
    is_forking = false;
    fork_gate.forks -= in_child ? fork_gate.forks : 1;
    if (in_child)
        fork_gate.visits = 0;
}

int modules_visit(int (*visit)(struct dl_phdr_info *info, size_t size, void *data), void *data)
{
    for (fork_gate.visits++; fork_gate.forks && !is_forking && !fork_gate.stuck;
         fork_gate.visits++) {
        fork_gate.visits--;
        if (!falls_to_zero(&fork_gate.forks, NAPS_FOR_A_FORK))
            fork_gate.stuck = true;
    }
    int result = dl_iterate_phdr(visit, data);
    fork_gate.visits--;
    return result;
}

void stacks_modules_changed(void)
{
    modules_change_count++;
}

static int read_generation(struct dl_phdr_info *info, size_t size, void *generation)
{
    (void)size;
    *(uint32_t *)generation = (uint32_t)(info->dlpi_adds + info->dlpi_subs);
    return 1;
}

uint32_t modules_generation(void)
{
    static _Atomic uint32_t announced;
    uint32_t generation = 0;
    modules_visit(read_generation, &generation);
    if (announced != generation) {
        modules_change_count += 2;
        announced = generation;
    }
    return generation;
}

/* A module as the loader knows it. */
struct loaded {
    uintptr_t address; /* the one being looked for */
    const char *name;  /* empty for the program; may be relative */
    uintptr_t bias;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
};

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void read_build_id(struct loaded *module, const Elf64_Phdr *segment)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *notes = (const unsigned char *)(module->bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note, content = round_up(name + note.n_namesz, alignment);
        if (content + note.n_descsz > segment->p_filesz)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= MAX_BUILD_ID_BYTES &&
            note.n_namesz == sizeof "GNU" && memcmp(notes + name, "GNU", sizeof "GNU") == 0) {
            for (size_t i = 0; i < note.n_descsz; i++) {
                module->build_id[2 * i] = digits[notes[content + i] >> 4];
                module->build_id[2 * i + 1] = digits[notes[content + i] & 15];
            }
            return;
        }
        at = round_up(content + note.n_descsz, alignment);
    }
}

static bool holds(const struct dl_phdr_info *info, uintptr_t address)
{
    for (unsigned i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static int describe_holder(struct dl_phdr_info *info, size_t size, void *result)
{
    (void)size;
    struct loaded *module = result;
    if (!holds(info, module->address))
        return 0;
    module->name = info->dlpi_name;
    module->bias = info->dlpi_addr;
    for (unsigned i = 0; i < info->dlpi_phnum && !module->build_id[0]; i++)
        if (info->dlpi_phdr[i].p_type == PT_NOTE)
            read_build_id(module, &info->dlpi_phdr[i]);
    return 1;
}

/* The path in a line of /proc/self/maps, if the line covers `address` and has one. */
static const char *path_in_mapping(char *line, uintptr_t address)
{
    static const char deleted[] = " (deleted)";
    char *rest;
    uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
    char *path = strchr(rest, '/');
    if (address < start || address >= end || !path)
        return NULL;
    size_t length = strcspn(path, "\n"), suffix = sizeof deleted - 1;
    if (length > suffix && memcmp(path + length - suffix, deleted, suffix) == 0)
        length -= suffix;
    path[length] = '\0';
    return path;
}

static const char *mapped_path(uintptr_t address)
{
    FILE *maps = fopen("/proc/self/maps", "rce"); /* c: no cancellation points */
    if (!maps)
        return NULL;
    char *line = NULL;
    size_t capacity = 0;
    const char *path = NULL;
    while (!path && getline(&line, &capacity, maps) > 0)
        path = path_in_mapping(line, address);
    path = path ? records_text(path) : NULL;
    free(line);
    fclose(maps);
    return path;
}

/* Interned. The kernel is asked first, since the program may have changed directory. */
static const char *absolute_path(const struct loaded *module)
{
    if (module->name[0] == '/')
        return records_text(module->name);
    const char *path = mapped_path(module->address);
    if (path)
        return path;
    const char *name = module->name[0] ? module->name : (const char *)getauxval(AT_EXECFN);
    char *resolved = realpath(name, NULL);
    path = records_text(resolved ? resolved : name);
    free(resolved);
    return path;
}

struct module_record {
    struct stack_module module;
    const char *name; /* with the build-id, the key; both are interned */
    uint32_t id;
};

static bool module_matches(const void *item, const void *key)
{
    const struct module_record *a = item, *b = key;
    return a->name == b->name && a->module.build_id == b->module.build_id;
}

static void fill_module(void *item, uint32_t id, const void *key)
{
    struct module_record *record = item;
    *record = *(const struct module_record *)key;
    record->id = id;
}

static struct table modules = {
    .limit = STACKS_MAX_MODULES, .matches = module_matches, .fill = fill_module};

static const struct module_record *record_module(const struct loaded *module)
{
    /* With no build-id, one relative name may mean several files in turn. */
    bool name_identifies = module->build_id[0] || !module->name[0];
    struct module_record key = {
        .module = {.build_id = records_text(module->build_id), .bias = module->bias},
        .name = name_identifies ? records_text(module->name) : absolute_path(module),
    };
    if (!key.name || !key.module.build_id)
        return NULL;
    uint32_t hash = (uint32_t)hash_pair((uintptr_t)key.name, (uintptr_t)key.module.build_id);
    const struct module_record *known = table_find(&modules, hash, &key);
    if (known)
        return known;
    key.module.path = absolute_path(module);
    return key.module.path ? table_intern(&modules, hash, &key, sizeof key) : NULL;
}

bool modules_locate(uintptr_t return_address, struct stack_frame *frame)
{
    /* A call may be the last instruction of its module. */
    struct loaded module = {.address = return_address - 1};
    frame->module = -1;
    if (modules_visit(describe_holder, &module)) {
        const struct module_record *record = record_module(&module);
        if (!record)
            return false;
        frame->module = (int32_t)record->id;
    }
    frame->offset = return_address - module.bias;
    return true;
}

uint32_t stacks_module_count(void)
{
    return table_count(&modules);
}

const struct stack_module *stacks_module(uint32_t id)
{
    return table_item(&modules, id);
}
