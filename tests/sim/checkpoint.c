/* Locking a process for a checkpoint. Only the state is modelled: calls go on while it is locked.
 */
#include "tests/sim/call.h"

#include <unistd.h>

static CUresult change_state(int pid, bool lock)
{
    static bool locked;
    if (pid != getpid())
        return CUDA_ERROR_INVALID_VALUE;
    if (locked == lock)
        return CUDA_ERROR_ILLEGAL_STATE;
    locked = lock;
    return CUDA_SUCCESS;
}

CUresult cuCheckpointProcessLock(int pid, CUcheckpointLockArgs *arguments)
{
    ENTER(NEEDS_INIT);
    (void)arguments;
    return change_state(pid, true);
}

CUresult cuCheckpointProcessUnlock(int pid, CUcheckpointUnlockArgs *arguments)
{
    ENTER(NEEDS_INIT);
    (void)arguments;
    return change_state(pid, false);
}
