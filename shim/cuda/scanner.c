#include "shim/cuda/scanner.h"
#include "shim/system/clock.h"

#include <limits.h>
#include <stdlib.h>

#define SMALLEST_SLICE ((uint64_t)64 << 10)
#define SLICES_PER_RANGE 128 /* about one for each processor of a large GPU */
#define MAX_SLICES 65536
#define THREADS 512

/* In pinned memory. Where the kernel finds damage, it narrows the slice to that. */
struct slice {
    uint64_t start;
    uint32_t bytes;
    enum task { CHECK, PAINT, DAMAGED } task;
};

struct scanner {
    CUmodule module;
    CUfunction kernel;
    CUstream stream;
    CUevent event;
    struct slice *slices;
    damage_function *on_damage;
    unsigned count, sent;
    bool dropped_some; /* of the batch */
    void *owners[MAX_SLICES];
};

/* A block of threads takes a slice. The paint is 0x7FFD in each pair of bytes, which is a NaN of
 * every width of float, so that a stray read shows too. */
static const char KERNEL[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry cupool_scan(.param .u64 slices, .param .u32 count)\n"
    ".maxnreg 32\n"
    "{\n"
    "  .shared .align 16 .u64 copy[2];\n"
    "  .shared .u32 first, last;\n"
    "  .reg .u64 slice, start, stop, at, paint, wrong, a, b;\n"
    "  .reg .u32 thread, bytes, task, offset, step, x, y;\n"
    "  .reg .pred leads, paints, p;\n"
    /* One thread fetches the slice from the host. */
    "  ld.param.u64 slice, [slices];\n"
    "  mov.u32 x, %ctaid.x;\n"
    "  mad.wide.u32 slice, x, 16, slice;\n"
    "  mov.u32 thread, %tid.x;\n"
    "  setp.eq.u32 leads, thread, 0;\n"
    "  @leads ld.global.v2.u64 {start, a}, [slice];\n"
    "  @leads st.shared.v2.u64 [copy], {start, a};\n"
    "  @leads st.shared.u32 [first], 0xFFFFFFFF;\n"
    "  @leads st.shared.u32 [last], 0;\n"
    "  bar.sync 0;\n"
    "  ld.shared.v2.u64 {start, a}, [copy];\n"
    "  mov.b64 {bytes, task}, a;\n"
    "  setp.eq.u32 paints, task, 1;\n"
    /* The aligned part goes 16 bytes at a time. */
    "  mov.u64 paint, 0x7FFD7FFD7FFD7FFD;\n"
    "  mov.u64 wrong, 0;\n"
    "  mad.wide.u32 stop, bytes, 1, start;\n"
    "  and.b64 stop, stop, -16;\n"
    "  add.u64 at, start, 15;\n"
    "  and.b64 at, at, -16;\n"
    "  mad.wide.u32 at, thread, 16, at;\n"
    "  @paints bra PAINT;\n"
    "CHECK:\n"
    "  setp.ge.u64 p, at, stop;\n"
    "  @p bra CHOOSE_BYTES;\n"
    "  ld.global.cg.v2.u64 {a, b}, [at];\n"
    "  xor.b64 a, a, paint;\n"
    "  xor.b64 b, b, paint;\n"
    "  or.b64 wrong, wrong, a;\n"
    "  or.b64 wrong, wrong, b;\n"
    "  add.u64 at, at, 8192;\n" /* 16 * THREADS */
    "  bra CHECK;\n"
    "PAINT:\n"
    "  setp.ge.u64 p, at, stop;\n"
    "  @p bra CHOOSE_BYTES;\n"
    "  st.global.v2.u64 [at], {paint, paint};\n"
    "  add.u64 at, at, 8192;\n"
    "  bra PAINT;\n"
    /* Single bytes: all of them if some were wrong, or else just 16 at each end. */
    "CHOOSE_BYTES:\n"
    "  setp.ne.u64 p, wrong, 0;\n"
    "  bar.red.or.pred p, 0, p;\n"
    "  mov.u32 offset, thread;\n"
    "  selp.u32 step, 512, bytes, p;\n" /* THREADS */
    "  setp.lt.or.u32 p, thread, 16, p;\n"
    "  @p bra BYTE;\n"
    "  add.u32 offset, offset, bytes;\n"
    "  sub.u32 offset, offset, 32;\n"
    "BYTE:\n"
    "  setp.ge.u32 p, offset, bytes;\n"
    "  @p bra VERDICT;\n"
    "  mad.wide.u32 at, offset, 1, start;\n"
    "  and.b64 a, at, 1;\n"
    "  setp.eq.u64 p, a, 0;\n"
    "  selp.u32 y, 0xFD, 0x7F, p;\n"
    "  ld.global.cg.u8 x, [at];\n"
    "  setp.ne.u32 p, x, y;\n"
    "  @p st.global.u8 [at], y;\n"
    "  @p red.shared.min.u32 [first], offset;\n"
    "  @p red.shared.max.u32 [last], offset;\n"
    "  add.u32 offset, offset, step;\n"
    "  bra BYTE;\n"
    "VERDICT:\n"
    "  bar.sync 0;\n"
    "  ld.shared.u32 x, [first];\n"
    "  ld.shared.u32 y, [last];\n"
    "  setp.le.and.u32 p, x, y, leads;\n"
    "  @paints ret;\n"
    "  @!p ret;\n"
    "  mad.wide.u32 start, x, 1, start;\n"
    "  sub.u32 bytes, y, x;\n"
    "  add.u32 bytes, bytes, 1;\n"
    "  st.global.u64 [slice], start;\n"
    "  st.global.u32 [slice + 8], bytes;\n"
    "  st.global.u32 [slice + 12], 2;\n"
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
        cuda->cuEventCreate(&s->event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
        cuda->cuMemHostAlloc((void **)&s->slices, MAX_SLICES * sizeof *s->slices,
                             CU_MEMHOSTALLOC_DEVICEMAP) == CUDA_SUCCESS)
        return s;
    scanner_destroy(s, true);
    return NULL;
}

