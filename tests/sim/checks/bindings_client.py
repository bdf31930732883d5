"""NVIDIA's own Python bindings as a client of the simulator."""

import ctypes
from pathlib import Path

from cuda.bindings import driver


def checked(result):
    error, *values = result
    assert error == driver.CUresult.CUDA_SUCCESS, error
    return values[0] if values else None


checked(driver.cuInit(0))
checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(0))))
block = checked(driver.cuMemAlloc(16))
stream = checked(driver.cuStreamCreate(0))
checked(driver.cuMemsetD8Async(block, ord("x"), 16, stream))
checked(driver.cuCtxSynchronize())
data = ctypes.create_string_buffer(5)
checked(driver.cuMemcpyDtoH(ctypes.addressof(data), block, 4))
checked(driver.cuMemFree(block))
print(data.value.decode(), "nvidia-uvm" in Path("/proc/self/maps").read_text())
