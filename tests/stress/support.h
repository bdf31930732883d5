/* What the stress programs share beyond the kit. */
#pragma once

#include "tests/programs/kit.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Each thread has a sequence of its own, which depends on the seed alone. */
void random_seed(uint64_t seed);
uint64_t random_below(uint64_t bound);
bool one_in(uint64_t chances);

/* The number at this index after the scenario's name. */
uint64_t number_argument(int index);

/* Under the preload, stops the program if one of the library's invariants is broken. */
void check_invariants(void);

/* Puts new pages under a range of host memory, in either of two ways. */
void renew_pages(void *range, size_t bytes);

pthread_t start_thread(void *(*run)(void *), uintptr_t argument);
/* Runs `count` threads, each with its index as the argument, and waits for them. */
void run_threads(unsigned count, void *(*run)(void *));
