"""The library's live blocks, and which path has claimed each."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

MAX_PATHS = 8


class Block(NamedTuple):
    address: int
    size: int
    site: int
    is_tensor: int


class Finding(NamedTuple):
    path: str  # empty for what nothing explains
    size: int
    blocks: int


class Claim(NamedTuple):
    block: Block
    size: int


class Blocks:
    def __init__(self, rows: list[tuple[int, ...]]) -> None:
        blocks = sorted(map(Block._make, rows))
        # Tensors first: each lies inside one of the driver's blocks.
        self.layers = [[b for b in blocks if b.is_tensor], [b for b in blocks if not b.is_tensor]]
        self.starts = [[block.address for block in layer] for layer in self.layers]
        self.claimed: set[tuple[int, int]] = set()
        self.paths: dict[int, dict[str, list[int]]] = {}

    def __bool__(self) -> bool:
        return any(self.layers)

    def claim(self, address: int, size: int) -> Claim | None:
        """Takes the block that an array lies in, unless another array has. A block that is much
        larger than its array is taken for a pool's, and only that part of it is claimed."""
        for layer, starts in zip(self.layers, self.starts):
            block = layer[bisect_right(starts, address) - 1] if layer else None
            if block and 0 <= address - block.address < block.size:
                whole = block.is_tensor or not size or 2 * size > block.size
                key = (block.address if whole else address, block.is_tensor)
                if key in self.claimed:
                    return None
                self.claimed.add(key)
                return Claim(block, block.size if whole else size)
        return None

    def name(self, claim: Claim, path: str) -> None:
        tally = self.paths.setdefault(claim.block.site, {}).setdefault(path, [0, 0])
        tally[0] += claim.size
        tally[1] += 1

    def findings(self) -> dict[int, list[Finding]]:
        totals: dict[int, list[int]] = {}
        for block in self.layers[0] + self.layers[1]:
            total = totals.setdefault(block.site, [0, 0])
            total[0] += block.size
            total[1] += 1
        result = {}
        for site, (size, count) in totals.items():
            found = [Finding(path, *tally) for path, tally in self.paths.get(site, {}).items()]
            found = sorted(found, key=lambda each: -each.size)[:MAX_PATHS]
            rest = size - sum(each.size for each in found)
            if rest > 0:
                found.append(Finding("", rest, max(1, count - sum(each.blocks for each in found))))
            result[site] = found
        return result
