"""The parts of PyTorch that lean hardest on the driver. The argument names one."""

import os
import sys

import torch
from torch import multiprocessing


def graphs():
    model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.ReLU()).cuda()
    model.requires_grad_(False)
    batch = torch.zeros(1024, 512, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        model(batch)
    torch.cuda.current_stream().wait_stream(side)
    for _ in range(3):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = model(batch)
        for _ in range(5):
            batch.copy_(torch.randn(1024, 512))
            graph.replay()
            print(output.sum().item())


def expandable_segments():
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    for size in range(1, 20):
        tensors = [torch.full((size << 19,), i, device="cuda") for i in range(4)]
        print(sum(tensor.sum().item() for tensor in tensors))
        del tensors
        if size % 3 == 0:
            torch.cuda.empty_cache()


def data_loader():
    weights = torch.randn(4096, device="cuda")  # CUDA is in use before the workers fork
    loader = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(torch.randn(512, 4096)),
        batch_size=32,
        num_workers=2,
        pin_memory=True,
        multiprocessing_context="fork",
    )
    for _ in range(2):
        for (batch,) in loader:
            print(batch.is_pinned(), (batch.cuda(non_blocking=True) * weights).sum().item())


def add_one(queue):
    for tensor in queue.get():
        tensor += 1
    torch.cuda.synchronize()


def shared_tensor():
    torch.empty(1 << 22, device="cuda")
    torch.cuda.empty_cache()  # so that the larger tensor is exported from a reused block
    tensors = [torch.full((size,), 41.0, device="cuda") for size in (100, 1 << 22)]
    context = multiprocessing.get_context("spawn")
    queue = context.Queue()
    child = context.Process(target=add_one, args=(queue,))
    child.start()
    queue.put(tensors)
    child.join()
    print([tensor.unique().tolist() for tensor in tensors])
    sys.exit(child.exitcode)


if __name__ == "__main__":
    torch.manual_seed(0)
    features = (graphs, expandable_segments, data_loader, shared_tensor)
    {feature.__name__: feature for feature in features}[sys.argv[1]]()
