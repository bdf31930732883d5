"""Frameworks move 256 MiB each way, and load a file of 2 GiB. Prints "figure microseconds"."""

import sys
import time
from pathlib import Path

import cupy
import numpy
import safetensors.torch
import torch


def measure(figure, work):
    for repeat in range(-1, 3):
        start = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        if repeat >= 0:
            print(figure, (time.perf_counter() - start) * 1e6, flush=True)
        del result


tensor, array = torch.ones(64 << 20), numpy.ones(64 << 20, numpy.float32)
on_gpu, in_cupy = tensor.cuda(), cupy.asarray(array)
measure("tensor.cuda", tensor.cuda)
measure("tensor.cpu", on_gpu.cpu)
measure("cupy.asarray", lambda: cupy.asarray(array))
measure("cupy.get", in_cupy.get)
if not (file := Path(sys.argv[1])).exists():
    safetensors.torch.save_file({str(n): torch.ones(16 << 20) for n in range(32)}, file)
measure("safetensors", lambda: safetensors.torch.load_file(file, device="cuda"))
measure("mapped", lambda: [each.cuda() for each in safetensors.torch.load_file(file).values()])
