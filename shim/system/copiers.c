#include "shim/system/copiers.h"

#include <sched.h>
#include <stdlib.h>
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

/* Pieces are numbered on through all copies. A thread reads `copy` only once it has claimed a
 * piece, so the caller never waits for one that has none. */
static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t claimed;
    _Alignas(CACHE_LINE) _Atomic uint64_t allowed;
    _Atomic uint64_t done[RING_SLOTS]; /* 1 + the last piece that was copied in each slot */
    _Alignas(CACHE_LINE) struct ring_copy copy;
    uint64_t first, progress;
    _Atomic uint64_t linger_ns;
    atomic_bool failed;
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

static void copy_piece(const struct ring_copy *copy, size_t piece)
{
    static int knob = -1;
    if (knob < 0)
        knob = getenv("K_NT") ? atoi(getenv("K_NT")) : 2; /*KNOB*/
    size_t offset = piece * copy->piece_bytes, left = copy->bytes - offset;
    size_t bytes = left < copy->piece_bytes ? left : copy->piece_bytes;
    char *host = copy->host + offset, *slot = copy->ring + piece % RING_SLOTS * copy->piece_bytes;
    if (copiers.failed || (!(knob & 4) && !pages_populate(host, bytes, !copy->to_ring)))
        copiers.failed = true;
    else if (copy->to_ring)
        knob & 1 ? copy_streaming(slot, host, bytes) : (void)memcpy(slot, host, bytes);
    else
        knob & 2 ? copy_streaming(host, slot, bytes) : (void)memcpy(host, slot, bytes);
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
    copiers.failed = false;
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
