/* What tests steer and read: the CUSIM_ variables and the functions of cusim.h. */
#include "tests/sim/context.h"
#include "tests/sim/cusim.h"
#include "tests/sim/pins.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_MEMORY (1024 * GiB)

struct settings settings = {.memory = 80 * GiB, .devices = 1, .version = 13000};

static uint64_t all_calls;
static struct fault any_fault;
static const char *counts_path;

static size_t parse_size(const char *text)
{
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    rest += strspn(rest, " ");
    for (int i = 0; units[i]; i++) {
        if (strncasecmp(rest, &units[i], 1) == 0) {
            size *= (double)(KiB << (10 * i));
            rest += 1 + (rest[1] == 'i');
            break;
        }
    }
    if (!(size >= 1 && size <= (double)MAX_MEMORY) || (*rest && strcasecmp(rest, "B") != 0))
        die("CUSIM_MEMORY must be a size such as 512M, at most 1T", text);
    return (size_t)size;
}

static int parse_number(const char *text, int least, int most, const char *complaint)
{
    char *rest = NULL;
    long number = text ? strtol(text, &rest, 10) : 0;
    if (rest == text || *rest || number < least || number > most)
        die(complaint, text ? text : "a field is missing");
    return (int)number;
}

static struct fault *fault_of(const char *name)
{
    return strcmp(name, "*") == 0 ? &any_fault : &function_named(name)->fault;
}

static void parse_faults(const char *text)
{
    static const char complaint[] = "CUSIM_FAIL must be name:nth:error[:count][,...]";
    char *copy = memcpy(must_allocate(strlen(text) + 1), text, strlen(text));
    for (char *rest = copy, *fields; (fields = strsep(&rest, ","));) {
        struct fault *fault = fault_of(strsep(&fields, ":"));
        fault->skip = parse_number(strsep(&fields, ":"), 1, INT_MAX, complaint) - 1;
        fault->error = (CUresult)parse_number(strsep(&fields, ":"), 1, 999, complaint);
        fault->count = fields ? parse_number(fields, -1, INT_MAX, complaint) : 1;
    }
    free(copy);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void controls_load(void)
{
    const char *text;
    if ((text = variable("CUSIM_MEMORY")))
        settings.memory = parse_size(text);
    if ((text = variable("CUSIM_DEVICES")))
        settings.devices = parse_number(text, 0, MAX_DEVICES, "CUSIM_DEVICES must be 0 to 16");
    if ((text = variable("CUSIM_VERSION")))
        settings.version = parse_number(text, 11000, 99990, "CUSIM_VERSION must be like 12040");
    if ((text = variable("CUSIM_FAIL")))
        parse_faults(text);
    if ((text = variable("CUSIM_CALLS")))
        counts_path = strdup(text);
}

static CUresult next_outcome(struct fault *fault)
{
    if (!fault->count)
        return CUDA_SUCCESS;
    if (fault->skip > 0) {
        fault->skip--;
        return CUDA_SUCCESS;
    }
    if (fault->count > 0)
        fault->count--;
    return fault->error;
}

CUresult controls_count(struct function *function)
{
    all_calls++;
    function->calls++;
    CUresult any = next_outcome(&any_fault), own = next_outcome(&function->fault);
    return own != CUDA_SUCCESS ? own : any;
}

void controls_write_counts(void)
{
    if (!counts_path)
        return;
    FILE *file = fopen(counts_path, "we");
    if (!file)
        die("cannot write CUSIM_CALLS", counts_path);
    for (size_t i = 0; i < function_count; i++)
        if (functions[i].calls)
            fprintf(file, "%s %" PRIu64 "\n", functions[i].name, functions[i].calls);
    fclose(file);
}

uint64_t cusim_calls(const char *name)
{
    call_lock();
    uint64_t calls = name ? function_named(name)->calls : all_calls;
    call_unlock();
    return calls;
}

void cusim_fail(const char *name, int nth, int count, int error)
{
    call_lock();
    *fault_of(name) = (struct fault){nth - 1, count, (CUresult)error};
    call_unlock();
}

void cusim_before(const char *name, void (*callback)(void))
{
    call_lock();
    function_named(name)->before = callback;
    call_unlock();
}

uint64_t cusim_used_bytes(int device)
{
    call_lock();
    if (device_check(device) != CUDA_SUCCESS)
        die("cusim_used_bytes", "no such device");
    uint64_t used = device_used(device);
    call_unlock();
    return used;
}

uint64_t cusim_taken_bytes(int device)
{
    call_lock();
    uint64_t taken = settings.memory - device_used(device) - device_free(device);
    call_unlock();
    return taken;
}

int cusim_take_memory(int device, int64_t bytes)
{
    call_lock();
    bool done = device_check(device) == CUDA_SUCCESS && device_lend(device, bytes);
    call_unlock();
    return done ? 0 : -1;
}

int cusim_keeps_old_pages(size_t size)
{
    call_lock();
    bool keeps = pins_work(size);
    call_unlock();
    return keeps;
}
