"""Allocates three blocks from the driver, one after another, and leaks the last."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
context, block = ctypes.c_void_p(), ctypes.c_uint64()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
for _ in range(2):
    assert cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(4 << 20)) == 0
    assert cuda.cuMemFree_v2(block) == 0
assert cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(3 << 20)) == 0  # leaks
