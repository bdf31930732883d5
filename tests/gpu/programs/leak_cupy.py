"""With the argument "leak", a list gains a CuPy array at each step."""

import sys

import cupy

weights = cupy.ones(1 << 22, cupy.float32)
history = []
for step in range(100):
    output = weights * step  # the planted leak
    print(float(output[0]))
    if sys.argv[1] == "leak":
        history.append(output)
