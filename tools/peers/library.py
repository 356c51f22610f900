"""What the comparison needs of an array library."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .catalogue import SMALL_REPEATS
from .dialect import Dialect, Tensor
from .inputs import Array

# One way to write a workload: from its inputs to a fresh array, or to a sequence of them.
Spelling = Callable[..., Tensor]
# By workload. Each is checked and timed, and the fastest counts.
Spellings = dict[str, list[Spelling]]


@dataclass(frozen=True)
class Library:
    version: str
    spellings: Spellings
    # How it runs whole programs, if it can.
    dialect: Dialect | None = None
    # What it says of its device. Only our own package is asked.
    device: dict[str, object] = field(default_factory=dict)
    upload: Callable[[Array], Tensor] = lambda array: array
    download: Callable[[Tensor], Tensor] = lambda array: array
    wait: Callable[[Tensor], object] = lambda results: None
    # Gives back the memory that is kept for reuse.
    release: Callable[[], object] = lambda: None
    # By workload: what makes the spellings' arguments from the uploaded inputs, before any timing.
    preparations: dict[str, Callable[..., list[Tensor]]] = field(default_factory=dict)


def merged(*tables: Spellings) -> Spellings:
    names = {name for table in tables for name in table}
    return {name: [one for table in tables for one in table.get(name, [])] for name in names}


def repeated(expression: Spelling) -> Spelling:
    """The loop of `small`, which stays outside any compiled code."""

    def run(p: Tensor, q: Tensor) -> Tensor:
        for _ in range(SMALL_REPEATS):
            result = expression(p, q)
        return result

    return run
