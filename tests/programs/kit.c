#include "tests/programs/kit.h"

#include "tests/sim/cusim.h"

#include <dlfcn.h>

#define CONTROL(name) ((__typeof__(name) *)find_control(#name))
#define KERNEL_THREADS 256
#define AWAIT_NS 3000000000U

char **scenario_arguments;

void check(bool truth, const char *text, const char *file, int line)
{
    if (!truth) {
        printf("FAILED %s:%d: %s\n", file, line, text);
        exit(1);
    }
}

void check_equal(long long actual, long long expected, const char *text, const char *file, int line)
{
    if (actual != expected) {
        printf("FAILED %s:%d: %s is %lld, not %lld\n", file, line, text, actual, expected);
        exit(1);
    }
}

CUdeviceptr take(size_t bytes)
{
    CUdeviceptr address;
    MUST(cuMemAlloc(&address, bytes));
    return address;
}

CUdeviceptr cycle(size_t bytes)
{
    CUdeviceptr address = take(bytes);
    MUST(cuMemFree(address));
    return address;
}

size_t free_bytes(void)
{
    size_t bytes, total;
    MUST(cuMemGetInfo(&bytes, &total));
    return bytes;
}

unsigned char first_byte(CUdeviceptr address)
{
    unsigned char byte;
    MUST(cuMemcpyDtoH(&byte, address, 1));
    return byte;
}

char *secluded_pages(size_t bytes)
{
    char *address = (char *)(1024 * MiB); /* below the sanitizers' shadow memory */
    CHECK(mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
          address);
    return address;
}

static const char KERNELS[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .entry store(.param .u64 at, .param .u64 words, .param .u32 value, .param .u64 ns) "
    "{\n"
    ".reg .u64 a, n, i, p, t0, t, d; .reg .u32 v, x; .reg .pred q;\n"
    "ld.param.u64 a, [at]; ld.param.u64 n, [words]; ld.param.u32 v, [value];\n"
    "ld.param.u64 d, [ns]; mov.u64 t0, %globaltimer;\n"
    "WAIT: mov.u64 t, %globaltimer; sub.u64 t, t, t0; setp.lt.u64 q, t, d; @q bra WAIT;\n"
    "mov.u32 x, %tid.x; cvt.u64.u32 i, x;\n"
    "NEXT: setp.ge.u64 q, i, n; @q ret; mad.lo.u64 p, i, 4, a; st.u32 [p], v;\n"
    "add.u64 i, i, 256; bra NEXT; }\n"
    ".visible .entry await(.param .u64 at, .param .u64 unused, .param .u32 value,\n"
    ".param .u64 ns) {\n"
    ".reg .u64 a, t0, t, d; .reg .u32 v, x; .reg .pred q;\n"
    "ld.param.u64 a, [at]; ld.param.u32 v, [value]; ld.param.u64 d, [ns];\n"
    "mov.u64 t0, %globaltimer;\n"
    "POLL: ld.volatile.u32 x, [a]; setp.eq.u32 q, x, v; @q ret;\n"
    "mov.u64 t, %globaltimer; sub.u64 t, t, t0; setp.lt.u64 q, t, d; @q bra POLL;\n"
    "st.volatile.u32 [a+4], 1; }\n"
    ".visible .entry verify(.param .u64 at, .param .u64 words, .param .u32 value,\n"
    ".param .u64 counter) {\n"
    ".reg .u64 a, n, i, p, c; .reg .u32 v, x; .reg .pred q;\n"
    "ld.param.u64 a, [at]; ld.param.u64 n, [words]; ld.param.u32 v, [value];\n"
    "ld.param.u64 c, [counter]; mov.u32 x, %tid.x; cvt.u64.u32 i, x;\n"
    "NEXT: setp.ge.u64 q, i, n; @q ret; mad.lo.u64 p, i, 4, a; ld.u32 x, [p];\n"
    "setp.ne.u32 q, x, v; @q atom.add.u32 x, [c], 1; add.u64 i, i, 256; bra NEXT; }\n";

/* In the context that start() made. */
static CUfunction store_kernel, await_kernel, verify_kernel;

static void load_kernels(void)
{
    CUmodule module;
    MUST(cuModuleLoadData(&module, KERNELS));
    MUST(cuModuleGetFunction(&store_kernel, module, "store"));
    MUST(cuModuleGetFunction(&await_kernel, module, "await"));
    MUST(cuModuleGetFunction(&verify_kernel, module, "verify"));
}

static CUresult launch(CUfunction kernel, CUstream stream, CUdeviceptr address, uint64_t words,
                       uint32_t value, uint64_t last)
{
    void *arguments[] = {&address, &words, &value, &last};
    return cuLaunchKernel(kernel, 1, 1, 1, KERNEL_THREADS, 1, 1, 0, stream, arguments, NULL);
}

CUresult store(CUstream stream, CUdeviceptr address, size_t bytes, uint32_t value, double delay_ms)
{
    return launch(store_kernel, stream, address, bytes / 4, value, (uint64_t)(delay_ms * 1e6));
}

CUresult await(CUstream stream, CUdeviceptr flag, uint32_t value)
{
    return launch(await_kernel, stream, flag, 0, value, AWAIT_NS);
}

/* The race is meant: any thread that enters the simulator may poll the flag for the kernel. */
__attribute__((no_sanitize("thread"))) void set_flag(volatile uint32_t *flag, uint32_t value)
{
    *flag = value;
}

CUresult verify(CUstream stream, CUdeviceptr address, size_t bytes, uint32_t value,
                CUdeviceptr mismatches)
{
    return launch(verify_kernel, stream, address, bytes / 4, value, mismatches);
}

bool holds_words(CUdeviceptr address, size_t bytes, uint32_t value)
{
    uint32_t *words = malloc(bytes);
    size_t same = 0;
    MUST(cuCtxSynchronize());
    MUST(cuMemcpyDtoH(words, address, bytes));
    while (same < bytes / 4 && words[same] == value)
        same++;
    free(words);
    return same == bytes / 4;
}

struct cupool_stats stats(int device)
{
    struct cupool_stats result = {0};
    CHECK(cupool_get_stats && cupool_get_stats(device, &result, sizeof result) == 0);
    return result;
}

bool eventually(bool (*condition)(void))
{
    for (int i = 0; i < 4000 && !condition(); i++)
        usleep(5000);
    return condition();
}

bool on_simulator(void)
{
    return dlsym(RTLD_DEFAULT, "cusim_calls") != NULL;
}

static void *find_control(const char *name)
{
    CHECK(on_simulator());
    return dlsym(RTLD_DEFAULT, name);
}

uint64_t driver_calls(const char *name)
{
    return CONTROL(cusim_calls)(name);
}

uint64_t driver_used_bytes(int device)
{
    return CONTROL(cusim_used_bytes)(device);
}

void rival_takes(int device, int64_t bytes)
{
    CHECK(CONTROL(cusim_take_memory)(device, bytes) == 0);
}

void driver_fails(const char *name, int nth, int count, CUresult error)
{
    CONTROL(cusim_fail)(name, nth, count, (int)error);
}

void driver_runs_before(const char *name, void (*callback)(void))
{
    CONTROL(cusim_before)(name, callback);
}

pthread_t in_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

int main(int argc, char **argv)
{
    for (const struct scenario *scenario = SCENARIOS; argc > 1 && scenario->name; scenario++)
        if (strcmp(scenario->name, argv[1]) == 0) {
            scenario_arguments = argv + 2;
            start();
            load_kernels();
            scenario->run();
            return 0;
        }
    printf("no such scenario\n");
    return 2;
}
