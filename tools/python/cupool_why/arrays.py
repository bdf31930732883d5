"""Where each framework's array keeps its memory. Only a framework's own base class is asked, so
that no subclass's code runs."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .statics import class_attribute, is_subclass

# An address, and the array's size if its block may be a pool's.
Span = tuple[int, int]
Reader = Callable[[Any], Span]


def loaded(module: str, *names: str) -> Any:
    """The first of the names that a module has, if the program has imported it."""
    members = getattr(sys.modules.get(module), "__dict__", {})
    return next((members[name] for name in names if name in members), None)


def field(base: type, name: str, array: Any) -> Any:
    return class_attribute(base, name).__get__(array)


def tensor_base() -> Any:
    return loaded("torch._C", "TensorBase", "_TensorBase")


def is_plain_tensor(kind: type) -> bool:
    """A subclass that dispatches to Python has no memory of its own, or runs its code to say."""
    tensor = loaded("torch", "Tensor")
    if not tensor or not is_subclass(kind, tensor):
        return False
    return class_attribute(kind, "__torch_dispatch__") is class_attribute(
        tensor, "__torch_dispatch__"
    )


def reader_for(kind: type) -> Reader | None:
    if is_plain_tensor(kind):
        data_ptr = tensor_base().data_ptr
        return lambda tensor: (data_ptr(tensor), 0)
    cupy = loaded("cupy._core.core", "_ndarray_base")
    if cupy and is_subclass(kind, cupy):
        return lambda array: (field(cupy, "data", array).ptr, field(cupy, "nbytes", array))
    if kind is loaded("jax._src.array", "ArrayImpl"):
        return lambda array: (array.unsafe_buffer_pointer(), array.nbytes)
    numba = loaded("numba.cuda.cudadrv.devicearray", "DeviceNDArrayBase")
    if numba and is_subclass(kind, numba):
        return lambda array: (field(numba, "device_ctypes_pointer", array).value or 0, 0)
    for name in ("DeviceAllocation", "PooledDeviceAllocation"):
        if kind is loaded("pycuda._driver", name):
            return lambda allocation: (int(allocation), 0)
    return None


def without_overrides() -> Any:
    """A context in which PyTorch calls no __torch_function__."""
    return (loaded("torch._C", "DisableTorchFunction") or contextlib.nullcontext)()


def gradient_of(tensor: Any) -> Any:
    base = tensor_base()
    return field(base, "grad", tensor) if field(base, "is_leaf", tensor) else None


class Graphs:
    """Finds the tensors that autograd graphs have saved. Each node is visited once."""

    def __init__(self) -> None:
        self.nodes: dict[int, Any] = {}
        self.slots: dict[int, list[Any]] = {}

    def saved_in(self, node: Any) -> Iterator[Any]:
        kind = type(node)
        if id(kind) not in self.slots:
            self.slots[id(kind)] = [
                slot
                for base in kind.__mro__
                for name, slot in vars(base).items()
                if name.startswith("_raw_saved_")
            ]
        for slot in self.slots[id(kind)]:
            with contextlib.suppress(RuntimeError, AttributeError):  # freed by a backward pass
                saved = slot.__get__(node)
                for each in saved if type(saved) is tuple else (saved,):
                    yield getattr(each, "data", None)  # as stored: no unpack hook runs

    def saved_by(self, tensor: Any) -> Iterator[Any]:
        pending = [field(tensor_base(), "grad_fn", tensor)]
        while pending:
            node = pending.pop()
            if node is None or id(node) in self.nodes:
                continue
            self.nodes[id(node)] = node
            yield from self.saved_in(node)
            pending.extend(parent for parent, _ in field(type(node), "next_functions", node))
