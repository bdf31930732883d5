/* Threads that copy pieces between the program's memory and a ring. One caller at a time directs
 * them, and copies too, so that nothing waits for a thread that is slow to wake. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_COPIERS 16
#define RING_SLOTS 32

struct ring_copy {
    char *host, *ring;
    size_t bytes, piece_bytes; /* piece `n` lies in slot `n % RING_SLOTS` */
    bool to_ring, can_populate;
};

/* Makes the range's pages present, as a read or a write would, but fails where those would raise
 * a signal. It needs Linux 5.14. */
bool pages_populate(void *start, size_t bytes, bool for_writing);

/* `threads` counts the caller. A thread that has had no work for `linger_ns` ends. */
void copiers_begin(const struct ring_copy *copy, unsigned threads, uint64_t linger_ns);

/* Makes a few more of the pieces before that one safe for other threads. Returns how many are. A
 * page that cannot be reached raises its signal here, or makes the copy fail. */
size_t copiers_prepare(size_t end);

/* The pieces before that one may be copied. They must be prepared. */
void copiers_allow(size_t end);

/* Copies a piece, if one is waiting. */
bool copiers_help(void);

/* How many pieces, from the first on, have been copied. */
size_t copiers_progress(void);

/* Whether some piece has a page that cannot be reached. It was left out. */
bool copiers_have_failed(void);

/* Returns once no thread touches either memory. */
void copiers_end(void);
