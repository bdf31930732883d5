#include "shim/cuda/frameworks.h"

#include <stdlib.h>
#include <string.h>

static const char *pools_off[3];

static enum framework framework_of(const char *path)
{
    static const struct {
        const char *part; /* of the file's name, unless it has a folder in it */
        enum framework framework;
    } libraries[] = {
        {"/libc10_cuda", PYTORCH_POOL},
        {"/cupy/cuda/memory.", CUPY_POOL},
        {"xla", JAX},
        {"/libtorch", OTHER_FRAMEWORK},
        {"/cupy/cuda/pinned_memory.", OTHER_FRAMEWORK},
        {"/librmm", OTHER_FRAMEWORK},
        {"/libtensorflow", OTHER_FRAMEWORK},
        {"/libonnxruntime", OTHER_FRAMEWORK},
    };
    const char *name = strrchr(path, '/');
    for (size_t i = 0; name && i < sizeof libraries / sizeof *libraries; i++)
        if (strstr(strchr(libraries[i].part + 1, '/') ? path : name, libraries[i].part))
            return libraries[i].framework;
    return NO_FRAMEWORK;
}

__attribute__((noinline)) enum framework stack_classify(struct stack *stack)
{
    enum framework found = NO_FRAMEWORK;
    for (unsigned i = 0; i < stack->native_count && found == NO_FRAMEWORK; i++) {
        int32_t module = stacks_frame(stack->frames[i])->module;
        if (module >= 0)
            found = framework_of(stacks_module((uint32_t)module)->path);
    }
    stack->class = (uint8_t)found;
    return found;
}

void frameworks_start(void)
{
    const char *torch = getenv("PYTORCH_NO_CUDA_MEMORY_CACHING"),
               *jax = getenv("XLA_PYTHON_CLIENT_ALLOCATOR");
    const char **next = pools_off;
    if (torch && strcmp(torch, "0") != 0)
        *next++ = "PyTorch";
    if (jax && (strcmp(jax, "platform") == 0 || strcmp(jax, "address") == 0))
        *next = "JAX";
}

const char *const *frameworks_with_pool_off(void)
{
    return pools_off;
}
