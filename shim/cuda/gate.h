/* The gate that every call which queues work on the GPU passes through.
 *
 * A real free waits for the GPU and holds up other threads' launches, so it deadlocks with a kernel
 * that waits for a later launch, or for the host. Seeing that the GPU is idle is not enough, since
 * such a kernel can start right after. So a free that the program did not ask for happens only with
 * the gate closed and every context idle. */
#pragma once

#include "shim/cuda/call.h"

bool gate_enter(const struct call *call);
void gate_leave(const bool *entered);

/* ENTER_HOOK, for a call that queues work. */
#define ENTER_GATED_HOOK()                                                                         \
    ENTER_HOOK();                                                                                  \
    __attribute__((cleanup(gate_leave), unused)) const bool gate_entered = gate_enter(&call)

/* Without a lock. Fails at once if a call is inside, and within some microseconds if the GPU is
 * busy or cannot be asked. Until clock_monotonic reaches `patient_until`, it waits for both. */
bool gate_close_if_idle(uint64_t patient_until);
void gate_open(void);
/* Whether a call is waiting for it to open. */
bool gate_has_waiters(void);
