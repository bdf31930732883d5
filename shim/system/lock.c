#include "shim/system/lock.h"

#include "shim/system/clock.h"

#define FIRST_SPINS 8U
#define LAST_SPINS 256U

#ifdef CUPOOL_CHECKED
_Thread_local unsigned witnessed_locks;
#endif

/* Backing off lets the holder keep the guarded data in its own cache for several calls. */
__attribute__((noinline)) void lock_acquire_contended(struct lock *lock)
{
    unsigned spins = FIRST_SPINS;
    do {
        if (spins > LAST_SPINS) {
            clock_sleep(LOCK_NAP_NS);
            continue;
        }
        for (unsigned i = 0; i < spins; i++)
            cpu_relax();
        spins *= 2;
    } while (atomic_load_explicit(&lock->held, memory_order_relaxed) ||
             atomic_exchange_explicit(&lock->held, true, memory_order_acquire));
}
