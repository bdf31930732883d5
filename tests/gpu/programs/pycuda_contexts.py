"""Retain, push, allocate, pop, and only then drop the array: in the "same" thread or an "other".

PyCUDA enters the context again to free the array, but from another thread it only warns.
"""

import sys
import threading

import numpy
from pycuda import driver, gpuarray

driver.init()
contexts = []
for _ in range(50):
    contexts.append(driver.Device(0).retain_primary_context())
    contexts[-1].push()
    arrays = [gpuarray.empty(1 << 20, numpy.float32)]  # the array
    contexts[-1].pop()
    if sys.argv[1] == "same":
        arrays.clear()
    else:
        thread = threading.Thread(target=arrays.clear)
        thread.start()
        thread.join()
