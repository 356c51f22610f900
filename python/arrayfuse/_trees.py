"""Nested lists, tuples and dicts, which `grad` and `compile` take and give, and their leaves."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy

from . import _core
from ._core import ndarray, scalar

# None for a leaf. Otherwise the container's type, a dict's keys, and the items' structures.
Structure: TypeAlias = "tuple[Any, tuple[Any, ...] | None, tuple[Structure, ...]] | None"


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _collect(tree, leaves)


def _collect(tree: Any, leaves: list[Any]) -> Structure:
    kind = type(tree)
    if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(kind, "_make")):
        return kind, None, tuple([_collect(item, leaves) for item in tree])
    if kind is dict or kind is OrderedDict:
        return kind, tuple(tree), tuple([_collect(item, leaves) for item in tree.values()])
    leaves.append(tree)
    return None


def unflatten(leaves: Iterable[Any], structure: Structure) -> Any:
    return _build(iter(leaves), structure)


def _build(leaves: Iterator[Any], structure: Structure) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, parts = structure
    items = [_build(leaves, part) for part in parts]
    if keys is not None:
        return kind(zip(keys, items, strict=True))
    return kind(items) if kind is tuple or kind is list else kind._make(items)


def leaves_as(tree: Any, structure: Structure) -> list[Any]:
    """What `tree` has in the place of each leaf of `structure`. A dict may be in another order."""
    if structure is None:
        return [tree]
    _, keys, parts = structure
    if keys is None and isinstance(tree, list | tuple) and len(tree) == len(parts):
        items = list(tree)
    elif keys is not None and isinstance(tree, dict) and tree.keys() == set(keys):
        items = [tree[key] for key in keys]
    else:
        wanted = f"{len(parts)} items" if keys is None else f"a dict with the keys {keys}"
        raise ValueError(f"expected {wanted}, to match the function's arguments or results")
    return [leaf for pair in zip(items, parts, strict=True) for leaf in leaves_as(*pair)]


def kind_of(leaf: Any) -> type | None:
    """Which of `ndarray`, `scalar` and `float` a leaf acts as, if any."""
    if type(leaf) is ndarray or isinstance(leaf, numpy.ndarray):
        return ndarray
    if type(leaf) is float or _core.is_weak(leaf):
        return float
    return scalar if isinstance(leaf, scalar | numpy.number | numpy.bool_) else None


def as_kind(value: ndarray, kind: type | None) -> ndarray:
    """`value` as an array, a scalar, or the weak scalar that stands for a float."""
    if kind is ndarray:
        return value if type(value) is ndarray else _core.array(value)
    return _core.to_weak(value) if kind is float else _core.to_scalar(value)


class Form(NamedTuple):
    """A tree with its values taken out."""

    structure: Structure
    # For each leaf, what it acts as, or None if it is among the `constants`.
    kinds: tuple[type | None, ...]
    constants: tuple[Any, ...]

    def filled(
        self, values: Iterable[ndarray], convert: Callable[[ndarray, type], Any] = as_kind
    ) -> Any:
        rest, constants = iter(values), iter(self.constants)
        leaves = [convert(next(rest), kind) if kind else next(constants) for kind in self.kinds]
        return unflatten(leaves, self.structure)


def split(tree: Any, takes_floats: bool = False) -> tuple[list[Any], Form]:
    """A tree's arrays and scalars, perhaps with its Python floats, and all else about it."""
    leaves, structure = flatten(tree)
    values, kinds, constants = [], [], []
    for leaf in leaves:
        kind = kind_of(leaf) if takes_floats or type(leaf) is not float else None
        kinds.append(kind)
        if kind:
            values.append(leaf)
        else:
            constants.append(leaf)
    return values, Form(structure, tuple(kinds), tuple(constants))
