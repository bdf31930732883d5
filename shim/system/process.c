#include "shim/system/process.h"

#include "shim/system/files.h"

#include <inttypes.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

/* A limit of control groups, in both versions of their files. */
struct group_limit {
    const char *controller, *file, *old_file;
    uint64_t (*read)(const char *path); /* 0 for none */
    uint64_t lowest;
};

/* A group is bound by its ancestors' limits too. */
static void apply_group_limits(const char *folder, char *group, const char *file,
                               struct group_limit *limit)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char *path;
        *end = '\0';
        if (asprintf(&path, "/sys/fs/cgroup/%s%s/%s", folder, group, file) < 0)
            return;
        uint64_t value = limit->read(path);
        if (value && value < limit->lowest)
            limit->lowest = value;
        free(path);
    }
}

/* A line is "ID:CONTROLLER,...:GROUP", with no controller in the second version. */
static bool visit_group(char *line, void *argument)
{
    struct group_limit *limit = argument;
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (line && !*controllers)
        apply_group_limits("", line, limit->file, limit);
    for (const char *each; line && (each = strsep(&controllers, ","));)
        if (strcmp(each, limit->controller) == 0)
            apply_group_limits(each, line, limit->old_file, limit);
    return false;
}

static uint64_t read_number(const char *path)
{
    char text[32];
    return file_read_text(path, text, sizeof text) ? strtoull(text, NULL, 10) : 0;
}

uint64_t process_ram_bytes(void)
{
    struct group_limit limit = {"memory", "memory.max", "memory.limit_in_bytes", read_number,
                                (uint64_t)sysconf(_SC_PHYS_PAGES) *
                                    (uint64_t)sysconf(_SC_PAGESIZE)};
    find_line("/proc/self/cgroup", visit_group, &limit);
    return limit.lowest;
}

/* "QUOTA PERIOD", or in the first version a quota with its period in the next file. */
static uint64_t read_cpus(const char *path)
{
    char text[64], *rest, *beside;
    long long quota = file_read_text(path, text, sizeof text) ? strtoll(text, &rest, 10) : 0;
    uint64_t period = quota > 0 ? strtoull(rest, NULL, 10) : 0;
    if (quota > 0 && !period &&
        asprintf(&beside, "%.*s/cpu.cfs_period_us", (int)(strrchr(path, '/') - path), path) >= 0) {
        period = read_number(beside);
        free(beside);
    }
    return period ? ((uint64_t)quota + period - 1) / period : 0;
}

unsigned process_cpus(void)
{
    static _Atomic unsigned quota;
    cpu_set_t allowed[8]; /* for 8,192 */
    if (!quota) {
        struct group_limit limit = {"cpu", "cpu.max", "cpu.cfs_quota_us", read_cpus, UINT16_MAX};
        find_line("/proc/self/cgroup", visit_group, &limit);
        quota = (unsigned)limit.lowest;
    }
    unsigned count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                         ? (unsigned)CPU_COUNT_S(sizeof allowed, allowed)
                         : 1;
    return count < quota ? count : quota;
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

bool process_page_is_absent(uintptr_t address)
{
    unsigned char present;
    return mincore((void *)(address & -(uintptr_t)sysconf(_SC_PAGESIZE)), 1, &present) == 0 &&
           !(present & 1);
}
