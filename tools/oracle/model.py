"""What a case is made of: operands, and the result that is expected of them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .dtypes import DType, Values, from_numpy

Shape = tuple[int, ...]
Arguments = tuple[Any, ...]


@dataclass(frozen=True)
class Operand:
    """A strided view of a stored array, or a Rust scalar."""

    dtype: DType
    stored: Values
    # The view: `(start, end, step)` on each stored axis, then a permutation, then a broadcast.
    ranges: tuple[tuple[int, int, int], ...]
    permutation: tuple[int, ...]
    shape: Shape
    is_scalar: bool = False

    @staticmethod
    def whole(dtype: DType, values: Values, is_scalar: bool = False) -> "Operand":
        ranges = tuple((0, length, 1) for length in values.shape)
        return Operand(dtype, values, ranges, tuple(range(values.ndim)), values.shape, is_scalar)

    @property
    def values(self) -> Values:
        """The same view in NumPy, with the same strides."""
        within = self.stored[(*(slice(start, end) for start, end, _ in self.ranges), ...)]
        stepped = within[(*(slice(None, None, step) for _, _, step in self.ranges), ...)]
        return np.broadcast_to(stepped.transpose(self.permutation), self.shape)

    def __repr__(self) -> str:
        values = self.values
        strides = [stride // values.itemsize for stride in values.strides]
        form = "scalar" if self.is_scalar else f"{list(self.shape)} with strides {strides}"
        flat = np.array2string(values.ravel(), threshold=12, separator=", ", floatmode="unique")
        return f"{self.dtype} {form}: {' '.join(flat.split())}"


@dataclass(frozen=True)
class File:
    """An argument that is a path. NumPy either writes it first, or reads it as the result."""

    description: str
    write: Callable[[Path], object] | None = None
    read: Callable[[Path], Values] | None = None

    def __repr__(self) -> str:
        return f"a file ({self.description})"


@dataclass(frozen=True)
class Expected:
    dtype: DType
    # In the dtype if the result is exact; else wider, and unrounded.
    values: Values
    # The absolute error that each element may have. None asks for the same bits, NaNs aside.
    tolerance: Values | None = None
    # Marks the elements of a complex result that are right although they differ from `values`.
    excused: Callable[[Values], Values] | None = None
    # In elements. Those of axes shorter than 2 are not compared.
    strides: Shape | None = None
    # The operands of an elementwise result, to be shown beside a wrong element.
    inputs: tuple[Values, ...] = ()


def exactly(values: Values, origin: DType | None = None) -> Expected:
    """NumPy's result in NumPy's dtype. `origin` is the dtype of the operands."""
    values = np.asarray(values)
    dtype = from_numpy(values.dtype, origin)
    return Expected(dtype, dtype.rounded(values))


class Refusal(Exception):
    """The library must fail, with one of these variants of its `Error`."""

    def __init__(self, *variants: str, reason: str) -> None:
        super().__init__(reason)
        self.variants = variants
