"""Random numbers with the very streams of `numpy.random`.

NumPy's generators draw on the host, and what they draw is uploaded. The module's functions share
their state with NumPy's, so `seed` here also seeds a library that calls NumPy.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy
from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, BitGenerator, Philox, SeedSequence

from ._base import axis_of, from_host, to_host
from ._core import is_recording, ndarray

# These deal in a generator's state, which stays on the host.
_STATEFUL = ("get_state", "seed", "set_state")
_NUMBERS = frozenset((int, float))

# What is called with one of NumPy's functions or bound methods, and the arguments for it.
_Adapter = Callable[..., Any]


def _hosted(draw: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if keywords:
        keywords = {name: to_host(value) for name, value in keywords.items()}
    return draw(*map(to_host, arguments), **keywords)


def _uploaded(draw: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """What is drawn, as our array. A single number stays as it is."""
    if (out := keywords.get("out")) is not None:
        # The order of `out` in memory decides where each number goes.
        host = numpy.array(to_host(out))
        out[...] = _hosted(draw, *arguments, **keywords | {"out": host})
        return out
    result = _hosted(draw, *arguments, **keywords)
    return from_host(result) if type(result) is numpy.ndarray else result


# Where positions can be drawn in place of values, an array is not read: it is indexed with them.


def _reordered(shuffle: Callable[..., Any], x: ndarray, axis: int = 0) -> ndarray:
    axis = axis_of(axis, x.ndim)
    order = numpy.arange(x.shape[axis])
    drawn = shuffle(order)
    return x[(*[slice(None)] * axis, order if drawn is None else drawn)]


def _shuffled(shuffle: Callable[..., Any], /, x: Any, *axis: int, **named: int) -> None:
    if isinstance(x, ndarray) and x.ndim:
        x[...] = _reordered(shuffle, x, *axis, **named) if x.size else x
    else:
        shuffle(x, *axis, **named)


def _permuted(permutation: Callable[..., Any], /, x: Any, *axis: int, **named: int) -> Any:
    if isinstance(x, ndarray) and x.ndim:
        return _reordered(permutation, x, *axis, **named)
    return _uploaded(permutation, x, *axis, **named)


def _chosen(choice: Callable[..., Any], /, a: Any, *arguments: Any, **keywords: Any) -> Any:
    if isinstance(a, ndarray) and a.ndim == 1 and a.size:
        return a[_hosted(choice, a.size, *arguments, **keywords)]
    return _uploaded(choice, a, *arguments, **keywords)


def _adapter(name: str) -> _Adapter:
    special: dict[str, _Adapter] = {
        "shuffle": _shuffled,
        "permutation": _permuted,
        "choice": _chosen,
    }
    adapter = _hosted if name in _STATEFUL else special.get(name, _uploaded)

    def call(draw: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if is_recording():
            raise TypeError("a compiled function would repeat its random numbers; pass them in")
        if keywords or (arguments and not _NUMBERS.issuperset(map(type, arguments))):
            return adapter(draw, *arguments, **keywords)
        # Loops draw one number at a time, and the adapters would cost several times the draw.
        result = draw(*arguments)
        return from_host(result) if type(result) is numpy.ndarray else result

    return call


def _forward_methods(cls: type) -> None:
    """Gives a subclass of one of NumPy's generators each of its methods, run on `self._host`.

    They cannot run on `self`, as they call each other and expect NumPy's arrays back.
    """

    def forwarded(name: str) -> Callable[..., Any]:
        adapter = _adapter(name)

        @functools.wraps(getattr(cls, name))
        def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
            return adapter(getattr(self._host, name), *arguments, **keywords)

        return call

    for name in dir(cls):
        if not name.startswith("_") and name not in vars(cls) and callable(getattr(cls, name)):
            setattr(cls, name, forwarded(name))


class Generator(numpy.random.Generator):
    """NumPy's `Generator`, drawing our arrays."""

    def __init__(self, bit_generator: BitGenerator) -> None:
        super().__init__(bit_generator)
        self._host = numpy.random.Generator(bit_generator)

    def __reduce__(self) -> Any:
        return type(self), (self.bit_generator,)

    def spawn(self, n_children: int) -> list[Any]:
        """New generators with independent streams."""
        return [type(self)(bits) for bits in self.bit_generator.spawn(n_children)]


class RandomState(numpy.random.RandomState):
    """NumPy's `RandomState`, drawing our arrays."""

    def __init__(self, seed: Any = None) -> None:
        self._host = numpy.random.RandomState(to_host(seed))
        super().__init__(self._host._bit_generator)

    def __reduce__(self) -> Any:
        return type(self), (self._host._bit_generator,), self._host.get_state(legacy=False)

    def __setstate__(self, state: Any) -> None:
        self._host.set_state(state)


_forward_methods(Generator)
_forward_methods(RandomState)


def default_rng(seed: Any = None) -> Generator:
    """A generator with NumPy's default bit generator, or `seed` itself if it is a generator."""
    if isinstance(seed, Generator):
        return seed
    return Generator(numpy.random.default_rng(to_host(seed)).bit_generator)


def _function(name: str) -> Callable[..., Any]:
    twin = getattr(numpy.random, name)
    return functools.update_wrapper(functools.partial(_adapter(name), twin), twin, updated=())


_FUNCTIONS = sorted(
    name for name in numpy.random.__all__ if name.islower() and name != "default_rng"
)
globals().update({name: _function(name) for name in _FUNCTIONS})

__all__ = [
    "MT19937",
    "PCG64",
    "PCG64DXSM",
    "SFC64",
    "BitGenerator",
    "Generator",
    "Philox",
    "RandomState",
    "SeedSequence",
    "default_rng",
]
__all__ += _FUNCTIONS

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...
