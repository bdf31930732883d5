/* Test controls of the simulated driver. They need no cuInit, and are not counted as calls.
 * A program that also runs on a GPU finds them with dlsym: only the simulator has cusim_calls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls so far of one exported name, such as "cuMemAlloc_v2", or of all if it is NULL.
 * Aborts on a name that the simulator lacks, so that a misspelt test cannot pass. */
uint64_t cusim_calls(const char *name);

/* Device memory that this process holds, contexts, streams and the like included. */
uint64_t cusim_used_bytes(int device);

/* Another process takes memory, or with a negative size returns it. Returns 0, or -1 and does
 * nothing if that much is not free, or was not taken. */
int cusim_take_memory(int device, int64_t bytes);
uint64_t cusim_taken_bytes(int device);

/* From the nth call of `name` on (1 is the next; "*" is any function), `count` calls do nothing
 * and return `error`. A negative count never ends, and 0 withdraws the last request. */
void cusim_fail(const char *name, int nth, int count, int error);

/* Each call of `name` first runs the callback on the caller's thread, which lets a test act at an
 * exact point of a race. NULL withdraws it. */
void cusim_before(const char *name, void (*callback)(void));

/* Whether registering `size` bytes now would keep their pages through an unmap. */
int cusim_keeps_old_pages(size_t size);

#ifdef __cplusplus
}
#endif
