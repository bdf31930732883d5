"""Keeps device memory in the way that the argument names. The arrays stand in for PyCUDA's."""

import ctypes
import gc
import sys
import threading
import time
import types
import weakref

ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
cuda = ctypes.CDLL(None)
context = ctypes.c_void_p()
assert cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


class DeviceAllocation:
    def __init__(self):
        self.address = ctypes.c_uint64()
        cuda.cuCtxSetCurrent(context)
        assert cuda.cuMemAlloc_v2(ctypes.byref(self.address), ctypes.c_size_t(1 << 20)) == 0
        for _ in range(4):
            cuda.cuMemcpyDtoD_v2(self.address, self.address, ctypes.c_size_t(4))

    def __int__(self):
        return self.address.value

    def __del__(self, free=cuda.cuMemFree_v2):
        free(self.address)


sys.modules["pycuda._driver"] = types.ModuleType("pycuda._driver")
sys.modules["pycuda._driver"].DeviceAllocation = DeviceAllocation


class Suspicious(type):
    """Whatever runs its code says so."""

    def __eq__(cls, other):
        print("the program's code ran")

    def __getattribute__(cls, name):
        print("the program's code ran")
        return super().__getattribute__(name)


class Logger(metaclass=Suspicious):
    __slots__ = ("history",)

    def __getattr__(self, name):
        print("the program's code ran")


class State:
    def __init__(self):
        self.array, self.me = DeviceAllocation(), self


class Trainer:
    def __init__(self):
        self.outputs = []


def fail():
    probabilities = DeviceAllocation()
    raise ValueError(int(probabilities))


def make_appender():
    captured = []
    return lambda: captured.append(DeviceAllocation())


def keep_error():
    try:
        fail()
    except ValueError as error:
        errors.append(error)


def keep_natively():
    array = DeviceAllocation()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(array))


def repeat(step):
    for _ in range(40):
        step()
    assert cuda.cupool_snapshot(b"now.json") == 0


def in_a_local():
    """Only looks that growth brings about can see this."""
    batches = []
    while len(batches) < 40:
        batches.append(DeviceAllocation())
        time.sleep(0.02)


def in_a_thread():
    thread = threading.Thread(target=in_a_local)
    thread.start()
    thread.join()


def among_a_million_objects():
    """For the benchmark: prints the seconds that a look takes."""
    crowd = [{"item": [State.__new__(State), (number, [])]} for number in range(200_000)]
    crowd += [DeviceAllocation() for _ in range(3)]
    for _ in range(3):
        start = time.perf_counter()
        cuda.cupool_snapshot(b"now.json")
        print(time.perf_counter() - start)


def keeps_nothing_alive():
    array = DeviceAllocation()
    reference = weakref.ref(array)
    cuda.cupool_snapshot(b"now.json")
    del array
    assert reference() is None
    assert (gc.isenabled(), sys.getswitchinterval()) == before


gc.disable()
before = gc.isenabled(), sys.getswitchinterval()
sessions, errors, logger, append = {}, [], Logger(), make_appender()
logger.history = []
registry = {"jobs": types.SimpleNamespace(trainer=Trainer())}
{
    "global": lambda: repeat(lambda: sessions.update({len(sessions): DeviceAllocation()})),
    "slot": lambda: repeat(lambda: logger.history.append(DeviceAllocation())),
    "attribute": lambda: repeat(
        lambda: registry["jobs"].trainer.outputs.append(DeviceAllocation())
    ),
    "closure": lambda: repeat(append),
    "traceback": lambda: repeat(keep_error),
    "cycle": lambda: repeat(State),
    "native": lambda: repeat(keep_natively),
    "local": in_a_local,
    "thread": in_a_thread,
    "crowd": among_a_million_objects,
    "nothing": keeps_nothing_alive,
}[sys.argv[1]]()
