/* The life of a context, and the calls that create, end and describe ordinary ones. */
#include "tests/sim/context.h"
#include "tests/sim/block.h"
#include "tests/sim/queue.h"

#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#define CONTEXT_COST (4 * MiB)

static struct context *contexts;

/* The real driver's mapping of /dev/nvidia-uvm is how one tells that a process has used CUDA. */
static void leave_mark_in_maps(void)
{
    static bool marked;
    int fd = marked ? -1 : memfd_create("nvidia-uvm", MFD_CLOEXEC);
    if (fd >= 0) {
        marked = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) != MAP_FAILED;
        close(fd);
    }
}

/* Handles come round again, as the real driver's do; ids never. */
struct context *context_new(CUdevice device)
{
    struct context *context = contexts;
    while (context && (context->is_active || context->is_primary || context->holders))
        context = context->next;
    if (!context) {
        context = must_allocate(sizeof *context);
        LL_APPEND(contexts, context);
    }
    *context = (struct context){.device = device, .next = context->next};
    arena_init(&context->arena, device, false);
    return context;
}

CUresult context_activate(struct context *context)
{
    static const size_t default_limits[LIMIT_COUNT] = {[CU_LIMIT_STACK_SIZE] = KiB,
                                                       [CU_LIMIT_PRINTF_FIFO_SIZE] = MiB,
                                                       [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 * MiB};
    static unsigned long long last_id;
    context->cost = context->parent ? 0 : CONTEXT_COST;
    TRY(device_charge(context->device, context->cost));
    memcpy(context->limits, default_limits, sizeof default_limits);
    context->id = ++last_id;
    context->error = CUDA_SUCCESS;
    context->is_active = true;
    leave_mark_in_maps();
    return CUDA_SUCCESS;
}

void context_tear_down(struct context *context)
{
    while (queue_is_busy(context))
        queue_wait_for_context(context);
    if (!context->is_active)
        return;
    context->is_active = false;
    for (struct context *other = contexts; other; other = other->next)
        if (other->parent == context)
            context_tear_down(other);
    while (context->handles)
        handle_destroy(context->handles, context->handles->type);
    while (context->blocks)
        block_free(context->blocks);
    context_forget_peers(context);
    device_refund(context->device, context->cost);
}

struct context *context_named(CUcontext handle)
{
    if (!handle)
        return context_current();
    struct context *context = contexts;
    while (context && (CUcontext)context != handle)
        context = context->next;
    return context;
}

CUresult context_alive(const struct context *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->is_active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_status(const struct context *context)
{
    TRY(context_alive(context));
    return context->parent ? context->parent->error : context->error;
}

struct context *context_root(struct context *context)
{
    return context->parent ? context->parent : context;
}

static CUresult create(CUcontext *created, unsigned flags, CUdevice device)
{
    if (!created)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(device_check(device));
    struct context *context = context_new(device);
    TRY(context_activate(context));
    context->flags = flags;
    context->references = 1;
    *created = (CUcontext)context;
    return context_push(context);
}

CUresult cuCtxCreate(CUcontext *created, unsigned flags, CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return create(created, flags, device);
}

CUresult cuCtxCreate_v2(CUcontext *created, unsigned flags, CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return create(created, flags, device);
}

CUresult cuCtxCreate_v3(CUcontext *created, CUexecAffinityParam *affinities, int affinity_count,
                        unsigned flags, CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    return affinity_count && !affinities ? CUDA_ERROR_INVALID_VALUE
                                         : create(created, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext *created, CUctxCreateParams *parameters, unsigned flags,
                        CUdevice device)
{
    ENTER(NEEDS_DRIVER);
    (void)parameters;
    return create(created, flags, device);
}

static CUresult destroy(CUcontext handle)
{
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    struct context *context = context_named(handle);
    TRY(context_alive(context));
    if (context->is_primary || context->parent)
        return CUDA_ERROR_INVALID_CONTEXT;
    context_tear_down(context);
    if (context == context_current())
        context_pop();
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext handle)
{
    ENTER(NEEDS_DRIVER);
    return destroy(handle);
}

CUresult cuCtxDestroy_v2(CUcontext handle)
{
    ENTER(NEEDS_DRIVER);
    return destroy(handle);
}

CUresult cuCtxAttach(CUcontext *attached, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (!attached || flags)
        return CUDA_ERROR_INVALID_VALUE;
    context_current()->references += !context_current()->is_primary;
    *attached = (CUcontext)context_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext handle)
{
    ENTER(NEEDS_DRIVER);
    struct context *context = context_current();
    TRY(context_alive((CUcontext)context == handle ? context : NULL));
    if (context->is_primary)
        return CUDA_SUCCESS;
    if (context->references <= 1)
        return destroy(handle);
    context->references--;
    return CUDA_SUCCESS;
}

static CUresult check_query(const void *answer, const struct context *context)
{
    return answer ? context_alive(context) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    ENTER(NEEDS_DRIVER);
    struct context *context = context_named(handle);
    TRY(id ? context_status(context) : CUDA_ERROR_INVALID_VALUE);
    *id = context->id;
    return CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *device, const struct context *context)
{
    TRY(check_query(device, context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(NEEDS_INIT);
    return get_device(device, context_current());
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext handle)
{
    ENTER(NEEDS_INIT);
    return get_device(device, context_named(handle));
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(flags, context_current()));
    *flags = context_current()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned *version)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(version, context_named(handle)));
    *version = 3020;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER(NEEDS_CONTEXT);
    if (!value || (unsigned)limit >= LIMIT_COUNT)
        return CUDA_ERROR_INVALID_VALUE;
    *value = context_current()->limits[limit];
    return CUDA_SUCCESS;
}

/* Raising a limit takes the difference from the device; the stack's, for each of many threads. */
CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER(NEEDS_CONTEXT);
    struct context *context = context_current();
    if ((unsigned)limit >= LIMIT_COUNT)
        return CUDA_ERROR_INVALID_VALUE;
    if (value > settings.memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (limit <= CU_LIMIT_MALLOC_HEAP_SIZE && value > context->limits[limit]) {
        size_t threads = limit == CU_LIMIT_STACK_SIZE ? MULTIPROCESSORS * 2048 : 1;
        size_t cost = (value - context->limits[limit]) * threads;
        TRY(device_charge(context->device, cost));
        context->cost += cost;
    }
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}
