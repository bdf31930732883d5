#include "shim/cuda/suspects.h"

#include "tracker/stacks/records.h"

#define RUNNING UINT64_MAX

/* A launch takes either kind of handle. The name must outlive its module. */
static const char *name_of(CUfunction kernel)
{
    const char *name = NULL;
    if (!kernel)
        return "a graph";
    if (driver()->cuFuncGetName(&name, kernel) != CUDA_SUCCESS &&
        driver()->cuKernelGetName(&name, (CUkernel)kernel) != CUDA_SUCCESS)
        name = NULL;
    name = name ? records_text(name) : NULL;
    return name ? name : "a kernel";
}

uint64_t suspects_add(struct suspects *all, CUfunction kernel, struct stack *stack)
{
    struct launch *launch = &all->launches[all->count % KEPT_LAUNCHES];
    if (launch->ended_by > all->forgotten_until)
        all->forgotten_until = launch->ended_by;
    *launch = (struct launch){{name_of(kernel), stack}, launch->event, all->count, RUNNING, false};
    return all->count++;
}

CUevent suspects_launched(struct suspects *all, uint64_t number, CUstream stream, CUresult result)
{
    struct launch *launch = &all->launches[number % KEPT_LAUNCHES];
    if (launch->number != number)
        return NULL;
    if (!launch->event &&
        driver()->cuEventCreate(&launch->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        launch->event = NULL;
    launch->recorded = result == CUDA_SUCCESS && launch->event &&
                       driver()->cuEventRecord(launch->event, stream) == CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        launch->ended_by = 0;
    return launch->recorded ? launch->event : NULL;
}

bool suspects_are_running(const struct suspects *all, uint64_t before)
{
    for (const struct launch *each = all->launches; each < all->launches + KEPT_LAUNCHES; each++)
        if (each->ended_by == RUNNING && each->recorded && each->number < before)
            return true;
    return false;
}

void suspects_begin_scan(struct suspects *all, uint64_t scan)
{
    for (struct launch *each = all->launches; all->count && each < all->launches + KEPT_LAUNCHES;
         each++)
        if (each->ended_by == RUNNING && each->recorded &&
            driver()->cuEventQuery(each->event) != CUDA_ERROR_NOT_READY)
            each->ended_by = scan;
    /* One that was still running when it left the list is taken to end with the rest. */
    if (all->forgotten_until == RUNNING && !suspects_are_running(all, all->count))
        all->forgotten_until = scan;
}

void suspects_since(const struct suspects *all, uint64_t scan, struct event *event)
{
    unsigned count = 0;
    for (uint64_t i = 0; i < KEPT_LAUNCHES; i++) {
        const struct launch *launch = &all->launches[(all->count + i) % KEPT_LAUNCHES];
        if (launch->ended_by > scan && count++ < MAX_SUSPECTS)
            event->suspects[count - 1] = launch->suspect;
    }
    bool all_listed = count <= MAX_SUSPECTS && all->forgotten_until <= scan && !all->incomplete;
    event->suspect_count = all_listed ? count : 0;
}
