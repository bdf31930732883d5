/* Calls that concern the whole process. */
#include "shim/cuda/eviction.h"

#include <unistd.h>

static atomic_bool locked;

/* Finding the driver's functions needs the loader's lock. This call takes that lock anyway. */
CUresult cuInit(unsigned flags)
{
    ENTER_HOOK();
    return driver()->cuInit(flags);
}

static void resume_if_locked(void)
{
    if (!atomic_exchange(&locked, false))
        return;
    ledger_lock();
    contexts_resume();
    ledger_unlock();
}

/* Idle blocks would be saved with the program's own, and a hit would succeed in a locked process.
 */
CUresult cuCheckpointProcessLock(int pid, CUcheckpointLockArgs *arguments)
{
    ENTER_HOOK();
    bool pauses = call_has_blocks(&call) && pid == getpid() && !atomic_exchange(&locked, true);
    if (pauses) {
        evict_all_if_idle();
        contexts_pause(0);
    }
    CUresult result = driver()->cuCheckpointProcessLock(pid, arguments);
    if (pauses && result != CUDA_SUCCESS)
        resume_if_locked();
    return result;
}

CUresult cuCheckpointProcessUnlock(int pid, CUcheckpointUnlockArgs *arguments)
{
    ENTER_HOOK();
    CUresult result = driver()->cuCheckpointProcessUnlock(pid, arguments);
    if (call.active && pid == getpid() && result == CUDA_SUCCESS)
        resume_if_locked();
    return result;
}
