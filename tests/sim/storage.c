/* The device address space, and the lazily mapped host memory that holds the devices' data. */
#include "tests/sim/arena.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define LAZY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static struct heap space = {.unit = GRANULE};
static uintptr_t space_start;
static size_t space_size;

/* Room for fragmentation and reservations, or as much of it as the process may have. */
static void reserve_space(void)
{
    size_t size = MAX(3 * settings.memory * (size_t)settings.devices, 64 * GiB);
    void *start;
    while ((start = mmap(NULL, size + GRANULE, PROT_NONE, LAZY, -1, 0)) == MAP_FAILED)
        if ((size /= 2) < GRANULE)
            die("cannot go on", "out of address space");
    space_start = round_up((uintptr_t)start, GRANULE);
    space_size = size / GRANULE * GRANULE;
    heap_add(&space, space_start, space_size, NULL);
}

struct extent *addresses_take(size_t size)
{
    if (!space_size)
        reserve_space();
    return heap_take(&space, size);
}

void addresses_give(struct extent *addresses)
{
    heap_give(&space, addresses);
}

bool is_device_address(CUdeviceptr address)
{
    return address - space_start < space_size;
}

char *storage_bytes(struct storage *storage)
{
    if (!storage->bytes) {
        storage->bytes = mmap(NULL, storage->size, PROT_READ | PROT_WRITE, LAZY, -1, 0);
        if (storage->bytes == MAP_FAILED)
            die("cannot go on", "no host memory for the device's data");
    }
    return storage->bytes;
}

/* Skipping zeros keeps untouched memory free of charge. */
static void copy_sparsely(char *to, const char *from, size_t size)
{
    static const char zeros[4 * KiB];
    for (size_t at = 0; at < size; at += sizeof zeros)
        if (memcmp(from + at, zeros, sizeof zeros) != 0)
            memcpy(to + at, from + at, sizeof zeros);
}

CUresult storage_share(struct storage *storage)
{
    if (storage->fd >= 0)
        return CUDA_SUCCESS;
    int fd = memfd_create("cusim-shared", MFD_CLOEXEC);
    if (fd < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    char *shared = MAP_FAILED;
    if (ftruncate(fd, (off_t)storage->size) == 0)
        shared = mmap(NULL, storage->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED) {
        close(fd);
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    if (storage->bytes)
        copy_sparsely(shared, storage->bytes, storage->size);
    storage_release(storage);
    storage->bytes = shared;
    storage->fd = fd;
    return CUDA_SUCCESS;
}

void storage_release(struct storage *storage)
{
    if (storage->bytes)
        munmap(storage->bytes, storage->size);
    if (storage->fd >= 0)
        close(storage->fd);
}
