/* A library that links to a function of a later CUDA. */
#include "tests/sim/api.h"

CUresult begin_future_capture(CUstream stream)
{
    return cuStreamBeginFutureCapture(stream, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}
