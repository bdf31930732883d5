#include "shim/cuda/frameworks.h"

#include "shim/options/settings.h"

#include <string.h>

static bool has_a_pool(const char *path)
{
    static const char *const parts[] = {
        "/libc10_cuda", "/libtorch", "/cupy/cuda/memory.", "/cupy/cuda/pinned_memory.",
        "/librmm",      "xla",       "/libtensorflow",     "/libonnxruntime"};
    const char *name = strrchr(path, '/');
    for (size_t i = 0; name && i < sizeof parts / sizeof *parts; i++)
        if (strstr(strchr(parts[i] + 1, '/') ? path : name, parts[i]))
            return true;
    return false;
}

__attribute__((noinline)) unsigned stack_classify(struct stack *stack)
{
    unsigned char found = STACK_PLAIN;
    for (unsigned i = 0; i < stack->native_count && !settings.options.see_through; i++) {
        int32_t module = stacks_frame(stack->frames[i])->module;
        if (module >= 0 && has_a_pool(stacks_module((uint32_t)module)->path))
            found = STACK_OF_FRAMEWORK;
    }
    return stack->class = found;
}
