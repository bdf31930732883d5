/* The order of the library's locks, and assertions about who holds them. The assertions exist only
 * in libcupool_checked.so, which the tests preload. */
#pragma once

/* A thread takes only a lock that comes after all those that it holds. */
enum lock_rank {
    LOCK_RECORDER = 1,
    LOCK_TRACE,
    LOCK_PAGE_WATCH,
    LOCK_OBJECTS,
    LOCK_LEDGER, /* the one that a hit takes */
};

#ifdef CUPOOL_CHECKED
#include <assert.h>

extern _Thread_local unsigned witnessed_locks;
#define WITNESS(statement) statement
#else
#define WITNESS(statement) ((void)0)
#endif

#define assert_held(rank) WITNESS(assert(witnessed_locks & 1U << (rank)))
/* Before a system call or a file's I/O, for which a hit must never wait. */
#define assert_may_block() WITNESS(assert(!(witnessed_locks & 1U << LOCK_LEDGER)))
/* Before a driver call or a stack walk, which can wait for the program's other threads. */
#define assert_no_lock() WITNESS(assert(!witnessed_locks))
/* For code that a signal handler runs on top of a lock's holder. */
#define witness_forget() WITNESS(witnessed_locks = 0)
