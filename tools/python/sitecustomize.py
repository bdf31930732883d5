"""The part of `cupool run` that variables cannot do: it acts on a framework as that is imported.

Python imports this module at start-up because its folder leads PYTHONPATH. It then steps aside
for the sitecustomize that it hid. Without --why, it imports nothing that a bare start-up does not.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def is_on(option: str) -> bool:
    return os.environ.get("CUPOOL_" + option, "").strip().lower() in ("1", "on", "yes", "true")


def load_companion(name: str, file: str) -> "Any":
    """Imports a module of this folder, which is on no path by then."""
    import importlib.util

    spec: Any = importlib.util.spec_from_file_location(name, os.path.join(HERE, file))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def track_cupy_arrays(cupy: "ModuleType") -> None:
    load_companion("cupool_cupy", "cupool_cupy.py").track(cupy)


def switch_off_cupy_pools(cupy: "ModuleType") -> None:
    # The pool objects stay, empty: programs call get_default_memory_pool().free_all_blocks().
    cupy.cuda.set_allocator(None)
    cupy.cuda.set_pinned_memory_allocator(None)


def switch_off_jax_pool(xla_client: "ModuleType") -> None:
    # "platform" became a pool in JAX 0.10.1. Its successor, "address", is an error before 0.11.
    variable = "XLA_PYTHON_CLIENT_ALLOCATOR"
    if os.environ.get(variable) not in ("platform", "address"):
        return
    os.environ[variable] = "address"
    try:
        xla_client.generate_pjrt_gpu_plugin_options()
    except (ValueError, TypeError, AttributeError):
        os.environ[variable] = "platform"


AFTER_IMPORT = (
    {"cupy": switch_off_cupy_pools, "jaxlib.xla_client": switch_off_jax_pool}
    if is_on("SEE_THROUGH")
    else {"cupy": track_cupy_arrays}
)


class Loader:
    """Stands in for a framework's loader until the module runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self.spec = spec
        self.loader: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        self.spec.loader = module.__loader__ = self.loader
        self.loader.exec_module(module)
        try:
            AFTER_IMPORT[self.spec.name](module)
        except (AttributeError, TypeError, RuntimeError, ImportError, OSError) as error:
            # The import must succeed, as it would without us.
            if sys.stderr:
                print(
                    f"cupool: the pool of {self.spec.name} stays on, unseen: {error}",
                    file=sys.stderr,
                )


class Finder:
    def find_spec(
        self, name: str, path: "Any" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in AFTER_IMPORT:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class PackageFinder:
    """Lets `import cupool` work where pip has not installed it."""

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if name != "cupool":
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, [HERE])


def step_aside() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        # The import that is running this file expects to find a module under its name.
        sys.modules.setdefault(__name__, this)


sys.meta_path.insert(0, Finder())
sys.meta_path.append(PackageFinder())
if is_on("WHY"):
    load_companion("cupool_why", "cupool_why/__init__.py").start()
step_aside()