void scanner_destroy(struct scanner *s, bool has_context)
{
    if (has_context && s->slices)
        driver()->cuMemFreeHost(s->slices);
    if (has_context && s->event)
        driver()->cuEventDestroy_v2(s->event);
    if (has_context && s->stream)
        driver()->cuStreamDestroy_v2(s->stream);
    if (has_context && s->module)
        driver()->cuModuleUnload(s->module);
    free(s);
}

bool scanner_send(struct scanner *s)
{
    struct slice *first = s->slices + s->sent;
    unsigned count = s->count - s->sent;
    void *arguments[] = {&first, &count};
    bool launched = !count || driver()->cuLaunchKernel(s->kernel, count, 1, 1, THREADS, 1, 1, 0,
                                                       s->stream, arguments, NULL) == CUDA_SUCCESS;
    bool whole = launched && !s->dropped_some;
    s->count = s->sent = launched ? s->count : s->sent;
    s->dropped_some = false;
    return whole;
}

void scanner_drop_batch(struct scanner *s)
{
    s->count = s->sent;
    s->dropped_some = true;
}

bool scanner_is_crowded(const struct scanner *s)
{
    return s->count > MAX_SLICES - MAX_SLICES / 4;
}

bool scanner_go_first(struct scanner *s, CUcontext context)
{
    return driver()->cuEventRecord(s->event, s->stream) == CUDA_SUCCESS &&
           driver()->cuCtxWaitEvent(context, s->event) == CUDA_SUCCESS;
}

static CUresult wait_for_stream(CUstream stream, uint64_t patience)
{
    if (patience == UNTIL_DONE)
        return driver()->cuStreamSynchronize(stream);
    uint64_t deadline = clock_monotonic() + patience;
    CUresult result;
    do
        result = driver()->cuStreamQuery(stream);
    while (result == CUDA_ERROR_NOT_READY && clock_monotonic() < deadline);
    return result;
}

bool scanner_finish(struct scanner *s, uint64_t patience)
{
    if (wait_for_stream(s->stream, patience) != CUDA_SUCCESS)
        return false;
    for (unsigned i = 0; i < s->sent; i++)
        if (s->slices[i].task == DAMAGED)
            s->on_damage(s->owners[i], s->slices[i].start, s->slices[i].start + s->slices[i].bytes);
    s->count = s->sent = 0;
    return true;
}

static bool make_room(struct scanner *s)
{
    if (s->count == MAX_SLICES) {
        bool whole = scanner_send(s);
        s->dropped_some = !scanner_finish(s, UNTIL_DONE) || !whole;
    }
    return s->count < MAX_SLICES;
}

static void add(struct scanner *s, enum task task, uint64_t start, uint64_t end, void *owner)
{
    uint64_t step = ((end - start) / SLICES_PER_RANGE / SMALLEST_SLICE + 1) * SMALLEST_SLICE;
    for (; start < end && make_room(s); start += step) {
        s->owners[s->count] = owner;
        s->slices[s->count++] =
            (struct slice){start, (uint32_t)(end - start < step ? end - start : step), task};
    }
}

void scanner_paint(struct scanner *s, uint64_t start, uint64_t end)
{
    add(s, PAINT, start, end, NULL);
}

void scanner_check(struct scanner *s, uint64_t start, uint64_t end, void *owner)
{
    add(s, CHECK, start, end, owner);
}
