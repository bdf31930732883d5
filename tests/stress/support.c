#include "tests/stress/support.h"

#define MAX_THREADS 64

static _Thread_local uint64_t random_state;

void random_seed(uint64_t seed)
{
    random_state = seed << 32;
}

/* SplitMix64. */
uint64_t random_below(uint64_t bound)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

bool one_in(uint64_t chances)
{
    return random_below(chances) == 0;
}

uint64_t number_argument(int index)
{
    for (int i = 0; i <= index; i++)
        CHECK(scenario_arguments[i]);
    return strtoull(scenario_arguments[index], NULL, 0);
}

void check_invariants(void)
{
    const char *broken = cupool_check ? cupool_check() : NULL;
    check(!broken, broken, __FILE__, __LINE__);
}

void renew_pages(void *range, size_t bytes)
{
    if (one_in(2))
        CHECK(madvise(range, bytes, MADV_DONTNEED) == 0);
    else
        CHECK(mmap(range, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                   -1, 0) == range);
}

pthread_t start_thread(void *(*run)(void *), uintptr_t argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, (void *)argument) == 0);
    return thread;
}

void run_threads(unsigned count, void *(*run)(void *))
{
    pthread_t threads[MAX_THREADS];
    CHECK(count <= MAX_THREADS);
    for (unsigned i = 0; i < count; i++)
        threads[i] = start_thread(run, i);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
