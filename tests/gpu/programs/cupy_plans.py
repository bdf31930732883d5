"""FFTs of 64 sizes. All is deleted, but CuPy's cache keeps the work areas of the last 16 plans."""

import cupy

for i in range(64):
    signal = cupy.ones(1_000_003 + 2 * i, cupy.complex64)
    spectrum = cupy.fft.fft(signal)
    print(round(spectrum[0].item().real, -3))
    del signal, spectrum
    cupy.get_default_memory_pool().free_all_blocks()
