"""Reading objects without running their code: isinstance, getattr and even == can all run some."""

from __future__ import annotations

import inspect
import sys
from types import FrameType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

mro_of = type.__dict__["__mro__"].__get__
members_of = type.__dict__["__dict__"].__get__
name_of = type.__dict__["__name__"].__get__


def is_subclass(kind: type, base: type) -> bool:
    return any(each is base for each in mro_of(kind))


def class_attribute(kind: type, name: str) -> Any:
    return next((members_of(base)[name] for base in mro_of(kind) if name in members_of(base)), None)


def is_plain_slot(descriptor: object) -> bool:
    return type(descriptor) is MemberDescriptorType or type(descriptor) is GetSetDescriptorType


def own_dict(thing: object) -> dict[Any, Any] | None:
    descriptor = class_attribute(type(thing), "__dict__")
    members = descriptor.__get__(thing) if is_plain_slot(descriptor) else None
    return members if type(members) is dict else None


def slots_of(thing: object) -> list[tuple[str, object]]:
    found = []
    for base in mro_of(type(thing)):
        for name, descriptor in members_of(base).items():
            if type(descriptor) is MemberDescriptorType:
                try:
                    found.append((name, descriptor.__get__(thing)))
                except AttributeError:  # the slot is empty
                    continue
    return found


def locals_of(frame: FrameType) -> list[tuple[str, object]]:
    """Of a function's frame. Before 3.13, asking leaves the frame a copy of its variables, which
    would keep their present values alive; so the copy is emptied, unless the program has it too."""
    code = frame.f_code
    if not code.co_flags & inspect.CO_OPTIMIZED:
        return []
    variables = frame.f_locals
    found = list(variables.items())
    # The frame's reference, this function's, and the argument.
    if sys.version_info < (3, 13) and sys.getrefcount(variables) <= 3 and not frame.f_trace:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            variables.pop(name, None)
    return found
