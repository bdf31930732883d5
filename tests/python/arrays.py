"""Arrays on the simulated driver. A Tensor lies in the stand-in for PyTorch's pool, and both
classes pass for PyCUDA's, so that cupool can find what keeps them."""

import ctypes
import functools
import sys
import types

MiB = 1 << 20

ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
cuda = ctypes.CDLL(None)
context = ctypes.c_void_p()


def start():
    if not context:
        assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    cuda.cuCtxSetCurrent(context)


pool = ctypes.CDLL("libc10_cuda_namesake.so")
pool.tensor_new.restype = ctypes.c_uint64


class DeviceAllocation:
    def __init__(self, size, pooled=False):
        start()
        self.size, self.pooled = ctypes.c_size_t(size), pooled
        self.address = ctypes.c_uint64(pool.tensor_new(self.size) if pooled else 0)
        assert pooled or cuda.cuMemAlloc_v2(ctypes.byref(self.address), self.size) == 0

    def __int__(self):
        return self.address.value

    def __del__(self, free=cuda.cuMemFree_v2, give_back=pool.tensor_delete):
        give_back(self.address, self.size) if self.pooled else free(self.address)


Tensor = functools.partial(DeviceAllocation, pooled=True)
workspaces = []


def matmul():
    """Like cuBLAS, it sets up once, where no Python object shows it."""
    if not workspaces:
        start()
        workspaces.append(pool.tensor_new(ctypes.c_size_t(32 * MiB)))
    return Tensor(MiB)


sys.modules["pycuda._driver"] = types.ModuleType("pycuda._driver")
sys.modules["pycuda._driver"].DeviceAllocation = DeviceAllocation
