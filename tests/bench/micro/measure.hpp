// What the workloads share: the clock, random numbers, the stack's depth and the output.
#pragma once

#include "shim/include/cupool.h"
#include "tests/gpu/programs/check.hpp"

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

constexpr size_t KiB = 1 << 10, MiB = 1 << 20;
constexpr int REPEATS = 7;
constexpr double REPEAT_US = 15e3;
constexpr int STACK_DEPTH = 15;

// Set by --peer: also time the allocator with a synchronise before each free.
extern bool also_waiting;

void enter_context();

// Runs `work` so deep that an allocation made from it has at least `depth` frames above it.
void at_depth(int depth, const std::function<void()> &work);

// Prints one sample of the figure `name`.
void emit(const std::string &name, double value);

void many_blocks();
void warm_block();
void small_block();
void many_small();
void some_large();
void eight_threads();
void misses();
void idle_wait();
void pinned_block();
void registered_range();
void launches();
void small_copies();
void events();
void pageable_copies();
void some_pageable_copies();
void managed_steps();
void ordered_steps();

inline void trim_cupool()
{
    if (cupool_trim)
        check(cupool_trim(CUPOOL_ALL));
}

inline double now_us()
{
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::micro>(now).count();
}

// The same sequence for every contestant, at a nanosecond a number.
class Random
{
  public:
    size_t below(size_t limit)
    {
        state = state * 6364136223846793005U + 1442695040888963407U;
        return (state >> 32) * limit >> 32;
    }

  private:
    uint64_t state = 1;
};

// Microseconds per call, over about `budget_us`. Batches grow so that the clock costs nothing.
template <typename Operation> double time_each(Operation operation, double budget_us = REPEAT_US)
{
    const double start = now_us();
    double elapsed = 0;
    size_t calls = 0;
    for (size_t batch = 1; elapsed < budget_us; batch = std::min<size_t>(2 * batch, 256)) {
        for (size_t i = 0; i < batch; i++)
            operation();
        calls += batch;
        elapsed = now_us() - start;
    }
    return elapsed / double(calls);
}

template <typename Operation> void warm_and_repeat(const std::string &name, Operation operation)
{
    time_each(operation);
    for (int i = 0; i < REPEATS; i++)
        emit(name, time_each(operation));
}
