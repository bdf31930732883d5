/* bystander run MISHAP...: a program that minds its own business while things go wrong for the
 * library. It works, has its mishaps, works again, leaks one block, prints "done" and exits with
 * status 7. It stops if it sees a wrong result, wrong data, a changed errno or a child process. */
#include "tests/stress/support.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define EXIT_STATUS 7
#define LEAKED_BYTES 1234
#define RANGE_BYTES (8 * KiB)
#define DATA_FILES 16
#define OWN_ERRNO EDOM

/* Under CUSIM_FAIL one of the program's own calls may be the one that fails: it tries again. */
#define CALL(call)                                                                                 \
    do                                                                                             \
        errno = OWN_ERRNO;                                                                         \
    while (must_repeat(#call, call))

static bool must_repeat(const char *call, CUresult result)
{
    static bool has_failed;
    check(errno == OWN_ERRNO, call, __FILE__, __LINE__);
    if (result == CUDA_SUCCESS)
        return false;
    printf("%s: %s\n", call, err(result));
    CHECK(!has_failed);
    has_failed = true;
    return true;
}

static void write_and_read(CUdeviceptr address)
{
    static uint32_t value;
    uint32_t word;
    value++;
    CALL(store(NULL, address, sizeof word, value, 0));
    CALL(cuMemcpyDtoH(&word, address, sizeof word));
    CHECK_EQUAL(word, value);
}

static void use_pooled_memory(CUstream stream)
{
    CUdeviceptr address;
    size_t size;
    void *pinned;
    CALL(cuMemAlloc(&address, 3 * MiB));
    write_and_read(address);
    CALL(store(stream, address, 4, 0, 0.2)); /* only the free keeps this from the next owner */
    CALL(cuMemFree(address));
    CALL(cuMemAllocPitch(&address, &size, 1000, 3 * KiB, 4));
    write_and_read(address);
    CALL(cuMemGetAddressRange(NULL, &size, address));
    CHECK_EQUAL(size, 3 * MiB);
    CALL(cuMemFree(address));
    CALL(cuMemAllocHost(&pinned, 5000));
    write_and_read((uintptr_t)pinned);
    CALL(cuMemFreeHost(pinned));
}

static void use_other_memory(CUstream stream)
{
    static char *range;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr address;
    range = range ? range : host_pages(RANGE_BYTES);
    CALL(cuMemHostRegister(range, RANGE_BYTES, 0));
    CALL(cuMemHostUnregister(range));
    CALL(cuMemAllocAsync(&address, KiB, stream));
    CALL(cuMemFreeAsync(address, stream));
    CALL(cuMemCreate(&physical, 2 * MiB, &properties, 0));
    CALL(cuMemAddressReserve(&address, 2 * MiB, 0, 0, 0));
    CALL(cuMemMap(address, 2 * MiB, 0, physical, 0));
    CALL(cuMemRelease(physical));
    CALL(cuMemUnmap(address, 2 * MiB));
}

static void use_a_context(void)
{
    CUcontext context;
    CUdeviceptr address;
    CALL(create_context(&context, 0));
    CALL(cuMemAlloc(&address, KiB));
    CALL(cuMemFree(address));
    CALL(cuCtxDestroy(context));
    CALL(cuCtxSetCurrent(ctx));
}

static void use_a_capture(CUstream stream)
{
    CUdeviceptr address;
    CUgraph graph;
    CALL(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CALL(cuMemAlloc(&address, KiB));
    CALL(cuMemFree(address));
    CALL(cuStreamEndCapture(stream, &graph));
    CALL(cuGraphDestroy(graph));
}

static void work(void)
{
    CUstream stream;
    CALL(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    use_pooled_memory(stream);
    use_other_memory(stream);
    use_a_context();
    use_a_capture(stream);
    CALL(cuStreamDestroy(stream));
    check_invariants();
}

static void on_child(int number)
{
    _Exit(128 + number);
}

/* Makes the library speak and save a capture now, and not only at exit. */
static void free_twice(void)
{
    CUdeviceptr address = cycle(KiB);
    errno = OWN_ERRNO;
    CHECK_EQUAL(cuMemFree(address), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(errno, OWN_ERRNO);
}

static void trim(void)
{
    CHECK(!cupool_trim || cupool_trim(CUPOOL_ALL) == 0);
}

static void limit_file_size(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200, 200}) == 0);
}

/* The library's thread keeps its capabilities, but the last capture is this thread's to write. */
static void make_folder_read_only(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    CHECK(chmod("out", 0555) == 0 && syscall(SYS_capset, &header, none) == 0);
}

static void take_folder_away(void)
{
    CHECK(rename("out", "gone") == 0);
}

static void close_stderr(void)
{
    close(STDERR_FILENO);
}

/* Each takes the lowest free number, stays open, and must end up holding "mine". */
static void open_data_files(void)
{
    for (int i = 0; i < DATA_FILES; i++) {
        char name[32];
        snprintf(name, sizeof name, "data%d", i);
        CHECK(write(open(name, O_RDWR | O_CREAT, 0600), "mine", 4) == 4);
    }
}

static void reuse_stderr(void)
{
    close_stderr();
    open_data_files();
}

static void break_stderr(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
}

static void close_descriptors(void)
{
    close(STDIN_FILENO);
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    open_data_files();
    usleep(300 * 1000); /* the library's threads wake up meanwhile */
}

static void use_up_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
}

static const struct scenario MISHAPS[] = {
    {"trim", trim},
    {"limit_file_size", limit_file_size},
    {"make_folder_read_only", make_folder_read_only},
    {"take_folder_away", take_folder_away},
    {"close_stderr", close_stderr},
    {"reuse_stderr", reuse_stderr},
    {"break_stderr", break_stderr},
    {"close_descriptors", close_descriptors},
    {"use_up_descriptors", use_up_descriptors},
    {"free_twice", free_twice},
};

static void have_mishaps(void)
{
    for (char **name = scenario_arguments; *name; name++) {
        size_t i = 0;
        while (strcmp(MISHAPS[i].name, *name) != 0)
            CHECK(++i < COUNT_OF(MISHAPS));
        MISHAPS[i].run();
    }
}

static void run(void)
{
    CUdeviceptr leaked;
    signal(SIGCHLD, on_child);
    printf("started\n");
    work();
    have_mishaps();
    work();
    CALL(cuMemAlloc(&leaked, LEAKED_BYTES)); /* the leak */
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    printf("done\n");
    exit(EXIT_STATUS);
}

const struct scenario SCENARIOS[] = {{"run", run}, {NULL, NULL}};
