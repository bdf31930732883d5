"""gpuarray arithmetic: every operator allocates its result."""

import sys

import numpy
import pycuda.autoinit  # noqa: F401
import steps
from pycuda import gpuarray

x = gpuarray.to_gpu(numpy.linspace(0, 1, 1 << 20, dtype=numpy.float32))
y = gpuarray.to_gpu(numpy.linspace(1, 2, 1 << 20, dtype=numpy.float32))


def step(number):
    z = (x * y + x) * (y - x) + x * numpy.float32(number)
    return float(z[-16:].get().sum())


steps.run(step, sys.argv[1:])
