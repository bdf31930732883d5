/* Passing a call on without knowing its parameters. On x86-64 and aarch64, a function that is
 * declared with more of them than its caller gave gets the real ones first and ignorable bits
 * after, in registers and on the stack alike. */
#pragma once

#include "shim/cuda/api.h"

#include <stdint.h>

#define ANY_PARAMETERS                                                                             \
    uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, uint64_t w6,     \
        uint64_t w7, uint64_t w8, uint64_t w9, uint64_t w10, uint64_t w11, uint64_t w12,           \
        uint64_t w13, uint64_t w14, uint64_t w15, double f0, double f1, double f2, double f3
#define ANY_ARGUMENTS                                                                              \
    w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, w12, w13, w14, w15, f0, f1, f2, f3

typedef CUresult any_function(ANY_PARAMETERS);
