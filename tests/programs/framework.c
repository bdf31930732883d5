#include "tests/programs/framework.h"

CUdeviceptr framework_take(size_t bytes)
{
    CUdeviceptr address;
    return cuMemAlloc(&address, bytes) == CUDA_SUCCESS ? address : 0;
}
