/* Sharing device memory between processes. A handle names the exporter's file under /proc. */
#include "tests/sim/block.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

struct export
{
    pid_t pid;
    int fd;
    uint64_t inode, id, segment_size, offset, size;
};
_Static_assert(sizeof(struct export) <= sizeof(CUipcMemHandle), "an export must fit its handle");

struct import {
    struct export export;
    int opens;
    struct block *block;
    struct extent *addresses;
    struct storage storage;
    struct import *prev, *next;
};

static struct import *imports;

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct block *block = block_at(address);
    struct stat file;
    if (!handle || !block || block->kind != KIND_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(storage_share(block->storage));
    if (fstat(block->storage->fd, &file) != 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    struct export export = {getpid(),         block->storage->fd,   file.st_ino,
                            block->id,        block->storage->size, block->offset,
                            block->range.size};
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &export, sizeof export);
    return CUDA_SUCCESS;
}

static char *map_export(const struct export *export)
{
    char path[64], *bytes = MAP_FAILED;
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)export->pid, export->fd);
    /* The exporter may have freed the block, and opened something else under that number. */
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != export->inode ||
        (uint64_t)file.st_size != export->segment_size)
        return MAP_FAILED;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        bytes = mmap(NULL, export->segment_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
    }
    return bytes;
}

static void release_import(struct block *block)
{
    struct import *import = block->source;
    DL_DELETE(imports, import);
    storage_release(&import->storage);
    addresses_give(import->addresses);
    free(import);
}

static CUresult add_import(const struct export *export, struct context *owner,
                           struct import **added)
{
    struct storage storage = {map_export(export), export->segment_size, -1};
    if (storage.bytes == MAP_FAILED)
        return CUDA_ERROR_INVALID_VALUE;
    struct extent *addresses = addresses_take(storage.size);
    if (!addresses) {
        storage_release(&storage);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    struct import *import = *added = must_allocate(sizeof *import);
    *import = (struct import){.export = *export, .addresses = addresses, .storage = storage};
    import->block =
        block_add((struct block){.range = {addresses->start + export->offset, export->size},
                                 .kind = KIND_IMPORTED,
                                 .device = owner->device,
                                 .owner = owner,
                                 .storage = &import->storage,
                                 .offset = export->offset,
                                 .source = import,
                                 .release = release_import});
    DL_APPEND(imports, import);
    return CUDA_SUCCESS;
}

static CUresult open_handle(CUdeviceptr *address, const CUipcMemHandle *handle, unsigned flags)
{
    struct context *owner = context_root(context_current());
    struct export export;
    memcpy(&export, handle, sizeof export);
    if (!address || flags > CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    if (export.pid == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    struct import *import = imports;
    while (import && (import->block->owner != owner || import->block->is_dying ||
                      memcmp(&import->export, &export, sizeof export) != 0))
        import = import->next;
    if (!import)
        TRY(add_import(&export, owner, &import));
    import->opens++;
    *address = import->block->range.start;
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return open_handle(address, &handle, flags);
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return open_handle(address, &handle, flags);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    struct block *block = block_to_free(address);
    if (!block || block->kind != KIND_IMPORTED)
        return CUDA_ERROR_INVALID_VALUE;
    struct import *import = block->source;
    if (import->opens == 1)
        return block_wait_and_free(block);
    import->opens--;
    return CUDA_SUCCESS;
}

/* In place of a dma-buf, the file that holds the range's segment. */
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr start, size_t size,
                                       CUmemRangeHandleType type, unsigned long long flags)
{
    ENTER(NEEDS_CONTEXT);
    (void)flags;
    if (!handle || !size || type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD ||
        (start | size) % (size_t)getpagesize() || !is_device_address(start) ||
        !memory_is_mapped(start, size, NULL))
        return CUDA_ERROR_INVALID_VALUE;
    struct storage *storage = block_at(start)->storage;
    TRY(storage_share(storage));
    *(int *)handle = fcntl(storage->fd, F_DUPFD_CLOEXEC, 0);
    return *(int *)handle >= 0 ? CUDA_SUCCESS : CUDA_ERROR_OPERATING_SYSTEM;
}
