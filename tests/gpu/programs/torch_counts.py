"""Trains in the way that the argument names, then prints PyTorch's counts beside a snapshot."""

import ctypes
import json
import sys

import torch

way = sys.argv[1]
torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Linear(256, 8)
).cuda()
batch = torch.randn(32, 64, device="cuda")
forward = torch.compile(model, mode="reduce-overhead") if way == "compiled" else model


def train():
    for _ in range(5):
        forward(batch).sum().backward()
        model.zero_grad()


events = 0
if way == "profiled":
    # The count must not depend on timing. So one thread frees everything, and the records are the
    # raw ones: profile.events() leaves out those that fall within another event.
    torch.autograd.set_multithreading_enabled(False)
    with torch.profiler.profile(profile_memory=True) as profile:
        train()
    events = sum(event.name() == "[memory]" for event in profile.profiler.kineto_results.events())
else:
    train()
if way == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        output = model(batch)
    graph.replay()
stats = torch.cuda.memory_stats()
if snapshot := getattr(ctypes.CDLL(None), "cupool_snapshot", None):
    snapshot(b"now.json")
keys = "allocation.all.allocated", "allocation.all.freed", "allocated_bytes.all.current"
print(json.dumps([*(stats[key] for key in keys), stats["reserved_bytes.all.current"], events]))
