/* The heap of each device and those of the host, and how much of a device is left. */
#pragma once

#include "shim/cuda/driver.h"
#include "shim/cuda/ledger.h"
#include "tracker/capture_writer.h"

/* These take the ledger's lock. */
void devices_open_host(void);
/* False for a device past MAX_DEVICES, or one that the driver does not know. */
bool devices_open(int ordinal);
bool device_is_open(int ordinal);
/* Asks the driver what is free on the current context's device, which must be that one. */
void device_sample(int ordinal);
/* The same for the program, to which idle blocks count as free and a limit is the device's size. */
CUresult device_memory_info(int ordinal, size_t *free_bytes, size_t *total_bytes);

/* The rest need the ledger's lock. Only HEAP_DEVICE depends on the ordinal. */

struct heap *device_heap(int ordinal, enum heap_role role);
/* The cache for blocks that no known context owns. NULL without memory. */
struct cache *device_unowned_cache(int ordinal, enum heap_role role);
/* Pinned and registered memory together. */
const struct account *host_account(void);

/* Notes `bytes` about to be taken, and says whether it is time for another sample. */
bool device_wants_sample(int ordinal, uint64_t bytes);
/* What no block explains is taken for normal as it stands, as after a new context. */
void device_reset_growth(int ordinal);

/* What the program chose through cupool.h outranks the environment, even before it uses CUDA. */
void device_set_limit(int ordinal, uint64_t bytes);
uint64_t device_limit(int ordinal);
void device_set_max_idle(int ordinal, enum heap_role role, uint64_t bytes);

struct memory_figures device_memory(int ordinal, enum heap_role role);
/* What survey.c found. Its figures for the unexplained are left to device_describe. */
struct survey {
    struct device_figures figures;
    bool knows_other_processes;
    uint64_t others_asked_at;
    uint32_t stack_limit_set_by;
};

void device_note_survey(int ordinal, const struct survey *survey);
struct survey device_last_survey(int ordinal);
struct device device_describe(int ordinal);
/* Returns their number. */
unsigned devices_describe(struct device described[MAX_DEVICES]);
