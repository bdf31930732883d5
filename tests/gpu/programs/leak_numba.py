"""With the argument "leak", a list gains a Numba array at each step."""

import sys

import numpy
from numba_setup import cuda, scale

weights = cuda.to_device(numpy.ones(1 << 22, numpy.float32))
history = []
for step in range(100):
    output = cuda.device_array(weights.size, numpy.float32)  # the planted leak
    scale[weights.size // 256, 256](output, weights, step)
    print(output[0])
    if sys.argv[1] == "leak":
        history.append(output)
