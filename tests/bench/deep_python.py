"""A small block beside a live neighbour, through ctypes from 60 Python frames deep."""

import ctypes
import sys
import time

DEPTH, PAIRS, REPEATS = 60, 5000, 7
libcuda = ctypes.CDLL("libcuda.so.1")


def check(status):
    if status:
        sys.exit(f"CUDA error {status}")


def sample():
    allocate, free = libcuda.cuMemAlloc_v2, libcuda.cuMemFree_v2
    block, size = ctypes.c_uint64(), ctypes.c_size_t(256)
    reference = ctypes.byref(block)
    start = time.perf_counter()
    for _ in range(PAIRS):
        if status := allocate(reference, size) or free(block):
            check(status)
    return (time.perf_counter() - start) / PAIRS * 1e6


def descend(frames):
    return descend(frames - 1) if frames > 1 else sample()


context, neighbour = ctypes.c_void_p(), ctypes.c_uint64()
check(libcuda.cuInit(0))
check(libcuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
check(libcuda.cuCtxSetCurrent(context))
check(libcuda.cuMemAlloc_v2(ctypes.byref(neighbour), ctypes.c_size_t(256)))
for repeat in range(1 + REPEATS):
    microseconds = descend(DEPTH - 2)  # the module and sample() are frames too
    if repeat:
        print("python", microseconds)
check(libcuda.cuMemFree_v2(neighbour))
