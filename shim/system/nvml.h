/* NVML, which knows how much of a device each process has. It is loaded on first use, if at all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* False without NVML, or where it does not list this process under its own pid, as in many a
 * container that shares its device. Takes the loader's lock. */
bool nvml_other_processes_bytes(const char *pci_bus_id, uint64_t *bytes);
