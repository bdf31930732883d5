/* The life of virtual memory: it ends once its handle is released as often as it was made or
 * retained, and every mapping of it is gone. Call without the ledger's lock. */
#pragma once

#include "shim/cuda/call.h"

/* This one needs the lock, and tracking. */
typedef void mapping_visitor(uint64_t address, uint64_t bytes, uint32_t site, void *argument);
void mappings_visit(mapping_visitor *visit, void *argument);

void mappings_retained(uint64_t handle);
void mappings_mapped(uint64_t address, uint64_t bytes, uint64_t handle);

/* Before the driver's call, after which another thread may be given the same handle or address.
 * Each returns what it took away, for mappings_settle with the call's success. */
struct mapping *mappings_take_handle(uint64_t handle);
struct mapping *mappings_take_range(uint64_t address, uint64_t bytes);
void mappings_settle(const struct call *call, struct mapping *taken, bool succeeded);
