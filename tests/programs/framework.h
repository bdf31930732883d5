/* A library that cupool takes for a framework's pool. */
#pragma once

#include <cuda.h>

CUdeviceptr framework_take(size_t bytes);
