/* Code takes device memory: when it is loaded or, with lazy loading, when it is first looked up. */
#include "shim/cuda/eviction.h"
#include "shim/cuda/objects.h"

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    ENTER_HOOK();
    return CREATE(OBJECT_MODULE, module, WITH_RETRY(driver()->cuModuleLoad(module, path)));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER_HOOK();
    return CREATE(OBJECT_MODULE, module, WITH_RETRY(driver()->cuModuleLoadData(module, image)));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned option_count,
                            CUjit_option *options, void **values)
{
    ENTER_HOOK();
    return CREATE(
        OBJECT_MODULE, module,
        WITH_RETRY(driver()->cuModuleLoadDataEx(module, image, option_count, options, values)));
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    ENTER_HOOK();
    return CREATE(OBJECT_MODULE, module,
                  WITH_RETRY(driver()->cuModuleLoadFatBinary(module, image)));
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_MODULE, (uintptr_t)module);
    return driver()->cuModuleUnload(module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuModuleGetFunction(function, module, name));
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
                              const char *name)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuModuleGetGlobal_v2(address, bytes, module, name));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    ENTER_HOOK();
    return objects_created(
        &(struct creation){&call, OBJECT_MODULE, true, -1, -1}, library,
        WITH_RETRY(driver()->cuLibraryLoadData(library, image, jit_options, jit_values, jit_count,
                                               options, values, count)));
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    ENTER_HOOK();
    return objects_created(
        &(struct creation){&call, OBJECT_MODULE, true, -1, -1}, library,
        WITH_RETRY(driver()->cuLibraryLoadFromFile(library, path, jit_options, jit_values,
                                                   jit_count, options, values, count)));
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER_HOOK();
    objects_destroyed(&call, OBJECT_MODULE, (uintptr_t)library);
    return driver()->cuLibraryUnload(library);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuLibraryGetModule(module, library));
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                            const char *name)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuLibraryGetGlobal(address, bytes, library, name));
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    ENTER_HOOK();
    return WITH_RETRY(driver()->cuKernelGetFunction(function, kernel));
}
