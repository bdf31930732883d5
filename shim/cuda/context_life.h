/* What the library does as a context begins and ends. Call with no lock held. */
#pragma once

#include "shim/cuda/api.h"

#include <stdbool.h>

void context_opened(CUcontext handle, int device, bool primary);
void context_attached(CUcontext handle);

enum ending { ENDING_DESTROY, ENDING_DETACH, ENDING_RELEASE, ENDING_RESET };

/* Around a call that may end a context: that with `handle`, or else the device's primary one. The
 * result of the first, which may be NULL, goes to the second. */
struct context *context_before_ending(enum ending ending, CUcontext handle, int device);
CUresult context_after_ending(struct context *context, enum ending ending, CUresult result);

/* A green context bypasses the cache, but keeps its device's primary context alive. */
struct green_context {
    unsigned long long id; /* 0 if the driver does not know it */
    int device;
};

void green_context_opened(int device);
struct green_context green_context_identify(CUgreenCtx green);
void green_context_ended(struct green_context green);
