"""PyTorch steps: "transformer" or "resnet" training, or "decode". Every kernel is deterministic."""

import os
import sys

import steps
import torch
from torch import nn
from torch.nn import functional

DEVICE = "cuda"
WORDS, WIDTH, HEADS, LAYERS = 8192, 512, 8, 6
LENGTHS = (256, 160, 224, 192)


class Layer(nn.Module):
    """Attention is spelt out because the fused kernels' gradients vary from run to run."""

    def __init__(self):
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x, past):
        query, key, value = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if past:
            key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
        scores = query @ key.mT * (WIDTH // HEADS) ** -0.5
        if not past:
            scores = scores + scores.new_full(scores.shape[2:], -torch.inf).triu(1)
        x = x + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return x + self.feed(x), (key, value)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        # Frozen, because its gradient is summed in no fixed order.
        self.embed = nn.Embedding(WORDS, WIDTH).requires_grad_(False)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, words, cache):
        x = self.embed(words)
        for i, layer in enumerate(self.layers):
            x, cache[i] = layer(x, cache.get(i))
        return self.head(x)


def training(model, loss_of):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def step(number):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = loss_of(number)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def transformer():
    model = Transformer().to(DEVICE)

    def loss_of(number):
        words = torch.randint(WORDS, (32, LENGTHS[number % len(LENGTHS)] + 1), device=DEVICE)
        scores = model(words[:, :-1], {})
        return functional.cross_entropy(scores.flatten(0, 1), words[:, 1:].flatten())

    return training(model, loss_of)


def resnet():
    import torchvision

    model = torchvision.models.resnet50().to(DEVICE)

    def loss_of(_number):
        images = torch.randn(32, 3, 224, 224, device=DEVICE)
        return functional.cross_entropy(model(images), torch.randint(1000, (32,), device=DEVICE))

    return training(model, loss_of)


def decode():
    model = Transformer().to(DEVICE, torch.bfloat16)

    @torch.inference_mode()
    def step(_number):
        words, cache = torch.randint(WORDS, (8, 64), device=DEVICE), {}
        for _ in range(8):
            words = model(words, cache)[:, -1:].argmax(-1)
        return words.sum().item()

    return step


if os.environ.get("RECORD_MEMORY_HISTORY"):
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=100_000)
torch.manual_seed(0)
torch.backends.cudnn.deterministic = True
models = {"transformer": transformer, "resnet": resnet, "decode": decode}
steps.run(models[sys.argv[1]](), sys.argv[2:])
