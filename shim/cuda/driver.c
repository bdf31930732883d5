#include "shim/cuda/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "shim/system/dlsym.h"

static const struct function {
    const char *name;
    bool hooked;
} FUNCTIONS[] = {
#define HOOK(name) {#name, true},
#define GATE(name, reach) HOOK(name)
#define CALL(name) {#name, false},
#include "shim/cuda/driver_functions.def"
};

#define FUNCTION_COUNT (sizeof FUNCTIONS / sizeof *FUNCTIONS)

union table {
    struct driver named;
    void *listed[FUNCTION_COUNT];
};

/* `exported` is the driver's own. `next` differs where a library after this one wraps a function.
 */
static union table exported, next;

_Atomic(const struct driver *) loaded_driver;

static CUresult missing_function(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult missing_driver(void)
{
    return CUDA_ERROR_NOT_INITIALIZED;
}

static const union table NO_DRIVER = {.listed = {[0 ... FUNCTION_COUNT - 1] = missing_driver}};

/* Looks up with no lock held: another thread may be calling a hook from a library's constructor,
 * under the loader's lock. */
static void resolve(void *library)
{
    static pthread_mutex_t publishing = PTHREAD_MUTEX_INITIALIZER;
    union table own, first;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        void *wrapper = FUNCTIONS[i].hooked ? real_dlsym(RTLD_NEXT, FUNCTIONS[i].name) : NULL;
        own.listed[i] = real_dlsym(library, FUNCTIONS[i].name);
        first.listed[i] = wrapper ? wrapper : own.listed[i];
        if (!first.listed[i])
            first.listed[i] = missing_function;
    }
    pthread_mutex_lock(&publishing);
    if (!loaded_driver) {
        exported = own;
        next = first;
        loaded_driver = &next.named;
    }
    pthread_mutex_unlock(&publishing);
}

__attribute__((noinline)) const struct driver *driver_load(void)
{
    int saved_errno = errno;
    /* Never closed, since the table must stay valid. */
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        resolve(library);
    dlerror();
    errno = saved_errno;
    return library ? &next.named : &NO_DRIVER.named;
}

int driver_hook_at(const void *address)
{
    if (address && driver() != &NO_DRIVER.named)
        for (int i = 0; i < (int)FUNCTION_COUNT; i++)
            if (FUNCTIONS[i].hooked && exported.listed[i] == address)
                return i;
    return -1;
}

int driver_hook_named(const char *name)
{
    for (int i = 0; i < (int)FUNCTION_COUNT; i++)
        if (FUNCTIONS[i].hooked && strcmp(FUNCTIONS[i].name, name) == 0)
            return i;
    return -1;
}

void *driver_export(int row)
{
    return driver() == &NO_DRIVER.named ? NULL : exported.listed[row];
}

static bool in_one_module(const void *a, const void *b)
{
    Dl_info first, second;
    return dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase;
}

bool driver_is_downstream(const void *caller, int i)
{
    if (driver() == &NO_DRIVER.named)
        return false;
    return in_one_module(caller, exported.listed[i]) ||
           (next.listed[i] != exported.listed[i] && in_one_module(caller, next.listed[i]));
}

unsigned long long driver_context_id(CUcontext context)
{
    unsigned long long id;
    CUresult result = driver()->cuCtxGetId(context, &id);
    if (result == CUDA_SUCCESS)
        return id + 1;
    if (result == CUDA_ERROR_NOT_SUPPORTED &&
        (context || driver()->cuCtxGetCurrent(&context) == CUDA_SUCCESS))
        return (uintptr_t)context;
    return 0;
}

int driver_current_device(void)
{
    CUdevice device;
    return driver()->cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : -1;
}

static bool is_at_least(int wanted)
{
    int version = 0;
    driver()->cuDriverGetVersion(&version);
    return version >= wanted;
}

bool driver_has_fence(void)
{
    return is_at_least(12050) && exported.named.cuCtxRecordEvent && exported.named.cuCtxWaitEvent;
}

bool driver_has_direct_wait(void)
{
    return is_at_least(13000) && exported.named.cuCtxSynchronize_v2;
}

const char *driver_error_name(CUresult error)
{
    const char *name = NULL;
    driver()->cuGetErrorName(error, &name);
    return name ? name : "an unknown error";
}
