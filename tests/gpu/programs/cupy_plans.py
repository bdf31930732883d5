"""FFTs of ten sizes. All is deleted, but CuPy's bounded cache of plans keeps their work areas."""

import cupy

for i in range(10):
    signal = cupy.ones(1_000_003 + 100_000 * i, cupy.complex64)
    spectrum = cupy.fft.fft(signal)
    print(round(spectrum[0].item().real, -3))
    del signal, spectrum
    cupy.get_default_memory_pool().free_all_blocks()
