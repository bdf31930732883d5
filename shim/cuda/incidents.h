/* Out-of-memory and misuse: all of it is recorded, and some is explained at once. */
#pragma once

#include "shim/cuda/api.h"
#include "shim/cuda/call.h"
#include "tracker/events.h"

/* Fills in the event's call, error and time. Call only when tracking, with no lock held. */
void incident_report(const struct call *call, CUresult error, struct event event);

/* A framework's pool ran out of memory. It raises an exception that says so, and that the program
 * may well expect, so the explanation waits for the report. */
void incident_in_pool(const char *allocator, struct stack *stack, uint64_t bytes, int device);

/* Damage that the guard found during that call, which itself did not fail. */
void incident_of_guard(const char *call_name, struct event event);
