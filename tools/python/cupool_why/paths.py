"""Names the way from a variable to an array, as a person would write it."""

from __future__ import annotations

import os
import sys
from collections import deque
from types import CellType, FrameType, FunctionType, GeneratorType, TracebackType
from typing import Any, NamedTuple

from .statics import is_subclass, locals_of, members_of, name_of, own_dict, slots_of

LONGEST = 160
# A dict with more keys than this is a collection, and its keys are data.
FEW_KEYS = 16
STANDARD_LIBRARY = os.path.dirname(os.__file__)


class Path(NamedTuple):
    text: str
    where: str = ""  # the function whose variable it starts from, or ends in
    is_users: bool = False  # it is a variable of the user's, with nothing after it yet
    owner: Any = None  # the object of which this is the __dict__, or the closure

    def then(self, step: str, owner: object = None) -> Path:
        """A linked list's steps are written once."""
        repeats = step != "[*]" and self.text.endswith(step)
        text = self.text if repeats or len(self.text) > LONGEST else self.text + step
        return Path(text, self.where, self.is_users and not step, owner)

    def __str__(self) -> str:
        return self.text + self.where


def is_users_file(file: object) -> bool:
    return (
        type(file) is str
        and "-packages" not in file
        and not file.startswith((STANDARD_LIBRARY, "<frozen"))
    )


def is_users_class(kind: type) -> bool:
    module = members_of(kind).get("__module__")
    if type(module) is not str:
        return False
    return module == "__main__" or is_users_file(
        (own_dict(sys.modules.get(module)) or {}).get("__file__")
    )


def name_in(pairs: Any, child: object) -> str | None:
    return next((name for name, value in pairs if value is child and type(name) is str), None)


def key_step(mapping: dict[Any, Any], child: object) -> str:
    key = name_in(dict.items(mapping), child) if dict.__len__(mapping) <= FEW_KEYS else None
    return f"[{key!r}]" if key is not None and len(key) < 40 else "[*]"


def attribute_step(path: Path, parent: object, child: object) -> Path | None:
    members = own_dict(parent)
    if child is members:
        return path.then("", owner=parent)
    name = name_in(members.items(), child) if members else None
    name = name or name_in(slots_of(parent), child)
    return path.then(f".{name}") if name else None


def special_step(path: Path, parent: Any, child: object) -> Path | None:
    """Through frames, closures and exceptions."""
    kind = type(parent)
    if kind is GeneratorType and parent.gi_frame:
        parent, kind = parent.gi_frame, FrameType
    if kind is FrameType:
        name = name_in(locals_of(parent), child)
        return (
            Path(path.text, f"{path.where}, as {name} in {parent.f_code.co_name}()")
            if name
            else path
        )
    if kind is TracebackType or kind is CellType:
        return path
    if kind is FunctionType and child is parent.__closure__:
        return path.then("", owner=parent)
    if type(path.owner) is FunctionType and parent is path.owner.__closure__ and parent:
        names = path.owner.__code__.co_freevars
        return path.then(f".<closure>.{name_in(zip(names, parent), child)}")
    if is_subclass(kind, BaseException):
        links = ("__traceback__", "__context__", "__cause__", "args")
        name = name_in(
            ((link, getattr(BaseException, link).__get__(parent)) for link in links), child
        )
        return path.then(f".{name}") if name else None
    return None


def step(path: Path, parent: Any, child: object) -> Path:
    kind = type(parent)
    # The route to one of the user's objects changes from look to look, and its class says more.
    if (
        not path.is_users
        and "[*]" not in path.text
        and is_users_class(kind)
        and not path.text.startswith("a cycle")
    ):
        path = Path(name_of(kind))
    if path.owner is not None and kind is dict:
        return path.then(f".{name_in(parent.items(), child)}")
    found = special_step(path, parent, child) or attribute_step(path, parent, child)
    if found:
        return found
    if is_subclass(kind, dict):
        return path.then(key_step(parent, child))
    is_collection = any(is_subclass(kind, base) for base in (list, tuple, set, frozenset, deque))
    return path.then("[*]" if is_collection else "")


def path_to(target: object, parents: dict[int, object], known: dict[int, Path]) -> Path | None:
    """`known` starts with the roots' paths. None if another thread changed the way meanwhile."""
    chain = [target]
    while id(chain[-1]) not in known:
        if id(chain[-1]) not in parents:
            return None
        chain.append(parents[id(chain[-1])])
    for parent, child in zip(chain[:0:-1], chain[-2::-1]):
        known[id(child)] = step(known[id(parent)], parent, child)
    return known[id(target)]
