"""Fills 1,024 floats of a tensor that has 1,000, as an extension with no bounds check would."""

import types

import torch

for step in range(20):
    values = torch.ones(1000, device="cuda")  # the tensor
    length = 1024 if step == 7 else 1000
    interface = values.__cuda_array_interface__ | {"shape": (length,)}
    torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=interface), device="cuda").fill_(
        3
    )
