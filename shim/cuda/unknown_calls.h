/* Entry points of a driver that is newer than this library. Any of them might start a capture, end
 * a context or free a block unseen, so the first use of one ends caching for good. Call with no
 * lock held. */
#pragma once

#include <stdbool.h>

/* The latest cuda.h that driver_functions.def and harmless_functions.txt account for. */
#define KNOWN_CUDA_VERSION 13050

bool unknown_calls_are_possible(void);

/* What to give a program that looked up `name`: `address`, or a stub that notices the first call.
 * The runtime looks up every function that it knows, so a lookup alone says nothing. */
void *unknown_calls_wrap(const char *name, void *address);

/* Calls by a module that links to such a function cannot be seen, so linking counts as use. */
void unknown_calls_check_imports(void);
