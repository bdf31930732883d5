"""Prints how much of the GPU is in use, in MiB, some time after a large block was given back."""

import sys
import time

import pynvml
import torch
from cuda.bindings import driver

BYTES = 6 << 30


def used_mib():
    return pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used >> 20


def empty_cache():
    tensor = torch.ones(BYTES, dtype=torch.uint8, device="cuda")
    del tensor
    torch.cuda.empty_cache()


def plain_free():
    _, address = driver.cuMemAlloc(BYTES)
    driver.cuMemFree(address)


pynvml.nvmlInit()
torch.ones(1, dtype=torch.uint8, device="cuda").item()
assert torch.cuda.nccl.version()
before = used_mib()
{"empty_cache": empty_cache, "plain_free": plain_free}[sys.argv[1]]()
time.sleep(float(sys.argv[2]))
print(used_mib() - before)
