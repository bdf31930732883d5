/* Reads a module's dynamic symbols through its GNU hash table, or else its System V one. */
#include "tracker/stacks/symbols.h"

#include "tracker/stacks/modules.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct symbol_table {
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash, *sysv_hash;
};

struct search {
    const char *name;
    const void *unwanted;
    void *address;
};

static void note_entry(struct symbol_table *table, const Elf64_Dyn *entry, uintptr_t bias)
{
    /* The loader adds the bias in place, but for a read-only section such as the vDSO's. */
    uintptr_t address = entry->d_un.d_ptr;
    const void *target = (const void *)(address < bias ? address + bias : address);
    if (entry->d_tag == DT_SYMTAB)
        table->symbols = target;
    else if (entry->d_tag == DT_STRTAB)
        table->names = target;
    else if (entry->d_tag == DT_GNU_HASH)
        table->gnu_hash = target;
    else if (entry->d_tag == DT_HASH)
        table->sysv_hash = target;
}

static struct symbol_table table_of(const struct dl_phdr_info *info)
{
    struct symbol_table table = {0};
    for (unsigned i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            note_entry(&table, entry, info->dlpi_addr);
    }
    return table;
}

static bool defines(const struct symbol_table *table, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &table->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(table->names + symbol->st_name, name) == 0;
}

/* These two return the symbol's index, or 0. */
static uint32_t find_by_gnu_hash(const struct symbol_table *table, const char *name)
{
    const uint32_t *header = table->gnu_hash;
    uint32_t bucket_count = header[0], first_hashed = header[1], filter_words = header[2];
    const uint32_t *buckets = header + 4 + 2 * (size_t)filter_words;
    const uint32_t *chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;

    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = chains[index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(table, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_sysv_hash(const struct symbol_table *table, const char *name)
{
    uint32_t bucket_count = table->sysv_hash[0];
    const uint32_t *buckets = table->sysv_hash + 2, *chains = buckets + bucket_count;
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }

    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    while (index && !defines(table, index, name))
        index = chains[index];
    return index;
}

static int search_module(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    struct symbol_table table = table_of(info);
    if (!table.symbols || !table.names || (!table.gnu_hash && !table.sysv_hash))
        return 0;
    uint32_t index = table.gnu_hash ? find_by_gnu_hash(&table, search->name)
                                    : find_by_sysv_hash(&table, search->name);
    void *address = (void *)(info->dlpi_addr + table.symbols[index].st_value);
    if (index && address != search->unwanted)
        search->address = address;
    return search->address != NULL;
}

void *symbols_find(const char *name)
{
    return symbols_find_other(name, NULL);
}

void *symbols_find_other(const char *name, const void *unwanted)
{
    struct search search = {name, unwanted, NULL};
    modules_visit(search_module, &search);
    return search.address;
}

struct import_search {
    const char *prefix;
    void (*found)(const char *name, void *argument);
    void *argument;
};

static int search_imports(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    const struct import_search *search = argument;
    struct symbol_table table = table_of(info);
    /* The second word of a GNU table counts the unhashed symbols, and that of the other, all. */
    const uint32_t *header = table.sysv_hash ? table.sysv_hash : table.gnu_hash;
    for (uint32_t i = 1; header && table.symbols && table.names && i < header[1]; i++) {
        const char *name = table.names + table.symbols[i].st_name;
        if (table.symbols[i].st_shndx == SHN_UNDEF &&
            strncmp(name, search->prefix, strlen(search->prefix)) == 0)
            search->found(name, search->argument);
    }
    return 0;
}

void symbols_visit_imports(const char *prefix, void (*found)(const char *name, void *argument),
                           void *argument)
{
    modules_visit(search_imports, &(struct import_search){prefix, found, argument});
}
