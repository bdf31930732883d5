"""Run as `clients.py CLIENT SCENARIO`. Tests find lines by their comments."""

import collections
import ctypes
import multiprocessing
import os
import sys
import threading

MiB = 1 << 20


class Ctypes:
    def __init__(self, library=ctypes.CDLL):
        self.cuda = library("libcuda.so.1")
        self.context = ctypes.c_void_p()
        assert self.cuda.cuInit(0) == 0
        assert self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(self.context), 0) == 0
        self.enter()

    def enter(self):
        assert self.cuda.cuCtxSetCurrent(self.context) == 0

    def allocate(self, size):
        address = ctypes.c_void_p()
        assert self.cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)) == 0  # ctypes
        return address

    def free(self, address):
        return self.cuda.cuMemFree_v2(address)


class Bindings:
    def __init__(self):
        from cuda.bindings import driver

        self.cuda = driver
        driver.cuInit(0)
        self.context = driver.cuDevicePrimaryCtxRetain(0)[1]
        self.enter()

    def enter(self):
        self.cuda.cuCtxSetCurrent(self.context)

    def allocate(self, size):
        return self.cuda.cuMemAlloc(size)[1]  # bindings

    def free(self, address):
        return self.cuda.cuMemFree(address)


class Array:
    def __init__(self, size):
        self.client, self.address = client, client.allocate(size)

    def __del__(self):
        self.client.free(self.address)


def leak():
    client.allocate(1234)  # the leak


def leak_on_a_thread():
    thread = threading.Thread(target=lambda: (client.enter(), leak()))
    thread.start()
    thread.join()


def train(keep):
    weights = [Array(MiB) for _ in range(30)]
    for _ in range(300):
        Array(2 * MiB)
        keep.append(Array(MiB))  # the step
    return weights


def growing_list():
    global history
    history = []
    train(history)


def growing_local_list():
    train([])


def bounded_cache():
    train(collections.deque(maxlen=40))


def failed_free():
    array = Array(5000)  # the array whose free fails
    ctypes.CDLL("libcuda.so.1").cusim_fail(b"*", 1, -1, 719)
    del array


def work_and_die():
    global client
    client = CLIENTS[sys.argv[1]]()
    leak()
    os._exit(0)


def workers():
    for method in "fork", "spawn":
        worker = multiprocessing.get_context(method).Process(target=work_and_die)
        worker.start()
        worker.join()


def interface():
    cupool = ctypes.CDLL(None)
    Array(4 * MiB)
    stats = (ctypes.c_uint64 * 10)()
    for _ in range(2):
        cupool.cupool_get_stats(0, stats, ctypes.c_size_t(ctypes.sizeof(stats)))
        print(stats[2])
        cupool.cupool_trim(-1)


CLIENTS = {"ctypes": Ctypes, "ctypes-with-gil": lambda: Ctypes(ctypes.PyDLL), "bindings": Bindings}

if __name__ == "__main__":
    if sys.argv[2] != "workers":
        client = CLIENTS[sys.argv[1]]()
    globals()[sys.argv[2]]()
