#include "tests/contract/probe.h"

const char *err(CUresult r)
{
    const char *name;
    if (cuGetErrorName(r, &name) != CUDA_SUCCESS)
        return "?";
    return name + (r == CUDA_SUCCESS ? strlen("CUDA_") : strlen("CUDA_ERROR_"));
}

/* spin(ns) keeps the GPU busy for ns nanoseconds. */
static const char SPIN_PTX[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".visible .entry spin(.param .u64 ns) {\n"
                               ".reg .u64 a, b, n; .reg .pred p;\n"
                               "ld.param.u64 n, [ns]; mov.u64 a, %globaltimer;\n"
                               "L: mov.u64 b, %globaltimer; sub.u64 b, b, a;\n"
                               "setp.lt.u64 p, b, n; @p bra L; ret; }\n";

CUcontext ctx;
static CUfunction spin_fn;

void load_spin(void)
{
    CUmodule module;
    MUST(cuModuleLoadData(&module, SPIN_PTX));
    MUST(cuModuleGetFunction(&spin_fn, module, "spin"));
}

CUresult spin(CUstream stream, double ms)
{
    uint64_t ns = (uint64_t)(ms * 1e6);
    void *args[] = {&ns};
    return cuLaunchKernel(spin_fn, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL);
}

void start(void)
{
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&ctx, 0));
    MUST(cuCtxSetCurrent(ctx));
    load_spin();
    MUST(spin(NULL, 0));
    MUST(cuCtxSynchronize());
}

char *host_pages(size_t size)
{
    char *p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(p, 1, size);
    return p;
}

CUstream side_stream(void)
{
    CUstream stream;
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUdeviceptr reused(size_t size)
{
    CUdeviceptr p;
    MUST(cuMemAlloc(&p, size));
    MUST(cuMemFree(p));
    MUST(cuMemAlloc(&p, size));
    return p;
}

CUresult create_context(CUcontext *context, CUdevice device)
{
#if CUDA_VERSION >= 13000
    return cuCtxCreate(context, NULL, 0, device);
#else
    return cuCtxCreate(context, 0, device);
#endif
}
