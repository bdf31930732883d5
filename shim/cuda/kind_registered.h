/* Registered host memory. An idle block is a range that the program has unregistered and the driver
 * has not. The program takes it for pageable memory, so whatever could tell the difference ends the
 * registration first. */
#pragma once

#include "shim/cuda/contexts.h"

void registrations_start(void);

/* Without the lock: really unregisters every idle range that overlaps this one. */
void registrations_touch(uint64_t address, uint64_t bytes);
/* The same for every idle range that the program has unmapped, whose address the driver's next
 * mapping may get. */
void registrations_end_stale(void);

/* With the lock: a registration that overlaps a range; or NULL. */
struct block *registrations_find(uint64_t address, uint64_t bytes);
