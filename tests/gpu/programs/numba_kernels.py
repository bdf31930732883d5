"""A chain of Numba kernels, each writing to a new device array."""

import sys

import numpy
import steps
from numba_setup import cuda, scale

start = cuda.to_device(numpy.linspace(0, 1, 1 << 20, dtype=numpy.float32))


def step(number):
    source = start
    for factor in (number + 1.0, 0.5, 3.0, 0.25):
        target = cuda.device_array(source.size, numpy.float32)
        scale[source.size // 256, 256](target, source, factor)
        source = target
    return float(source[source.size - 1])


steps.run(step, sys.argv[1:])
