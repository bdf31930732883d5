"""A spawned worker holds tensors and a raw block, and ends by "sigterm" or "_exit"."""

import ctypes
import multiprocessing
import os
import signal
import sys
import time


def work(ending):
    import torch

    tensor = torch.ones(1 << 24, device="cuda")  # the tensor
    libcuda, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_uint64()
    status = libcuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(7654321))  # the raw block
    print(os.getpid(), status, tensor[0].item(), flush=True)
    if ending == "sigterm":
        time.sleep(2)  # several times the test's CUPOOL_INTERVAL
        os.kill(os.getpid(), signal.SIGTERM)
    os._exit(0)


if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=work, args=(sys.argv[1],))
    worker.start()
    worker.join()
    print(worker.exitcode)
