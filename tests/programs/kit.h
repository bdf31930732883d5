/* What the test programs share. A program is a list of scenarios, one of which runs per process and
 * checks itself. Each works bare too, unless it asks for the statistics or the simulator. */
#pragma once

#include "shim/include/cupool.h"
#include "tests/contract/probe.h"

#include <stdbool.h>

#define CHECK(truth) check(truth, #truth, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, expected)                                                              \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

void check(bool truth, const char *text, const char *file, int line);
void check_equal(long long actual, long long expected, const char *text, const char *file,
                 int line);

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Defined by each program; ends with a NULL name. The scenario runs after start(). */
extern const struct scenario SCENARIOS[];
/* What follows the scenario's name on the command line. */
extern char **scenario_arguments;

CUdeviceptr take(size_t bytes);
/* Allocates and frees, which leaves an idle block. Returns its address. */
CUdeviceptr cycle(size_t bytes);
size_t free_bytes(void);
unsigned char first_byte(CUdeviceptr address);
/* Maps pages at one low address, which must be free. Anywhere else, another thread's mmap could
 * take their place while they are unmapped. */
char *secluded_pages(size_t bytes);

/* Kernels: write 32-bit words after a delay; count the words that differ into *mismatches. */
CUresult store(CUstream stream, CUdeviceptr address, size_t bytes, uint32_t value, double delay_ms);
CUresult verify(CUstream stream, CUdeviceptr address, size_t bytes, uint32_t value,
                CUdeviceptr mismatches);
/* A kernel that runs until the word at `flag` has the value. After 3 s, which stands for a
 * deadlock, it gives up and sets the next word to 1. */
CUresult await(CUstream stream, CUdeviceptr flag, uint32_t value);
/* Writes, from the host, the word that such a kernel waits for. */
void set_flag(volatile uint32_t *flag, uint32_t value);
/* Waits for the context, and says whether every word has the value. */
bool holds_words(CUdeviceptr address, size_t bytes, uint32_t value);

/* Of a device, CUPOOL_HOST or CUPOOL_ALL. Needs the preload. */
struct cupool_stats stats(int device);
/* Polls for up to 20 s. */
bool eventually(bool (*condition)(void));

pthread_t in_thread(void *(*run)(void *), void *argument);

bool on_simulator(void);
/* These need the simulator: see cusim.h. */
uint64_t driver_calls(const char *name);
uint64_t driver_used_bytes(int device);
void rival_takes(int device, int64_t bytes);
void driver_fails(const char *name, int nth, int count, CUresult error);
void driver_runs_before(const char *name, void (*callback)(void));
