"""Where and when kernels run, and what they cost."""

import threading
from typing import Any, Self

from . import _core
from ._core import Array, default_device, info
from ._trees import flatten

__all__ = ["default_device", "eval", "explain", "info", "profile"]


def _ours(tree: Any) -> list[Array]:
    return [leaf for leaf in flatten(tree)[0] if isinstance(leaf, Array)]


def eval(*arrays: Any) -> None:
    """Computes the arrays now, together. They may be in nested lists, tuples and dicts.

    A GPU may still be at work when this returns. `array.device.sync()` waits for it.
    """
    _core.eval(_ours(arrays))


def explain(*arrays: Any) -> str:
    """The kernels that `eval` would run for these arrays, with their source."""
    return _core.explain(_ours(arrays))


class profile:
    """What this thread runs within a `with` block. Afterwards it prints as a table of kernels.

    Arrays are lazy, so the block must evaluate or read those of interest. Each kernel is timed on
    its own, which makes a GPU wait for it.
    """

    launches: int
    """Kernels run."""
    compiles: int
    """Kernels that were new to this process, those from the disk cache included."""
    plans: int
    """Plans made. An evaluation with the structure of a recent one reuses its plan."""
    allocated_bytes: int
    """Device memory taken, whether or not it was freed again."""
    peak_bytes: int
    """The most memory in use at once, beyond what was at the start."""
    kernel_seconds: float
    """The time that kernels ran, without compiling and copying."""
    table: str = "a profile that has not ended"

    def __enter__(self) -> Self:
        self._profiler, self._thread = _core.Profiler(), threading.get_ident()
        return self

    def __exit__(self, *exception: object) -> None:
        if threading.get_ident() != self._thread:
            raise RuntimeError("a profile must end on the thread that began it")
        vars(self).update(vars(self).pop("_profiler").finish())

    def __repr__(self) -> str:
        return self.table
