/* Reaches a driver that it does not link, by the route that it is told. Each route allocates 1,000
 * bytes twice, and leaves the second block. */
#include "shim/cuda/api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(truth) require(truth, #truth)
#define FIND(name) ((__typeof__(name) *)dlsym(driver, #name))

static void *driver;

static void require(int truth, const char *text)
{
    if (!truth) {
        printf("FAILED %s\n", text);
        exit(1);
    }
}

static void open_driver(int flags)
{
    CUcontext context;
    REQUIRE((driver = dlopen("libcuda.so.1", RTLD_NOW | flags)) != NULL);
    REQUIRE(FIND(cuInit)(0) == CUDA_SUCCESS);
    REQUIRE(FIND(cuDevicePrimaryCtxRetain)(&context, 0) == CUDA_SUCCESS);
    REQUIRE(FIND(cuCtxSetCurrent)(context) == CUDA_SUCCESS);
}

static void use(__typeof__(cuMemAlloc_v2) *allocate, __typeof__(cuMemFree_v2) *release)
{
    CUdeviceptr address;
    errno = EDOM;
    REQUIRE(allocate(&address, 1000) == CUDA_SUCCESS && release(address) == CUDA_SUCCESS);
    REQUIRE(allocate(&address, 1000) == CUDA_SUCCESS);
    REQUIRE(errno == EDOM || !getenv("LD_PRELOAD"));
}

/* As the static runtime does it: the resolver finds itself, and then everything else. */
static void *resolve(const char *name, int resolver_version, cuuint64_t flags)
{
    void *resolver = NULL, *function = NULL;
    REQUIRE(!FIND(cuGetProcAddress_v2)("cuGetProcAddress", &resolver, resolver_version, 0, NULL));
    FIND(cuGetProcAddress_v2)("", &function, 12000, 0, NULL);
    if (resolver_version < 12000)
        REQUIRE(!((__typeof__(cuGetProcAddress) *)resolver)(name, &function, 12000, flags));
    else
        REQUIRE(
            !((__typeof__(cuGetProcAddress_v2) *)resolver)(name, &function, 12000, flags, NULL));
    return function;
}

static void *call_plugin(const char *path, int flags, const char *function)
{
    void *plugin = dlopen(path, RTLD_NOW | flags);
    REQUIRE(plugin != NULL);
    return ((void *(*)(void))dlsym(plugin, function))();
}

static void lookups_are_as_bare(const char *plugin)
{
    REQUIRE(!dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") && dlerror());
    REQUIRE(!dlsym(dlopen(NULL, RTLD_NOW), "cuMemAlloc_v2") && dlerror());
    open_driver(RTLD_LOCAL);
    REQUIRE(!dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") && dlerror());
    REQUIRE(!dlsym(driver, "cuMemAlloc_v9") && dlerror());
    REQUIRE(dlsym(driver, "cuMemAlloc_v2") && !dlerror());
    REQUIRE(call_plugin(plugin, RTLD_LOCAL, "find_by_default") == FIND(cuMemAlloc_v2));
    REQUIRE(call_plugin(plugin, RTLD_LOCAL, "find_own_by_default") != NULL);
    REQUIRE(call_plugin(plugin, RTLD_LOCAL, "find_next") == dlsym(driver, "cuDeviceGet"));
    REQUIRE(call_plugin(plugin, RTLD_LOCAL, "find_own_next") == NULL);
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    const char *route = argv[1], *plugin = argv[2];
    if (strcmp(route, "lookups") == 0) {
        lookups_are_as_bare(plugin);
    } else if (strcmp(route, "plugin") == 0 || strcmp(route, "deepbind") == 0) {
        call_plugin(plugin, *route == 'd' ? RTLD_DEEPBIND : RTLD_LOCAL, "use_driver");
    } else if (strcmp(route, "only_loaded") == 0) {
        REQUIRE((driver = dlopen("libcuda.so.1", RTLD_NOW)) && FIND(cuMemAlloc_v2));
    } else if (strcmp(route, "default") == 0) {
        open_driver(RTLD_GLOBAL);
        use(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"), dlsym(RTLD_DEFAULT, "cuMemFree_v2"));
    } else if (strcmp(route, "dlsym") == 0) {
        open_driver(RTLD_LOCAL);
        use(FIND(cuMemAlloc_v2), FIND(cuMemFree_v2));
    } else {
        int version = strcmp(route, "first_resolver") == 0 ? 11030 : 12000;
        cuuint64_t flags =
            strcmp(route, "per_thread") == 0 ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
        open_driver(RTLD_LOCAL);
        use(resolve("cuMemAlloc", version, flags), resolve("cuMemFree", version, flags));
    }
    return 0;
}
