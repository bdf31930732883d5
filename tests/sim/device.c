/* Devices: their finite memory, and what they say about themselves. They resemble an H100. */
#include "tests/sim/context.h"

#include <stdio.h>

static struct {
    size_t used, lent;
} devices[MAX_DEVICES];

static const int ATTRIBUTES[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
    [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = INT32_MAX,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = BLOCK_ALIGNMENT,
    [CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = 32,
    [CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT] = BLOCK_ALIGNMENT,
    [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = MULTIPROCESSORS,
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
    [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
    [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
    [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
    [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
    [CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] = 1,
    [CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM] = 1,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1,
    [CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED] = 1,
    [CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
};

CUresult device_check(CUdevice device)
{
    return device >= 0 && device < settings.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

size_t device_used(CUdevice device)
{
    return devices[device].used;
}

size_t device_free(CUdevice device)
{
    return settings.memory - devices[device].used - devices[device].lent;
}

CUresult device_charge(CUdevice device, size_t bytes)
{
    if (bytes > device_free(device))
        return CUDA_ERROR_OUT_OF_MEMORY;
    devices[device].used += bytes;
    return CUDA_SUCCESS;
}

void device_refund(CUdevice device, size_t bytes)
{
    devices[device].used -= bytes;
}

bool device_lend(CUdevice device, int64_t bytes)
{
    if (bytes > (int64_t)device_free(device) || bytes < -(int64_t)devices[device].lent)
        return false;
    devices[device].lent += (size_t)bytes;
    return true;
}

static CUresult check_query(const void *answer, CUdevice device)
{
    return answer ? device_check(device) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(count, 0));
    *count = settings.devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(device, ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(length > 0 ? name : NULL, device));
    snprintf(name, (size_t)length, "Simulated GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(uuid, device));
    *uuid = (CUuuid){"cusim"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int length, CUdevice device)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(length > 0 ? id : NULL, device));
    snprintf(id, (size_t)length, "0000:%02X:00.0", (unsigned)device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(bytes, device));
    *bytes = settings.memory;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER(NEEDS_INIT);
    TRY(check_query((int)attribute > 0 ? value : NULL, device));
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *value = device;
    else
        *value = attribute < CU_DEVICE_ATTRIBUTE_MAX ? ATTRIBUTES[attribute] : 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(minor ? major : NULL, device));
    *major = ATTRIBUTES[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR];
    *minor = ATTRIBUTES[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR];
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    ENTER(NEEDS_INIT);
    TRY(check_query(can, device));
    TRY(device_check(peer));
    *can = device != peer;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free_bytes, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    if (free_bytes)
        *free_bytes = device_free(context_current()->device);
    if (total)
        *total = settings.memory;
    return CUDA_SUCCESS;
}
