/* Modules and libraries. Images are not read: any image has every kernel and every global.
 * A library takes device memory only once it is loaded into a context, as a module. */
#include "tests/sim/block.h"
#include "tests/sim/kernels.h"

#include <unistd.h>
#include <utlist.h>

#define MODULE_COST (256 * KiB)
#define GLOBAL_SIZE 256

struct global {
    struct block *block;
    struct global *next;
    char name[];
};

struct module {
    struct handle handle;
    struct global *globals;
    struct library *library; /* that it was loaded from, if any */
    struct module *next;     /* in that library */
};

struct library {
    struct handle handle;
    struct module *modules;
};

static void destroy_module(void *object)
{
    struct module *module = object;
    for (struct global *global = module->globals, *next; global; global = next) {
        next = global->next;
        block_free(global->block);
        free(global);
    }
    if (module->library)
        LL_DELETE(module->library->modules, module);
    free(module);
}

static CUresult load_module(CUmodule *loaded, const void *image)
{
    if (!loaded || !image)
        return CUDA_ERROR_INVALID_VALUE;
    CUmodule module = handle_create(HANDLE_MODULE, sizeof(struct module),
                                    context_root(context_current()), MODULE_COST, destroy_module);
    if (!module)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *loaded = module;
    return CUDA_SUCCESS;
}

static CUresult check_file(const char *path)
{
    return !path || access(path, R_OK) == 0 ? CUDA_SUCCESS : CUDA_ERROR_FILE_NOT_FOUND;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    ENTER(NEEDS_CONTEXT);
    TRY(check_file(path));
    return load_module(module, path);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEEDS_CONTEXT);
    return load_module(module, image);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned option_count,
                            CUjit_option *options, void **values)
{
    ENTER(NEEDS_CONTEXT);
    return option_count && (!options || !values) ? CUDA_ERROR_INVALID_VALUE
                                                 : load_module(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    ENTER(NEEDS_CONTEXT);
    return load_module(module, image);
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(module, HANDLE_MODULE);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    if (!function || !name)
        return CUDA_ERROR_INVALID_VALUE;
    if (!handle_find(module, HANDLE_MODULE))
        return CUDA_ERROR_INVALID_HANDLE;
    *function = kernel_named(name);
    return CUDA_SUCCESS;
}

static CUresult get_global(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name)
{
    struct module *module = handle_find(handle, HANDLE_MODULE);
    if (!module || !name)
        return module ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    struct global *global = module->globals;
    while (global && strcmp(global->name, name) != 0)
        global = global->next;
    if (!global) {
        struct context *owner = module->handle.owner;
        struct block *block;
        TRY(block_allocate(&owner->arena, owner, KIND_INTERNAL, GLOBAL_SIZE, &block));
        memory_fill(block->range.start, 0, GLOBAL_SIZE);
        global = must_allocate(sizeof *global + strlen(name) + 1);
        global->block = block;
        memcpy(global->name, name, strlen(name));
        LL_PREPEND(module->globals, global);
    }
    if (address)
        *address = global->block->range.start;
    if (size)
        *size = GLOBAL_SIZE;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    return get_global(address, size, module, name);
}

static void destroy_library(void *object)
{
    struct library *library = object;
    while (library->modules)
        handle_destroy(library->modules, HANDLE_MODULE);
    free(library);
}

static CUresult load_library(CUlibrary *loaded, const void *image)
{
    if (!loaded || !image)
        return CUDA_ERROR_INVALID_VALUE;
    *loaded = handle_create(HANDLE_LIBRARY, sizeof(struct library), NULL, 0, destroy_library);
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    ENTER(NEEDS_DRIVER);
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    return load_library(library, image);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    ENTER(NEEDS_DRIVER);
    (void)jit_options, (void)jit_values, (void)jit_count, (void)options, (void)values, (void)count;
    TRY(check_file(path));
    return load_library(library, path);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER(NEEDS_DRIVER);
    return handle_destroy(library, HANDLE_LIBRARY);
}

static CUresult get_module(CUmodule *found, CUlibrary handle)
{
    struct library *library = handle_find(handle, HANDLE_LIBRARY);
    struct module *module;
    if (!library || !found)
        return library ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    LL_SEARCH_SCALAR(library->modules, module, handle.owner, context_root(context_current()));
    if (!module) {
        TRY(load_module(found, library));
        module = (struct module *)*found;
        module->library = library;
        LL_PREPEND(library->modules, module);
    }
    *found = (CUmodule)module;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    ENTER(NEEDS_CONTEXT);
    return get_module(module, library);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    CUmodule module;
    TRY(get_module(&module, library));
    return get_global(address, size, module, name);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    ENTER(NEEDS_DRIVER);
    if (!kernel || !name)
        return CUDA_ERROR_INVALID_VALUE;
    if (!handle_find(library, HANDLE_LIBRARY))
        return CUDA_ERROR_INVALID_HANDLE;
    *kernel = (CUkernel)kernel_named(name);
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    ENTER(NEEDS_CONTEXT);
    if (!function)
        return CUDA_ERROR_INVALID_VALUE;
    if (!is_kernel((CUfunction)kernel))
        return CUDA_ERROR_INVALID_HANDLE;
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}
