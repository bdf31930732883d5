#include "shim/system/nvml.h"

#include "shim/system/dlsym.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_PROCESSES 1024
#define NOT_AVAILABLE UINT64_MAX

/* nvmlProcessInfo_v2_t and nvmlMemory_v2_t. */
struct process_info {
    unsigned pid;
    uint64_t bytes;
    unsigned instances[2];
};

struct memory_info {
    unsigned version;
    uint64_t total, reserved, free, used;
};

struct nvml {
    int (*start)(void), (*stop)(void);
    int (*find_device)(const char *pci_bus_id, void **device);
    int (*list_processes)(void *device, unsigned *count, struct process_info *processes);
    int (*read_memory)(void *device, struct memory_info *memory);
};

static bool load(struct nvml *nvml)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_NODELETE);
    bool whole =
        library && (nvml->start = real_dlsym(library, "nvmlInit_v2")) &&
        (nvml->stop = real_dlsym(library, "nvmlShutdown")) &&
        (nvml->find_device = real_dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2")) &&
        (nvml->list_processes = real_dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3")) &&
        (nvml->read_memory = real_dlsym(library, "nvmlDeviceGetMemoryInfo_v2"));
    dlerror();
    return whole;
}

/* The list lacks other containers' processes, and a display's. So it is only asked for this one's
 * share, and a small remainder is the driver's own. */
static bool ask(const struct nvml *nvml, void *device, struct process_info *processes,
                uint64_t *bytes)
{
    const uint64_t drivers_own = 32 << 20;
    struct memory_info memory = {.version = sizeof memory | 2U << 24};
    unsigned count = MAX_PROCESSES, at = 0;
    if (nvml->list_processes(device, &count, processes) || nvml->read_memory(device, &memory))
        return false;
    while (count > 1 && at < count && processes[at].pid != (unsigned)getpid())
        at++;
    if (at == count || processes[at].bytes == NOT_AVAILABLE)
        return false;
    *bytes =
        memory.used > processes[at].bytes + drivers_own ? memory.used - processes[at].bytes : 0;
    return true;
}

bool nvml_other_processes_bytes(const char *pci_bus_id, uint64_t *bytes)
{
    struct nvml nvml;
    void *device;
    if (!load(&nvml) || nvml.start() != 0)
        return false;
    struct process_info *processes = calloc(MAX_PROCESSES, sizeof *processes);
    bool known = processes && nvml.find_device(pci_bus_id, &device) == 0 &&
                 ask(&nvml, device, processes, bytes);
    free(processes);
    nvml.stop();
    return known;
}
