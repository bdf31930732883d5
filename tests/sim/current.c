/* Each thread's stack of contexts. */
#include "tests/sim/context.h"

#define STACK_DEPTH 256

static _Thread_local struct {
    struct context *contexts[STACK_DEPTH];
    int depth;
} stack;

uint64_t thread_serial(void)
{
    static uint64_t threads;
    static _Thread_local uint64_t serial;
    if (!serial)
        serial = ++threads;
    return serial;
}

struct context *context_current(void)
{
    return stack.depth ? stack.contexts[stack.depth - 1] : NULL;
}

CUresult context_push(struct context *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (stack.depth == STACK_DEPTH)
        return CUDA_ERROR_OUT_OF_MEMORY;
    context->holders++;
    stack.contexts[stack.depth++] = context;
    return CUDA_SUCCESS;
}

void context_pop(void)
{
    if (stack.depth)
        stack.contexts[--stack.depth]->holders--;
}

static CUresult push(CUcontext handle)
{
    return handle ? context_push(context_named(handle)) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult pop(CUcontext *popped)
{
    if (!stack.depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (popped)
        *popped = (CUcontext)context_current();
    context_pop();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    return push(handle);
}

CUresult cuCtxPushCurrent_v2(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    return push(handle);
}

CUresult cuCtxPopCurrent(CUcontext *popped)
{
    ENTER(NEEDS_INIT);
    return pop(popped);
}

CUresult cuCtxPopCurrent_v2(CUcontext *popped)
{
    ENTER(NEEDS_INIT);
    return pop(popped);
}

CUresult cuCtxSetCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    if (handle && !context_named(handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    context_pop();
    return handle ? push(handle) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *current)
{
    ENTER(NEEDS_DRIVER);
    if (!current)
        return CUDA_ERROR_INVALID_VALUE;
    *current = (CUcontext)context_current();
    return CUDA_SUCCESS;
}
