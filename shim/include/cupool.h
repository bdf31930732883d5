/* cupool's interface for programs that opt in. Every function is thread-safe.
 *
 * The declarations are weak, so a program needs no link flag and still runs without the preload:
 *
 *     if (cupool_trim)
 *         cupool_trim(CUPOOL_ALL);
 *
 * From Python: ctypes.CDLL(None).cupool_trim(-1). Functions that return int give 0, or an errno
 * value such as EINVAL; errno itself is left alone. */
#ifndef CUPOOL_H
#define CUPOOL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef CUPOOL_API
#define CUPOOL_API __attribute__((weak))
#endif

/* In place of a device ordinal. */
#define CUPOOL_ALL (-1)  /* every device, and the host */
#define CUPOOL_HOST (-2) /* pinned and registered host memory */

#define CUPOOL_UNLIMITED UINT64_MAX

/* Later versions only add fields at the end. */
struct cupool_stats {
    uint64_t live_bytes; /* as requested, and not yet freed */
    uint64_t live_blocks;
    uint64_t idle_bytes; /* cached for reuse */
    uint64_t idle_blocks;
    uint64_t reserved_bytes; /* held from the driver: live blocks as rounded, and idle ones */
    uint64_t peak_live_bytes;
    uint64_t peak_reserved_bytes;
    uint64_t limit_bytes; /* CUPOOL_UNLIMITED if there is none */
    uint64_t hits;
    uint64_t misses;
};

CUPOOL_API const char *cupool_version(void);

/* Gives the idle blocks back to the driver. Like cuMemFree, it waits for the GPU. */
CUPOOL_API int cupool_trim(int device);

/* Fills the first `size` bytes of `stats`; pass sizeof *stats. */
CUPOOL_API int cupool_get_stats(int device, struct cupool_stats *stats, size_t size);

/* Caps the live bytes of a device, or of each with CUPOOL_ALL, as CUPOOL_LIMIT does. */
CUPOOL_API int cupool_set_limit(int device, uint64_t bytes);

/* Caps the idle bytes, as CUPOOL_MAX_CACHED does, from the next free on. 0 stops caching. */
CUPOOL_API int cupool_set_max_cached(int device, uint64_t bytes);

/* Writes a capture to `path`, or with NULL to CUPOOL_OUTPUT. ENOTSUP if tracking is off, and
 * ENODATA before the first use of CUDA. */
CUPOOL_API int cupool_snapshot(const char *path);

/* For a pool of your own: tells of each block that it hands out and takes back, which the report
 * then puts on its line. `pool` is its name, of up to 47 bytes; a process may have 15. `device` is
 * an ordinal or CUPOOL_HOST. A call before cuInit, or for an unknown address, is ignored. */
CUPOOL_API void cupool_track_alloc(const char *pool, uint64_t address, uint64_t bytes, int device);
CUPOOL_API void cupool_track_free(const char *pool, uint64_t address);

/* For tests: NULL if cupool's records agree with each other, else what is wrong. It visits every
 * block, and no other thread may be in a driver call. */
CUPOOL_API const char *cupool_check(void);

#ifdef __cplusplus
}
#endif

#endif
