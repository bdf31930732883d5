"""With the argument "leak", a list gains a PyCUDA array at each step."""

import sys

import numpy
import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray

weights = gpuarray.to_gpu(numpy.ones(1 << 22, numpy.float32))
history = []
for step in range(100):
    output = weights * numpy.float32(step)  # the planted leak
    print(output[:1].get()[0])
    if sys.argv[1] == "leak":
        history.append(output)
