"""A loss that keeps its graph, in a local variable."""

import torch


def main():
    model = torch.nn.Sequential(torch.nn.Linear(512, 2048), torch.nn.GELU()).cuda()
    batch = torch.randn(256, 512, device="cuda")
    total = 0
    for _ in range(300):
        total = total + model(batch).sum()  # the planted leak
        total.item()


main()
