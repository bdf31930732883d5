"""Small operations with CuPy's pool on, where the host sets the pace."""

import sys

import cupy
import steps

vector = cupy.arange(1024, dtype=cupy.float32)


def step(number):
    result = vector
    for _ in range(50):
        result = result * 0.5 + vector
    return float(result[number % 1024])


steps.run(step, sys.argv[1:])
