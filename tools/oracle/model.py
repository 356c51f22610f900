"""What a case is made of: operands, and the result that is expected of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .dtypes import DType, Values

Shape = tuple[int, ...]
Arguments = tuple[Any, ...]
Function = Callable[..., Values]
# The module `numpy` or `arrayfuse`.
Library = Any


@dataclass(frozen=True)
class Operand:
    """A view of a stored array: sliced, then permuted, then broadcast."""

    stored: Values
    key: tuple[slice, ...]
    permutation: tuple[int, ...]
    shape: Shape

    def __repr__(self) -> str:
        values = made(np, self)
        strides = [stride // values.itemsize for stride in values.strides]
        flat = np.array2string(values.ravel(), threshold=12, separator=", ", floatmode="unique")
        return f"{values.dtype} {list(self.shape)} with strides {strides}: {' '.join(flat.split())}"


def made(np: Library, argument: object) -> Values:
    """The argument with a new array of the library's for each operand, in lists and tuples too."""
    if isinstance(argument, list | tuple):
        return type(argument)(made(np, item) for item in argument)
    if not isinstance(argument, Operand):
        return argument
    view = np.array(argument.stored)[(*argument.key, ...)].transpose(argument.permutation)
    return view if view.shape == argument.shape else np.broadcast_to(view, argument.shape)


@dataclass(frozen=True)
class Expected:
    dtype: DType
    # In the dtype if the result is exact; else wider, and unrounded.
    values: Values
    # The absolute error that each element may have. None asks for the same bits, NaNs aside.
    tolerance: Values | None = None
    # Marks the elements of a result that are right although they differ from `values`.
    excused: Callable[[Values], Values] | None = None
    # Those of axes shorter than 2 are not compared.
    strides: Shape | None = None
    # The operands of an elementwise result, to be shown beside a wrong element.
    inputs: tuple[Values, ...] = ()


def exactly(values: Values) -> Expected:
    return Expected(np.asarray(values).dtype, np.asarray(values))
