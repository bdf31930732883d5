/* The little of NVML that the library calls. With CUSIM_NVML_PID, this process has that pid. */
#include "tests/sim/cusim.h"

#include <stdlib.h>
#include <unistd.h>

struct process {
    unsigned pid;
    uint64_t bytes;
    unsigned instances[2];
};

struct memory {
    unsigned version;
    uint64_t total, reserved, free, used;
};

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, intptr_t *device)
{
    *device = strtol(bus_id + sizeof "0000", NULL, 16);
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t device, unsigned *count, struct process *list)
{
    const char *pid = getenv("CUSIM_NVML_PID");
    list[0] = (struct process){.pid = pid ? strtoul(pid, NULL, 10) : (unsigned)getpid(),
                               .bytes = cusim_used_bytes((int)device)};
    list[1] = (struct process){.pid = 1, .bytes = cusim_taken_bytes((int)device)};
    *count = list[1].bytes ? 2 : 1;
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(intptr_t device, struct memory *memory)
{
    memory->used = cusim_used_bytes((int)device) + cusim_taken_bytes((int)device);
    return 0;
}
