"""One rank of a torchrun job on a single GPU. Rank 1 alone keeps a tensor from each step."""

import torch
from torch import distributed

distributed.init_process_group("gloo")
history = []
for step in range(100):
    output = torch.full((1 << 22,), float(step), device="cuda")  # the planted leak
    total = output[:1].cpu()
    distributed.all_reduce(total)
    if distributed.get_rank() == 1:
        history.append(output)
if distributed.get_rank() == 0:
    print(total.item())
distributed.destroy_process_group()
