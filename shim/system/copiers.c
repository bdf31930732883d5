#include "shim/system/copiers.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shim/system/clock.h"
#include "shim/system/worker.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* As of Linux 5.14. */
#define POPULATE_READ 22
#define POPULATE_WRITE 23
/* Longer than the gap between two pieces, or two copies in a loop, and than waking takes. */
#define SPIN (100 * MICROSECOND)
#define CACHE_LINE 64
#define SMALLEST_PAGE 4096
#define PIECES_AT_ONCE 2
#define TOUCHES_AT_ONCE 16
/* Between the time of touching a page that is present, and that of a fault. */
#define SLOW_TOUCH 100
#define SLOW_START (20 * MICROSECOND)

/* Pieces are numbered on through all copies. A thread reads `copy` only once it has claimed a
 * piece, so the caller never waits for one that has none. */
static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t claimed;
    _Alignas(CACHE_LINE) _Atomic uint64_t allowed;
    _Atomic uint64_t done[RING_SLOTS]; /* 1 + the last piece that was copied in each slot */
    _Alignas(CACHE_LINE) struct ring_copy copy;
    uint64_t first, progress;
    _Atomic uint64_t linger_ns;
    _Atomic size_t touched; /* pieces of this copy whose pages the caller has reached */
    atomic_bool failed;
    bool populating;
    unsigned helpers;
    struct copier {
        struct worker worker;
        atomic_bool asleep;
    } threads[MAX_COPIERS];
} copiers;

bool pages_populate(void *start, size_t bytes, bool for_writing)
{
    size_t offset = (uintptr_t)start & ((size_t)sysconf(_SC_PAGESIZE) - 1);
    return madvise((char *)start - offset, bytes + offset,
                   for_writing ? POPULATE_WRITE : POPULATE_READ) == 0;
}

/* Past the processor's cache, which spares reading each line that is about to be replaced. */
static void copy_streaming(char *to, const char *from, size_t bytes)
{
    size_t at = 0;
#ifdef __SSE2__
    at = bytes < CACHE_LINE ? 0 : -(uintptr_t)to & (CACHE_LINE - 1);
    memcpy(to, from, at);
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        __builtin_prefetch(from + at + 32 * (size_t)CACHE_LINE);
        for (size_t i = at; i < at + CACHE_LINE; i += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
    }
    _mm_sfence();
#endif
    memcpy(to + at, from + at, bytes - at);
}

static size_t length_of(size_t piece)
{
    size_t left = copiers.copy.bytes - piece * copiers.copy.piece_bytes;
    return left < copiers.copy.piece_bytes ? left : copiers.copy.piece_bytes;
}

/* Only the caller may take a fault: its signal would kill the process on any other thread. */
static void copy_piece(const struct ring_copy *copy, size_t piece)
{
    char *host = copy->host + piece * copy->piece_bytes;
    char *slot = copy->ring + piece % RING_SLOTS * copy->piece_bytes;
    bool absent = piece >= copiers.touched;
    if (copiers.failed || (absent && !pages_populate(host, length_of(piece), !copy->to_ring)))
        copiers.failed = true;
    else if (absent &&
             !copy->to_ring) /* the kernel has just zeroed them, so they are in the cache */
        memcpy(host, slot, length_of(piece));
    else
        copy_streaming(copy->to_ring ? slot : host, copy->to_ring ? host : slot, length_of(piece));
}

/* Returns false as soon as the pages turn out to be absent, unless it must go on. */
static bool touch(size_t piece)
{
    volatile char *at = copiers.copy.host + piece * copiers.copy.piece_bytes;
    const volatile char *end = at + length_of(piece);
    for (uint64_t start = clock_now(), count = 1; at < end; count++) {
        char byte = *at;
        if (!copiers.copy.to_ring)
            *at = byte;
        at += SMALLEST_PAGE - (uintptr_t)at % SMALLEST_PAGE;
        if (count % TOUCHES_AT_ONCE == 0 && copiers.copy.can_populate &&
            clock_now() - start > SLOW_START + count * SLOW_TOUCH)
            return false;
    }
    return true;
}

/* Touching pages that are present is several times quicker than asking the kernel about them.
 * Absent ones are left for all threads to bring in. */
size_t copiers_prepare(size_t end)
{
    for (int i = 0; i < PIECES_AT_ONCE && !copiers.populating && copiers.touched < end; i++)
        if (touch(copiers.touched))
            copiers.touched++;
        else
            copiers.populating = true;
    return copiers.populating ? end : copiers.touched;
}

bool copiers_help(void)
{
    uint64_t number = copiers.claimed;
    do
        if (number >= copiers.allowed)
            return false;
    while (!atomic_compare_exchange_weak(&copiers.claimed, &number, number + 1));
    size_t piece = number - copiers.first;
    copy_piece(&copiers.copy, piece);
    copiers.done[piece % RING_SLOTS] = number + 1;
    return true;
}

static void run(struct worker *worker)
{
    struct copier *self = (struct copier *)worker;
    for (uint64_t worked_at = clock_monotonic(), idle = 0; idle < SPIN || idle < copiers.linger_ns;
         idle = clock_monotonic() - worked_at) {
        if (copiers_help()) {
            worked_at = clock_monotonic();
        } else if (idle < SPIN) {
            sched_yield();
        } else {
            self->asleep = true;
            bool lives = copiers.claimed < copiers.allowed ||
                         worker_sleep_until(worker, clock_monotonic() + SECOND);
            if (!lives)
                return;
            if (!atomic_exchange(&self->asleep, false)) /* it was woken */
                worked_at = clock_monotonic();
        }
    }
}

void copiers_begin(const struct ring_copy *copy, unsigned threads, uint64_t linger_ns)
{
    copiers.copy = *copy;
    copiers.first = copiers.progress = copiers.claimed;
    copiers.touched = 0;
    copiers.failed = copiers.populating = false;
    copiers.linger_ns = linger_ns;
    copiers.helpers = threads - 1;
    for (unsigned i = 0; i < copiers.helpers; i++) {
        struct worker *worker = &copiers.threads[i].worker;
        if (!worker->running) {
            worker->name = "cupool-copy";
            worker->run = run;
            worker_start(worker);
        }
    }
}

void copiers_allow(size_t end)
{
    if (copiers.first + end <= copiers.allowed)
        return;
    copiers.allowed = copiers.first + end;
    for (unsigned i = 0; i < copiers.helpers; i++)
        if (copiers.threads[i].asleep && atomic_exchange(&copiers.threads[i].asleep, false))
            worker_wake(&copiers.threads[i].worker);
}

size_t copiers_progress(void)
{
    while (copiers.done[(copiers.progress - copiers.first) % RING_SLOTS] == copiers.progress + 1)
        copiers.progress++;
    return copiers.progress - copiers.first;
}

bool copiers_have_failed(void)
{
    return copiers.failed;
}

void copiers_end(void)
{
    copiers.failed = true; /* what is left is passed over */
    while (copiers.first + copiers_progress() < copiers.allowed)
        if (!copiers_help())
            sched_yield();
}
