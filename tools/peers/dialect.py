"""The few things that the peers spell differently, so that one program runs on all of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .inputs import Array

# An array of any peer. Most peers are absent when the types are checked.
Tensor: TypeAlias = Any
Step = Callable[..., Tensor]
Index = tuple[int | slice, ...]


@dataclass(frozen=True)
class Dialect:
    """NumPy's and CuPy's. An update may change its array, so its result takes that one's place."""

    xp: ModuleType
    upload: Callable[[Array], Tensor]
    jit: Callable[[Step], Step] = lambda step: step
    # Whether `xp` has NumPy's functions beyond the few that the twins of Rust's programs use.
    mirrors_numpy: ClassVar[bool] = True

    def scalar(self, value: float, dtype: DTypeLike) -> Tensor:
        """A value that may differ from call to call of a step, which is not compiled again."""
        return np.array(value, dtype).item()

    def copy(self, array: Tensor) -> Tensor:
        return array.copy()

    def cast(self, array: Tensor, dtype: str) -> Tensor:
        return array.astype(dtype)

    def set(self, array: Tensor, part: Index, values: Tensor) -> Tensor:
        array[part] = values
        return array

    def add(self, array: Tensor, part: Index, values: Tensor) -> Tensor:
        array[part] += values
        return array

    def fill(self, array: Tensor, mask: Tensor, value: float) -> Tensor:
        array[mask] = value
        return array

    def add_at(self, array: Tensor, places: Tensor, values: Tensor) -> Tensor:
        self.xp.add.at(array, places, values)
        return array

    def survivors(self, arrays: Sequence[Tensor], alive: Tensor) -> list[Tensor]:
        """Without the dead, if that pays. A program must give the same answer with them."""
        return [array[alive] for array in arrays]

    def series(self, items: Sequence[Tensor]) -> Tensor:
        """One array, from the results of many steps."""
        return self.xp.array(items)

    def bincount(self, bins: Tensor, weights: Tensor, length: int) -> Tensor:
        return self.xp.bincount(bins, weights=weights, minlength=length)

    def permute(self, array: Tensor, axes: tuple[int, ...]) -> Tensor:
        return array.transpose(axes)

    def row_max(self, array: Tensor) -> Tensor:
        return array.max(axis=-1, keepdims=True)

    def concat(self, arrays: Sequence[Tensor], axis: int) -> Tensor:
        return self.xp.concatenate(arrays, axis)

    def bordered(self, matrix: Tensor) -> Tensor:
        """With a line of zeros on each side."""
        return self.xp.pad(matrix, 1)

    def total(self, array: Tensor) -> Tensor:
        return self.cast(array, "float64").sum()


class JaxDialect(Dialect):
    def scalar(self, value: float, dtype: DTypeLike) -> Tensor:
        return self.upload(np.array(value, dtype))

    def copy(self, array: Tensor) -> Tensor:
        return array

    def set(self, array: Tensor, part: Index, values: Tensor) -> Tensor:
        return array.at[part].set(values)

    def add(self, array: Tensor, part: Index, values: Tensor) -> Tensor:
        return array.at[part].add(values)

    def fill(self, array: Tensor, mask: Tensor, value: float) -> Tensor:
        return self.xp.where(
            mask.reshape(mask.shape + (1,) * (array.ndim - mask.ndim)), value, array
        )

    def add_at(self, array: Tensor, places: Tensor, values: Tensor) -> Tensor:
        return array.at[places].add(values)

    def survivors(self, arrays: Sequence[Tensor], alive: Tensor) -> list[Tensor]:
        # Each new length would be compiled anew.
        return list(arrays)

    def series(self, items: Sequence[Tensor]) -> Tensor:
        # Its own `array` makes a call for each item.
        return self.upload(np.array(items))

    def bincount(self, bins: Tensor, weights: Tensor, length: int) -> Tensor:
        return self.xp.zeros(length, weights.dtype).at[bins].add(weights)


class TorchDialect(Dialect):
    mirrors_numpy = False

    def scalar(self, value: float, dtype: DTypeLike) -> Tensor:
        return self.upload(np.array(value, dtype))

    def copy(self, array: Tensor) -> Tensor:
        return array.clone()

    def cast(self, array: Tensor, dtype: str) -> Tensor:
        return array.to(getattr(self.xp, dtype))

    def set(self, array: Tensor, part: Index, values: Tensor) -> Tensor:
        # PyTorch refuses a source that shares memory with its target.
        array[part] = values.clone() if isinstance(values, self.xp.Tensor) else values
        return array

    def bincount(self, bins: Tensor, weights: Tensor, length: int) -> Tensor:
        return weights.new_zeros(length).index_add(0, bins, weights)

    def permute(self, array: Tensor, axes: tuple[int, ...]) -> Tensor:
        return array.permute(axes)

    def row_max(self, array: Tensor) -> Tensor:
        return array.amax(dim=-1, keepdim=True)

    def concat(self, arrays: Sequence[Tensor], axis: int) -> Tensor:
        return self.xp.cat(arrays, axis)

    def bordered(self, matrix: Tensor) -> Tensor:
        return self.xp.nn.functional.pad(matrix, (1, 1, 1, 1))
