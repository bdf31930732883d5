"""Filter, sort and unique with CuPy's pool off: the data decides the size of each array."""

import sys

import cupy
import numpy
import steps

cupy.cuda.set_allocator(None)
random = numpy.random.default_rng(0)
column = cupy.asarray(random.integers(1 << 20, size=4_000_000, dtype=numpy.int32))


def step(_number):
    rows = column[: int(10 ** random.uniform(4, 6.6))]
    chosen = rows[rows > int(random.integers(1 << 19))]
    return int(cupy.sort(chosen)[chosen.size // 2]) + cupy.unique(chosen).size


steps.run(step, sys.argv[1:])
