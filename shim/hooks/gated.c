/* Calls that queue work or a wait, and whose arguments the library has little use for. */
#include "shim/hooks/gated.h"

#include "shim/cuda/driver.h"
#include "shim/cuda/gate.h"
#include "shim/cuda/pointers.h"

enum reach { QUEUES, COPIES, MARKS_FIRST, MARKS_SECOND, MARKS_LIST };

static uint64_t mark(const struct call *call, uint64_t address)
{
    return pointer_inspect(call, address, POINTER_IDENTIFY).address;
}

__attribute__((noinline)) static CUresult pass_gate(ANY_PARAMETERS, any_function *forward,
                                                    enum reach reach)
{
    ENTER_GATED_HOOK();
    if (reach == COPIES)
        pointers_all_copied(&call);
    if (reach == MARKS_FIRST)
        w0 = mark(&call, w0);
    if (reach == MARKS_SECOND)
        w1 = mark(&call, w1);
    for (uint64_t i = 0; reach == MARKS_LIST && w0 && i < w2; i++)
        mark(&call, ((const uint64_t *)w0)[i]);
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
