#include "shim/cuda/survey.h"

#include "shim/cuda/contexts.h"
#include "shim/cuda/kind_async.h"
#include "shim/options/settings.h"
#include "shim/system/clock.h"
#include "shim/system/nvml.h"
#include "tracker/sources.h"

#define DEFAULT_STACK_BYTES 1024
#define LARGE_REST ((uint64_t)1 << 30)
#define LARGE_GROWTH ((uint64_t)64 << 20)

static _Atomic uint32_t stack_limit_setters[MAX_DEVICES];

void survey_note_stack_limit(const struct stack *stack)
{
    int device = driver_current_device();
    if (stack && device >= 0 && device < MAX_DEVICES)
        stack_limit_setters[device] = stack->id;
}

/* The driver sets a stack aside for every thread that the device can hold. It raises the limit
 * itself for a kernel that needs more. */
static uint64_t stack_bytes(int device)
{
    size_t limit = 0;
    int processors = 0, threads = 0;
    if (driver()->cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE) != CUDA_SUCCESS ||
        limit <= DEFAULT_STACK_BYTES)
        return 0;
    driver()->cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    driver()->cuDeviceGetAttribute(&threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
                                   device);
    return (limit - DEFAULT_STACK_BYTES) * (uint64_t)processors * (uint64_t)threads;
}

static uint64_t spare_graph_bytes(int device)
{
    cuuint64_t reserved = 0;
    if (driver_pools_are_in_use())
        driver()->cuDeviceGetGraphMemAttribute(device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT,
                                               &reserved);
    ledger_lock();
    uint64_t in_blocks = device_heap(device, HEAP_DEVICE)->graph_bytes;
    ledger_unlock();
    return reserved > in_blocks ? reserved - in_blocks : 0;
}

/* A report shows the device's account wherever there are tensors. */
static bool is_large(const struct device *device)
{
    return device->figures.unexplained_bytes >= LARGE_REST ||
           device->figures.unexplained_growth_bytes >= LARGE_GROWTH || sources_count() > 1;
}

/* A program that probes for the limit fails often, so an answer serves for a while. */
static void note(int device, struct survey *survey, enum survey_depth depth)
{
    char bus_id[32];
    uint64_t now = clock_monotonic();
    ledger_lock();
    struct survey last = device_last_survey(device);
    bool recent = last.others_asked_at && now < last.others_asked_at + SECOND;
    if (recent) {
        survey->others_asked_at = last.others_asked_at;
        survey->knows_other_processes = last.knows_other_processes;
        survey->figures.other_process_bytes = last.figures.other_process_bytes;
    }
    device_note_survey(device, survey);
    struct device described = device_describe(device);
    bool wanted = depth == SURVEY_ALL || (depth == SURVEY_IF_LARGE && is_large(&described));
    ledger_unlock();
    if (recent || !wanted ||
        driver()->cuDeviceGetPCIBusId(bus_id, sizeof bus_id, device) != CUDA_SUCCESS)
        return;
    survey->others_asked_at = now;
    survey->knows_other_processes =
        nvml_other_processes_bytes(bus_id, &survey->figures.other_process_bytes);
    ledger_lock();
    device_note_survey(device, survey);
    ledger_unlock();
}

/* False if no context on the device could be asked. */
static bool visit_contexts(int device, struct survey *survey)
{
    bool sampled = false;
    for (struct context *context = NULL; (context = contexts_hold_next(context));) {
        struct visit visit;
        if (context->device != device || !context_visit(context, &visit))
            continue;
        if (!sampled) {
            device_sample(device);
            survey->figures.spare_async_bytes = driver_pools_spare_bytes(device);
            survey->figures.spare_graph_bytes = spare_graph_bytes(device);
        }
        sampled = true;
        survey->figures.stack_bytes += stack_bytes(device);
        context_leave(&visit);
        ledger_lock();
        survey->figures.context_bytes += context->cost_bytes;
        ledger_unlock();
    }
    return sampled;
}

void survey_devices(enum survey_depth depth)
{
    bool in_use[MAX_DEVICES] = {0};
    ledger_lock();
    for (const struct context *each = contexts_first(); each; each = each->next)
        in_use[each->device] = !contexts_are_paused();
    ledger_unlock();
    for (int device = 0; device < MAX_DEVICES; device++) {
        struct survey survey = {.stack_limit_set_by = stack_limit_setters[device]};
        if (in_use[device] && visit_contexts(device, &survey))
            note(device, &survey, settings.tracking ? depth : SURVEY_QUICK);
    }
}
