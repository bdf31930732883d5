/* PyTorch's allocator tells its profiler of every block and every failure, whether or not one runs.
 * It does so under its own mutex, with sizes as rounded. These two stand in for those functions of
 * libc10, whose names are the same from 2.1 to 2.14. */
#include "shim/cuda/incidents.h"
#include "shim/hooks/pools.h"
#include "tracker/stacks/modules.h"
#include "tracker/stacks/symbols.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define DEVICE_TYPE_CUDA 1

struct torch_device {
    int8_t type, index;
};

#pragma GCC visibility push(default)
void torch_usage(void *address, int64_t bytes, size_t allocated, size_t reserved,
                 struct torch_device device) __asm__(REPORT_USAGE);
void torch_failure(int64_t bytes, size_t allocated, size_t reserved,
                   struct torch_device device) __asm__(REPORT_FAILURE);
#pragma GCC visibility pop

struct original {
    _Atomic(void *) address;
    _Atomic uint64_t checked_at;
};

/* Python loads libc10 privately, where RTLD_NEXT does not reach. */
static void *find_original(struct original *original, const char *name, const void *hook)
{
    uint64_t changes = modules_changes();
    if (original->checked_at != changes || !original->address) {
        int saved_errno = errno;
        original->address = symbols_find_other(name, hook);
        original->checked_at = modules_checked_at(changes);
        errno = saved_errno;
    }
    return original->address;
}

void torch_usage(void *address, int64_t bytes, size_t allocated, size_t reserved,
                 struct torch_device device)
{
    static struct original original;
    if (device.type == DEVICE_TYPE_CUDA) {
        ENTER_HOOK();
        if (tensors_are_tracked(&call) && bytes > 0)
            framework_allocated(&call, PYTORCH_POOL, (uintptr_t)address, (uint64_t)bytes,
                                device.index);
        else if (tensors_are_tracked(&call))
            framework_freed(PYTORCH_POOL, (uintptr_t)address);
    }
    __typeof__(torch_usage) *forward = find_original(&original, REPORT_USAGE, torch_usage);
    if (forward)
        forward(address, bytes, allocated, reserved, device);
}

void torch_failure(int64_t bytes, size_t allocated, size_t reserved, struct torch_device device)
{
    static struct original original;
    if (device.type == DEVICE_TYPE_CUDA) {
        ENTER_HOOK();
        if (tensors_are_tracked(&call))
            incident_in_pool("PyTorch's allocation", stack_walk_python_first(call.origin),
                             (uint64_t)bytes, device.index);
    }
    __typeof__(torch_failure) *forward = find_original(&original, REPORT_FAILURE, torch_failure);
    if (forward)
        forward(bytes, allocated, reserved, device);
}
