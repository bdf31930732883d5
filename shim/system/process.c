#include "shim/system/process.h"

#include "shim/system/files.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Calls `visit` on each line until it returns true, and says whether it did. */
static bool find_line(const char *path, bool (*visit)(char *line, void *argument), void *argument)
{
    FILE *file = fopen(path, "rce"); /* c: not a cancellation point */
    if (!file)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        found = visit(line, argument);
    }
    free(line);
    fclose(file);
    return found;
}

/* A group is bound by its ancestors' limits too. */
static void apply_group_limits(const char *root, char *group, const char *file, uint64_t *bytes)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char *path, text[32];
        *end = '\0';
        if (asprintf(&path, "%s%s/%s", root, group, file) < 0)
            return;
        uint64_t limit = file_read_text(path, text, sizeof text) ? strtoull(text, NULL, 10) : 0;
        if (limit && limit < *bytes)
            *bytes = limit;
        free(path);
    }
}

static bool visit_group(char *line, void *bytes)
{
    char *first_version = strstr(line, ":memory:");
    if (strncmp(line, "0::", 3) == 0)
        apply_group_limits("/sys/fs/cgroup", line + 3, "memory.max", bytes);
    else if (first_version)
        apply_group_limits("/sys/fs/cgroup/memory", first_version + strlen(":memory:"),
                           "memory.limit_in_bytes", bytes);
    return false;
}

uint64_t process_ram_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    find_line("/proc/self/cgroup", visit_group, &bytes);
    return bytes;
}

static int visit_library(struct dl_phdr_info *info, size_t size, void *prefix)
{
    (void)size;
    const char *slash = strrchr(info->dlpi_name, '/');
    return strncmp(slash ? slash + 1 : info->dlpi_name, prefix, strlen(prefix)) == 0;
}

bool process_has_library(const char *prefix)
{
    return dl_iterate_phdr(visit_library, (void *)prefix) != 0;
}

struct holder {
    uintptr_t address;
    const char *name;
};

static int visit_holder(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct holder *holder = argument;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_LOAD &&
            holder->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            holder->name = info->dlpi_name;
    return holder->name != NULL;
}

const char *process_library_at(const void *address)
{
    struct holder holder = {(uintptr_t)address, NULL};
    dl_iterate_phdr(visit_holder, &holder);
    return holder.name;
}

static bool contains(char *line, void *text)
{
    return strstr(line, text) != NULL;
}

bool process_maps_file(const char *text)
{
    return find_line("/proc/self/maps", contains, (void *)text);
}

/* The field after `count` spaces; the end of the text if there are fewer. */
static const char *field_after(const char *text, int count)
{
    while (*text && count)
        count -= *text++ == ' ';
    return text;
}

struct coverage {
    uintptr_t reached, end;
};

/* A line reads "start-end rw-p offset device inode path". */
static bool visit_mapping(char *line, void *argument)
{
    struct coverage *coverage = argument;
    char *rest;
    uintptr_t start = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, NULL, 16);
    if (end <= coverage->reached)
        return false;
    bool private = strncmp(field_after(line, 1), "rw-p", 4) == 0;
    if (start > coverage->reached || !private || strtoumax(field_after(line, 4), NULL, 10) != 0)
        return true;
    coverage->reached = end;
    return end >= coverage->end;
}

bool process_range_is_anonymous(uintptr_t start, uintptr_t end)
{
    struct coverage coverage = {start, end};
    find_line("/proc/self/maps", visit_mapping, &coverage);
    return coverage.reached >= end;
}

int process_threads_outliving_main(void)
{
    char text[512];
    file_read_text("/proc/self/stat", text, sizeof text);
    const char *after_name = strrchr(text, ')');
    if (!after_name || *field_after(after_name, 1) != 'Z')
        return -1;
    /* The kernel's count still includes the main thread. */
    return (int)strtol(field_after(after_name, 18), NULL, 10) - 1;
}

/* The second of these lines comes last. */
static bool visit_status(char *line, void *argument)
{
    struct process_status *status = argument;
    const char *colon = strchr(line, ':');
    if (strncmp(line, "TracerPid:", strlen("TracerPid:")) == 0)
        status->traced = strtol(colon + 1, NULL, 10) != 0;
    if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
        status->threads = (int)strtol(colon + 1, NULL, 10);
    return status->threads;
}

struct process_status process_status(void)
{
    struct process_status status = {0};
    find_line("/proc/self/status", visit_status, &status);
    return status;
}

time_t process_start_time(void)
{
    char text[1024];
    struct timespec uptime;
    file_read_text("/proc/self/stat", text, sizeof text);
    const char *after_name = strrchr(text, ')');
    long ticks = after_name ? strtol(field_after(after_name, 20), NULL, 10) : 0;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec + ticks / sysconf(_SC_CLK_TCK) - 2; /* each was rounded */
}
