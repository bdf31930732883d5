/* Memory of other processes. A context that opens a handle again gets the same block. */
#include "shim/cuda/allocation.h"
#include "shim/cuda/release.h"

/* Returns whether the address is an import that is open already, or still. */
static bool add_opens(uint64_t address, int opens)
{
    ledger_lock();
    struct block *block = ledger_find(SPACE_POINTER, address);
    bool open = block && block->kind == KIND_IMPORTED && block->references + opens > 0;
    if (open)
        block->references += opens;
    ledger_unlock();
    return open;
}

static CUresult imported(const struct call *call, const CUdeviceptr *address, CUresult result)
{
    size_t bytes;
    if (result == CUDA_SUCCESS && call_has_blocks(call) && !add_opens(*address, 1) &&
        driver()->cuMemGetAddressRange_v2(NULL, &bytes, *address) == CUDA_SUCCESS)
        allocation_adopt(KIND_IMPORTED, *address, bytes, call_stack(call));
    return result;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    ENTER_HOOK();
    return imported(&call, address,
                    WITH_RETRY(driver()->cuIpcOpenMemHandle(address, handle, flags)));
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    ENTER_HOOK();
    return imported(&call, address,
                    WITH_RETRY(driver()->cuIpcOpenMemHandle_v2(address, handle, flags)));
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    ENTER_HOOK();
    if (call_has_blocks(&call) && add_opens(address, -1)) {
        CUresult result = driver()->cuIpcCloseMemHandle(address);
        if (!was_freed(result))
            add_opens(address, 1);
        return result;
    }
    struct release r = release_of(&call, KIND_BIT(KIND_IMPORTED), address);
    return RELEASE(r, driver()->cuIpcCloseMemHandle(r.address));
}

CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool,
                                CUmemPoolPtrExportData *data)
{
    ENTER_HOOK();
    return imported(&call, address, driver()->cuMemPoolImportPointer(address, pool, data));
}
