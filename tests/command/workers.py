"""workers.py METHOD BLOCKS [terminate]: three workers of multiprocessing each keep some blocks."""

import ctypes
import multiprocessing
import sys
import time


def work(blocks, ready, stay):
    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    cuda, context, address = ctypes.CDLL(None), ctypes.c_void_p(), ctypes.c_uint64()
    assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    cuda.cuCtxSetCurrent(context)
    for _ in range(blocks):
        assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(1 << 20)) == 0
    ready.release()
    time.sleep(60 if stay else 0)


if __name__ == "__main__":
    way, stay = multiprocessing.get_context(sys.argv[1]), "terminate" in sys.argv
    ready = way.Semaphore(0)
    workers = [way.Process(target=work, args=(int(sys.argv[2]), ready, stay)) for _ in range(3)]
    for worker in workers:
        worker.start()
        ready.acquire()
    for worker in workers:
        if stay:
            worker.terminate()
        worker.join()
