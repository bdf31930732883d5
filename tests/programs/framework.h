/* Libraries that cupool takes for PyTorch's. */
#pragma once

#include <cuda.h>

/* Straight from the driver. */
CUdeviceptr framework_take(size_t bytes);

/* From a pool of 64 MiB segments that it never gives back. 0 if memory ran out. */
CUdeviceptr tensor_new(size_t bytes);
void tensor_delete(CUdeviceptr address, size_t bytes);

struct device {
    int8_t type, index;
};

extern int64_t profiled_bytes, profiled_failures;

void report_usage(
    void *address, int64_t bytes, size_t allocated, size_t reserved,
    struct device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report_failure(int64_t bytes, size_t allocated, size_t reserved, struct device device) __asm__(
    "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");
