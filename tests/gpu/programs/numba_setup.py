"""Numba's CUDA target, and a kernel for the programs that use it."""

import numpy

# numba-cuda 0.30 still names a function that NumPy 2.5 has dropped.
numpy.row_stack = numpy.vstack

from numba import cuda  # noqa: E402


@cuda.jit
def scale(target, source, factor):
    i = cuda.grid(1)
    if i < target.size:
        target[i] = source[i] * factor
