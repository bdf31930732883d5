/* Code takes device memory: when it is loaded or, with lazy loading, when it is first looked up. */
#include "shim/driver.h"
#include "shim/memory/eviction.h"
#include "shim/memory/objects.h"

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuModuleLoad(module, path);
    return objects_created(&call, OBJECT_MODULE, module, retry.result);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuModuleLoadData(module, image);
    return objects_created(&call, OBJECT_MODULE, module, retry.result);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned option_count,
                            CUjit_option *options, void **values)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuModuleLoadDataEx(module, image, option_count, options, values);
    return objects_created(&call, OBJECT_MODULE, module, retry.result);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuModuleLoadFatBinary(module, image);
    return objects_created(&call, OBJECT_MODULE, module, retry.result);
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER_HOOK();
    objects_destroyed(&call, module);
    return driver()->cuModuleUnload(module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuModuleGetFunction(function, module, name);
    return retry.result;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
                              const char *name)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuModuleGetGlobal_v2(address, bytes, module, name);
    return retry.result;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLibraryLoadData(library, image, jit_options, jit_values,
                                                   jit_count, options, values, count);
    return objects_library_loaded(&call, library, retry.result);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLibraryLoadFromFile(library, path, jit_options, jit_values,
                                                       jit_count, options, values, count);
    return objects_library_loaded(&call, library, retry.result);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER_HOOK();
    objects_destroyed(&call, library);
    return driver()->cuLibraryUnload(library);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLibraryGetModule(module, library);
    return retry.result;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                            const char *name)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuLibraryGetGlobal(address, bytes, library, name);
    return retry.result;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    ENTER_HOOK();
    struct retry retry = {.call = &call};
    while (retry_pending(&retry))
        retry.result = driver()->cuKernelGetFunction(function, kernel);
    return retry.result;
}
