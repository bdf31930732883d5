/* Checks of the simulator itself, beyond the contract. Each runs in a process of its own, with the
 * primary context of device 0 current, and exits with 1 at the first thing that is wrong. */
#pragma once

#include "tests/sim/call.h"
#include "tests/sim/cusim.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MS UINT64_C(1000000)
#define CANNOT_PIN 77 /* the exit status of a check that this kernel does not allow */

#define EXPECT(truth) expect(truth, #truth, __FILE__, __LINE__)
#define GIVES(error, call) EXPECT((call) == CUDA_ERROR_##error)
#define OK(call) EXPECT((call) == CUDA_SUCCESS)

extern CUcontext primary;

void expect(bool truth, const char *text, const char *file, int line);
CUdeviceptr allocate(size_t size);
CUstream new_stream(unsigned flags);
CUresult launch(const char *kernel, CUstream stream, uint64_t first, uint64_t words, uint32_t value,
                uint64_t last);
uint32_t word_at(CUdeviceptr address);

/* memory.c */
void capacity(void);
void laziness(void);
void crowd(void);
void old_pages(void);
void exporter(void);
void importer(void);
void peers(void);
void virtual_memory(void);
void pools(void);
void arrays(void);

/* ordering.c */
void stream_order(void);
void illegal_address(void);
void graphs(void);
void racing_waits(void);
void blocking_callback(void);
void threads(void);
