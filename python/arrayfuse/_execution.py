"""Where and when kernels run, and what they cost."""

import threading
from typing import Self

from . import _core
from ._core import default_device, eval, explain, info

__all__ = ["default_device", "eval", "explain", "info", "profile"]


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
