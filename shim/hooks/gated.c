/* Calls that queue work or a wait, and whose arguments the library has no use for. */
#include "shim/hooks/gated.h"

#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/pointers.h"

enum reach { QUEUES, COPIES };

__attribute__((noinline)) static CUresult pass_gate(ANY_PARAMETERS, any_function *forward,
                                                    enum reach reach)
{
    ENTER_GATED_HOOK();
    if (reach == COPIES)
        pointers_all_copied(&call);
    return forward(ANY_ARGUMENTS);
}

#define HOOK(name)
#define CALL(name)
#define GATE(name, reach)                                                                          \
    CUresult gated_##name(ANY_PARAMETERS)                                                          \
    {                                                                                              \
        return pass_gate(ANY_ARGUMENTS, driver()->name, reach);                                    \
    }
#include "shim/cuda/driver_functions.def"
