"""An FFT filter that empties CuPy's pool after each step, as programs that share a GPU do."""

import sys

import cupy
import numpy
import steps

random = numpy.random.default_rng(0)
image = cupy.asarray(random.random((1024, 1024), dtype=numpy.float32).astype(numpy.complex64))


def step(number):
    spectrum = cupy.fft.fft2(image * numpy.complex64(number + 1))
    result = cupy.fft.ifft2(spectrum * image)[0, :16].get()
    del spectrum
    cupy.get_default_memory_pool().free_all_blocks()
    return float(abs(result).sum())


steps.run(step, sys.argv[1:])
