/* A lock for sections of some tens of nanoseconds. Releasing it is a plain store, where a mutex
 * pays a second atomic operation; in exchange a waiter polls, first spinning and then asleep. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct lock {
    atomic_bool held;
};

void lock_acquire_contended(struct lock *lock);

static inline void lock_acquire(struct lock *lock)
{
    if (atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        lock_acquire_contended(lock);
}

static inline void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* Lets go of the lock for a moment. For `while (!condition) lock_pause(lock);` */
void lock_pause(struct lock *lock);

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
