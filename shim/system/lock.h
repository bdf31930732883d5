/* A lock for sections of some tens of nanoseconds. Releasing it is a plain store, where a mutex
 * pays a second atomic operation; in exchange a waiter polls, first spinning and then asleep. */
#pragma once

#include "shim/system/witness.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LOCK_NAP_NS 20000

struct lock {
    enum lock_rank rank;
    atomic_bool held;
};

void lock_acquire_contended(struct lock *lock);

static inline void lock_acquire(struct lock *lock)
{
    WITNESS(assert(lock->rank && witnessed_locks < 1U << lock->rank));
    if (atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        lock_acquire_contended(lock);
    WITNESS(witnessed_locks |= 1U << lock->rank);
}

static inline void lock_release(struct lock *lock)
{
    assert_held(lock->rank);
    WITNESS(witnessed_locks ^= 1U << lock->rank);
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
