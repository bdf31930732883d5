/* The __wrap_ functions stand between the library and what it calls, by the linker's --wrap. */
#include "tests/unit/stacks/support.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <unwind.h>

#include "tracker/stacks/native_walk.h"

_Thread_local struct calls calls;

bool __real_walk_stack(struct walk *walk, uintptr_t frame);
bool __wrap_walk_stack(struct walk *walk, uintptr_t frame)
{
    calls.walks++;
    return __real_walk_stack(walk, frame);
}

_Unwind_Reason_Code __real__Unwind_Backtrace(_Unwind_Trace_Fn visit, void *argument);
_Unwind_Reason_Code __wrap__Unwind_Backtrace(_Unwind_Trace_Fn visit, void *argument)
{
    calls.libgcc_walks++;
    return __real__Unwind_Backtrace(visit, argument);
}

int __real_pthread_mutex_lock(pthread_mutex_t *mutex);
int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    calls.locks++;
    return __real_pthread_mutex_lock(mutex);
}

int __real_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument);
int __wrap_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    calls.locks++;
    return __real_dl_iterate_phdr(visit, argument);
}

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size)
{
    return ++calls.allocations == calls.failing_allocation ? NULL : __real_malloc(size);
}

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size)
{
    return ++calls.allocations == calls.failing_allocation ? NULL : __real_calloc(count, size);
}

NOINLINE struct stack *hook(void)
{
    return stack_walk(STACK_ORIGIN());
}

const struct stack_frame *frame_of(const struct stack *stack, unsigned index)
{
    return stacks_frame(stack->frames[index]);
}

static bool frame_is_at(const struct stack_frame *frame, void *address, bool interrupted)
{
    Dl_info info;
    struct link_map *module = NULL;
    bool in_module = dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP);
    uintptr_t offset = (uintptr_t)address - (in_module ? module->l_addr : 0);
    return (frame->module >= 0) == in_module &&
           (frame->offset == offset || (interrupted && frame->offset == offset + 1));
}

NOINLINE struct stack *checked_hook(void)
{
    enum { OWN_FRAMES = 4 };
    unsigned libgcc_walks = calls.libgcc_walks;
    struct stack *stack = stack_walk(STACK_ORIGIN());
    bool may_hold_signal = calls.libgcc_walks != libgcc_walks;

    void *expected[OWN_FRAMES + DEPTH + 1];
    int count = backtrace(expected, OWN_FRAMES + DEPTH + 1), first = 0;
    while (first < count && expected[first] != __builtin_return_address(0))
        first++;
    count -= first;
    if (stack->native_count != (count < DEPTH ? count : DEPTH) ||
        stack->native_truncated != (count > DEPTH))
        return NULL;
    for (unsigned i = 0; i < stack->native_count; i++)
        if (!frame_is_at(frame_of(stack, i), expected[first + i], may_hold_signal))
            return NULL;
    return stack;
}

NOINLINE struct stack *descend(unsigned path, unsigned levels, struct stack *(*last)(void))
{
    struct stack *stack;
    if (levels == 0) {
        stack = last();
        KEEP_FRAME();
    } else if (path & 1) {
        KEEP_FRAME();
        stack = descend(path >> 1, levels - 1, last);
        KEEP_FRAME();
    } else {
        stack = descend(path >> 1, levels - 1, last);
        KEEP_FRAME();
    }
    return stack;
}
