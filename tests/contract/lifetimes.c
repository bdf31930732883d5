/* How blocks end other than by a free: with their context, an error or a fork. */
#include "tests/contract/groups.h"

void contexts(void)
{
    CUdeviceptr p = reused(8 * MiB), q = reused(8 * MiB), r;
    CUcontext other, owner, again;
    CUstream s = side_stream();
    void *h = host_pages(MiB), *pinned;
    MUST(cuCtxSetCurrent(NULL));
    SAY("alloc with no context", cuMemAlloc(&r, 8 * MiB));
    SAY("free with no context", cuMemFree(p));
    MUST(create_context(&other, 0));
    MUST(cuCtxSetCurrent(ctx));
    MUST(spin(s, 300));
    MUST(cuCtxSetCurrent(other));
    SAY("free from another context", cuMemFree(q));
    FACT("  waits for the owner's work", cuStreamQuery(s) == CUDA_SUCCESS);
    MUST(cuMemAlloc(&r, 8 * MiB));
    MUST(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, r));
    FACT("a new block belongs to the current context", owner == other);
    MUST(cuMemHostAlloc(&pinned, MiB, CU_MEMHOSTALLOC_PORTABLE));
    MUST(cuMemHostRegister(h, MiB, CU_MEMHOSTREGISTER_PORTABLE));
    MUST(cuCtxDestroy(other));
    MUST(cuCtxSetCurrent(ctx));
    SAY("free after its context is destroyed", cuMemFree(r));
    SAY("host free after its context is destroyed", cuMemFreeHost(pinned));
    SAY("unregister after its context is destroyed", cuMemHostUnregister(h));
    p = reused(8 * MiB);
    MUST(cuMemFree(reused(8 * MiB)));
    MUST(cuDevicePrimaryCtxReset(0));
    SAY("alloc after a reset", cuMemAlloc(&r, 8 * MiB));
    MUST(cuDevicePrimaryCtxRetain(&again, 0));
    MUST(cuCtxSetCurrent(again));
    FACT("the primary context keeps its handle over a reset", again == ctx);
    SAY("free of a block from before the reset", cuMemFree(p));
    MUST(cuMemAlloc(&r, 8 * MiB));
    SAY("memset of a block from after the reset", cuMemsetD8(r, 1, 8 * MiB));
    MUST(cuDevicePrimaryCtxRelease(0));
    SAY("memset after one of two releases", cuMemsetD8(r, 1, 8 * MiB));
    MUST(cuDevicePrimaryCtxRelease(0));
    SAY("alloc after the last release", cuMemAlloc(&r, 8 * MiB));
}

void sticky(void)
{
    static const char ptx[] =
        ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry fail() { trap; }\n";
    CUmodule module;
    CUfunction fail;
    CUdeviceptr p = reused(8 * MiB), q;
    MUST(cuMemFree(reused(8 * MiB)));
    MUST(cuModuleLoadData(&module, ptx));
    MUST(cuModuleGetFunction(&fail, module, "fail"));
    MUST(cuLaunchKernel(fail, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    SAY("cuCtxSynchronize after a kernel failed", cuCtxSynchronize());
    SAY("alloc after that, before any free", cuMemAlloc(&q, 8 * MiB));
    SAY("free after a kernel failed", cuMemFree(p));
    SAY("alloc after that free", cuMemAlloc(&q, 8 * MiB));
}

void forked(void)
{
    CUdeviceptr p = reused(8 * MiB), q;
    MUST(cuMemFree(reused(8 * MiB)));
    if (fork() == 0) {
        SAY("alloc in a forked child", cuMemAlloc(&q, 8 * MiB));
        SAY("free in a forked child", cuMemFree(p));
        exit(0);
    }
    wait(NULL);
    SAY("free in the parent", cuMemFree(p));
}

void context_ids(void)
{
    unsigned long long first, id;
    unsigned flags;
    int active;
    CUcontext other, again;
    CUdeviceptr p;
    MUST(cuCtxGetId(ctx, &first));
    SAY("id of the current context", cuCtxGetId(NULL, &id));
    FACT("  is that of its handle", id == first);
    MUST(create_context(&other, 0));
    p = reused(8 * MiB);
    SAY("attach", cuCtxAttach(&again, 0));
    SAY("detach", cuCtxDetach(other));
    SAY("  memset after one of two detaches", cuMemsetD8(p, 1, MiB));
    SAY("last detach", cuCtxDetach(other));
    MUST(cuCtxSetCurrent(ctx));
    SAY("  free after it", cuMemFree(p));
    MUST(cuCtxSetCurrent(NULL));
    SAY("id with no context", cuCtxGetId(NULL, &id));
    MUST(cuCtxSetCurrent(ctx));
    p = reused(8 * MiB);
    SAY("destroy of the primary context", cuCtxDestroy(ctx));
    SAY("detach of the primary context", cuCtxDetach(ctx));
    MUST(cuCtxSetCurrent(ctx));
    SAY("  memset after it", cuMemsetD8(p, 1, MiB));
    MUST(cuDevicePrimaryCtxReset(0));
    MUST(cuDevicePrimaryCtxGetState(0, &flags, &active));
    FACT("active after a reset", active);
    SAY("id after a reset", cuCtxGetId(NULL, &id));
    MUST(cuDevicePrimaryCtxRetain(&again, 0));
    MUST(cuCtxGetId(again, &id));
    FACT("the primary context keeps its id over a reset", id == first);
}

void other_kinds(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle first, second, again;
    CUdeviceptr range, async, managed;
    CUcontext other;
    size_t before, during, after, total;
    MUST(cuMemAddressReserve(&range, 16 * MiB, 0, 0, 0));
    MUST(cuMemCreate(&first, 4 * MiB, &properties, 0));
    MUST(cuMemCreate(&second, 4 * MiB, &properties, 0));
    MUST(cuMemMap(range, 4 * MiB, 0, first, 0));
    MUST(cuMemMap(range + 4 * MiB, 4 * MiB, 0, second, 0));
    MUST(cuMemGetInfo(&before, &total));
    MUST(cuMemRelease(first));
    MUST(cuMemRelease(second));
    MUST(cuMemGetInfo(&during, &total));
    MUST(cuMemRetainAllocationHandle(&again, (void *)range));
    FACT("a retained handle is the same handle", again == first);
    MUST(cuMemRelease(again));
    SAY("one unmap of two mappings", cuMemUnmap(range, 8 * MiB));
    MUST(cuMemGetInfo(&after, &total));
    printf("release gives back %zu MiB, and unmap %zu MiB\n", (during - before) / MiB,
           (after - during) / MiB);
    MUST(create_context(&other, 0));
    MUST(cuMemCreate(&first, 4 * MiB, &properties, 0));
    MUST(cuMemAllocAsync(&async, MiB, NULL));
    MUST(cuMemAllocManaged(&managed, MiB, CU_MEM_ATTACH_GLOBAL));
    MUST(cuCtxSynchronize());
    MUST(cuCtxDestroy(other));
    MUST(cuCtxSetCurrent(ctx));
    SAY("release after the creating context is destroyed", cuMemRelease(first));
    SAY("async free after the creating context is destroyed", cuMemFreeAsync(async, NULL));
    SAY("managed free after the creating context is destroyed", cuMemFree(managed));
}
