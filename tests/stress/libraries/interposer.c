/* Another preload that hooks dlsym, and puts its own cuMemAlloc_v2 in place of the one found. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

static __typeof__(cuMemAlloc_v2) *found;
static int calls;

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
    calls++;
    return found(address, bytes);
}

void *dlsym(void *handle, const char *name)
{
    __typeof__(dlsym) *glibc = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
    __typeof__(dlsym) *next = glibc(RTLD_NEXT, "dlsym");
    void *address = next(handle, name);
    if (!address || strcmp(name, "cuMemAlloc_v2") != 0)
        return address;
    found = address;
    return allocate;
}

__attribute__((destructor)) static void say_count(void)
{
    printf("the neighbour saw %d\n", calls);
}
