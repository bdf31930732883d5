#include "shim/cuda/scanner.h"

#include <limits.h>
#include <stdlib.h>

/* Each pair of bytes. It makes a NaN of every width of float, so that a stray read shows too. */
#define PAINT 0x7FFD
#define SLICE_BYTES ((uint64_t)64 << 10)
#define MAX_SLICES 8192
#define THREADS 512

/* In pinned memory, which the kernel reads and marks. */
struct slices {
    struct slice {
        uint64_t start;
        uint32_t bytes, damaged;
    } all[MAX_SLICES];
    uint8_t copy[SLICE_BYTES];
};

struct scanner {
    CUmodule module;
    CUfunction kernel;
    CUstream stream;
    struct slices *slices;
    damage_function *on_damage;
    void *owners[MAX_SLICES];
    unsigned count;
    bool failed;
};

/* A block of threads takes a slice. It compares the aligned part 16 bytes at a time, and its first
 * 32 threads take a byte each at the two ends. */
static const char KERNEL[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry cupool_scan(.param .u64 slices, .param .u32 count)\n"
                             "{\n"
                             "  .reg .u64 slice, start, end, stop, at, wrong, a, b;\n"
                             "  .reg .u32 index, byte, paint;\n"
                             "  .reg .pred p, q;\n"
                             "  ld.param.u64 slice, [slices];\n"
                             "  mov.u32 index, %ctaid.x;\n"
                             "  mad.wide.u32 slice, index, 16, slice;\n"
                             "  ld.global.v2.u64 {start, end}, [slice];\n"
                             "  and.b64 end, end, 0xFFFFFFFF;\n"
                             "  add.u64 end, start, end;\n"
                             "  mov.u32 index, %tid.x;\n"
                             "  mov.u64 wrong, 0;\n"
                             "  add.u64 at, start, 15;\n"
                             "  and.b64 at, at, -16;\n"
                             "  mad.wide.u32 at, index, 16, at;\n"
                             "  and.b64 stop, end, -16;\n"
                             "MIDDLE:\n"
                             "  setp.ge.u64 p, at, stop;\n"
                             "  @p bra ENDS;\n"
                             "  ld.global.cg.v2.u64 {a, b}, [at];\n"
                             "  xor.b64 a, a, 0x7FFD7FFD7FFD7FFD;\n"
                             "  xor.b64 b, b, 0x7FFD7FFD7FFD7FFD;\n"
                             "  or.b64 wrong, wrong, a;\n"
                             "  or.b64 wrong, wrong, b;\n"
                             "  add.u64 at, at, 8192;\n" /* 16 * THREADS */
                             "  bra MIDDLE;\n"
                             "ENDS:\n"
                             "  cvt.u64.u32 at, index;\n"
                             "  sub.u64 a, end, 32;\n"
                             "  setp.lt.u32 p, index, 16;\n"
                             "  selp.u64 a, start, a, p;\n"
                             "  add.u64 at, at, a;\n"
                             "  setp.ge.u32 p, index, 32;\n"
                             "  setp.lt.or.u64 q, at, start, p;\n"
                             "  setp.ge.or.u64 p, at, end, q;\n"
                             "  @p bra VERDICT;\n"
                             "  ld.global.cg.u8 byte, [at];\n"
                             "  and.b64 a, at, 1;\n"
                             "  setp.eq.u64 p, a, 0;\n"
                             "  selp.u32 paint, 0xFD, 0x7F, p;\n"
                             "  setp.ne.u32 p, byte, paint;\n"
                             "  @p mov.u64 wrong, 1;\n"
                             "VERDICT:\n"
                             "  setp.ne.u64 p, wrong, 0;\n"
                             "  @p st.global.u32 [slice + 12], 1;\n"
                             "  ret;\n"
                             "}\n";

struct scanner *scanner_create(damage_function *on_damage)
{
    const struct driver *cuda = driver();
    struct scanner *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->on_damage = on_damage;
    if (cuda->cuModuleLoadData(&s->module, KERNEL) == CUDA_SUCCESS &&
        cuda->cuModuleGetFunction(&s->kernel, s->module, "cupool_scan") == CUDA_SUCCESS &&
        cuda->cuStreamCreateWithPriority(&s->stream, CU_STREAM_NON_BLOCKING, SHRT_MIN) ==
            CUDA_SUCCESS &&
        cuda->cuMemHostAlloc((void **)&s->slices, sizeof *s->slices, CU_MEMHOSTALLOC_DEVICEMAP) ==
            CUDA_SUCCESS)
        return s;
    scanner_destroy(s, true);
    return NULL;
}

void scanner_destroy(struct scanner *s, bool has_context)
{
    if (has_context && s->slices)
        driver()->cuMemFreeHost(s->slices);
    if (has_context && s->stream)
        driver()->cuStreamDestroy_v2(s->stream);
    if (has_context && s->module)
        driver()->cuModuleUnload(s->module);
    free(s);
}

static bool succeeded(struct scanner *s, CUresult result)
{
    s->failed |= result != CUDA_SUCCESS;
    return !s->failed;
}

static uint8_t paint_at(uint64_t address)
{
    return (uint8_t)(PAINT >> 8 * (address & 1));
}

void scanner_paint(struct scanner *s, uint64_t start, uint64_t end)
{
    uint64_t first = (start + 1) & ~(uint64_t)1, last = end & ~(uint64_t)1;
    if (start >= end)
        return;
    if (start < first)
        succeeded(s, driver()->cuMemsetD8Async(start, paint_at(start), 1, s->stream));
    if (first < last)
        succeeded(s, driver()->cuMemsetD16Async(first, PAINT, (last - first) / 2, s->stream));
    if (last < end)
        succeeded(s, driver()->cuMemsetD8Async(last, paint_at(last), 1, s->stream));
}

static void locate_damage(struct scanner *s, struct slice slice, void *owner)
{
    const uint8_t *copy = s->slices->copy;
    if (!succeeded(
            s, driver()->cuMemcpyAsync((CUdeviceptr)copy, slice.start, slice.bytes, s->stream)) ||
        !succeeded(s, driver()->cuStreamSynchronize(s->stream)))
        return;
    uint32_t first = 0, end = slice.bytes;
    while (first < end && copy[first] == paint_at(slice.start + first))
        first++;
    while (first < end && copy[end - 1] == paint_at(slice.start + end - 1))
        end--;
    if (first < end)
        s->on_damage(owner, slice.start + first, slice.start + end - 1);
    scanner_paint(s, slice.start + first, slice.start + end);
    succeeded(s, driver()->cuStreamSynchronize(s->stream));
}

static void run(struct scanner *s)
{
    void *arguments[] = {&s->slices, &s->count};
    if (s->count)
        succeeded(s, driver()->cuLaunchKernel(s->kernel, s->count, 1, 1, THREADS, 1, 1, 0,
                                              s->stream, arguments, NULL));
    succeeded(s, driver()->cuStreamSynchronize(s->stream));
    for (unsigned i = 0; i < s->count && !s->failed; i++)
        if (s->slices->all[i].damaged)
            locate_damage(s, s->slices->all[i], s->owners[i]);
    s->count = 0;
}

void scanner_check(struct scanner *s, uint64_t start, uint64_t end, void *owner)
{
    for (; start < end; start += SLICE_BYTES) {
        if (s->count == MAX_SLICES)
            run(s);
        s->owners[s->count] = owner;
        s->slices->all[s->count++] = (struct slice){
            start, (uint32_t)(end - start < SLICE_BYTES ? end - start : SLICE_BYTES), 0};
    }
}

bool scanner_finish(struct scanner *s)
{
    run(s);
    bool sound = !s->failed;
    s->failed = false;
    return sound;
}
