"""With the argument "leak", a list gains a PyTorch array at each step."""

import sys

import torch

weights = torch.ones(1 << 22, device="cuda")
history = []
for step in range(100):
    output = weights * step  # the planted leak
    print(output[0].item())
    if sys.argv[1] == "leak":
        history.append(output)
