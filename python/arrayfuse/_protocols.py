"""How NumPy's ufuncs and `pickle` treat our arrays."""

import contextlib
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _core, _products, _ufuncs
from ._base import device_of, method
from ._core import Array, Device, ndarray

__all__: list[str] = []

_COUNTERPARTS: dict[numpy.ufunc, Any] = {
    getattr(numpy, name): getattr(module, name)
    for module in (_ufuncs, _products)
    for name in module.__all__
    if isinstance(getattr(numpy, name, None), numpy.ufunc)
}
# With any other keyword, NumPy's own function runs.
_KEYWORDS = frozenset(("axis", "dtype", "initial", "keepdims", "out", "where"))


def _is_plain(value: Any) -> bool:
    """Whether our functions take it, and lose nothing such as a mask, a unit or labels."""
    if type(value) is numpy.ndarray or isinstance(value, numpy.generic):
        return value.dtype.char in "?bBhHiIlLqQefdFD"
    return isinstance(value, Array | int | float | complex | list | tuple)


def _for_numpy(value: Any) -> Any:
    if isinstance(value, Array):
        return numpy.asarray(value) if isinstance(value, ndarray) else numpy.asarray(value)[()]
    return tuple(map(_for_numpy, value)) if type(value) is tuple else value


def _by_numpy(function: Any, inputs: Any, keywords: dict[str, Any], targets: Any) -> Any:
    """Calls NumPy's function on the host. `targets` are the arguments that it writes to."""
    hosts = {id(it): numpy.array(it) for it in targets if isinstance(it, ndarray)}

    def hosted(value: Any) -> Any:
        return hosts[id(value)] if id(value) in hosts else _for_numpy(value)

    options = {name: _for_numpy(value) for name, value in keywords.items() if name != "out"}
    if "out" in keywords:
        options["out"] = tuple(map(hosted, targets))
    results = function(*map(hosted, inputs), **options)
    for target in targets:
        if id(target) in hosts:
            target[...] = hosts[id(target)]
    if results is None:
        return None
    device = device_of(inputs)

    def returned(place: int, result: Any) -> Any:
        if targets and targets[place] is not None:
            return targets[place]
        is_ours = type(result) is numpy.ndarray and _is_plain(result)
        return _core.array(result, None, device) if is_ours else result

    if type(results) is tuple:
        return tuple(returned(*item) for item in enumerate(results))
    return returned(0, results)


@method
def __array_ufunc__(
    self: ndarray, ufunc: numpy.ufunc, method: str, *inputs: Any, **keywords: Any
) -> Any:
    """Runs our function in place of NumPy's, unless we lack it or it writes to NumPy's array."""
    targets = inputs[:1] if method == "at" else keywords.get("out", ())
    ours = getattr(_COUNTERPARTS[ufunc], method, None) if ufunc in _COUNTERPARTS else None
    if (
        ours is not None
        and all(map(_is_plain, inputs))
        and all(target is None or isinstance(target, ndarray) for target in targets)
        and keywords.keys() <= (_KEYWORDS if ufunc.signature is None else set())
    ):
        with contextlib.suppress(NotImplementedError):
            return ours(*inputs, **keywords)
    return _by_numpy(getattr(ufunc, method), inputs, keywords, targets)


def _unpickled(values: NDArray[Any], device: Device | None, is_scalar: bool) -> ndarray:
    result = _core.array(values, None, device)
    return _core.to_scalar(result) if is_scalar else result


@method
def __reduce__(self: ndarray) -> tuple[Any, ...]:
    """NumPy pickles the values. What was on the default device comes back on the reader's."""
    device = None if self.device == _core.default_device() else self.device
    return _unpickled, (numpy.asarray(self), device, type(self) is not ndarray)
