"""Discrete Fourier transforms, as `numpy.fft` has them."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy
from numpy.typing import DTypeLike

from . import _core
from ._base import ArrayLike, Axes, DeviceLike, axis_of, cast, deliver, operand
from ._core import ndarray
from ._operands import conjugated, span

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Integers: TypeAlias = Sequence[int] | None

# The power of the number of points that divides a forward transform.
_DIVISOR_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


def _divisor_power(norm: Norm) -> float:
    if norm not in _DIVISOR_POWERS:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", not {norm!r}')
    return _DIVISOR_POWERS[norm]


def _resized(a: ndarray, axis: int, length: int) -> ndarray:
    """`a` cut, or padded with zeros, along an axis."""
    missing = length - a.shape[axis]
    if missing <= 0:
        return span(a, axis, None, length) if missing else a
    return _core.pad(a, [(0, missing if it == axis else 0) for it in range(a.ndim)], "constant")


def _transform(
    kind: str, a: ArrayLike, s: Sequence[Any] | None, axes: Integers, power: float, out: Any
) -> ndarray:
    """The library's transform `kind`, with the scale that `_divisor_power` gives."""
    x = operand(a)
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    places = [axis_of(axis, x.ndim) for axis in axes]
    lengths = [x.shape[axis] for axis in places]
    if kind == "irfft" and (s is None or s[-1] is None):
        lengths[-1] = 2 * (lengths[-1] - 1)
    if s is not None:
        if len(s) != len(places):
            raise ValueError("Shape and axes have different lengths.")
        pairs = zip(s, lengths, strict=True)
        lengths = [own if n is None or n == -1 else operator.index(n) for n, own in pairs]
    if min(lengths, default=1) < 1:
        raise ValueError(f"Invalid number of FFT data points ({min(lengths)}) specified.")
    if kind == "rfft" and x.dtype.kind == "c":
        raise TypeError("a real transform takes no complex numbers")
    if x.dtype.kind not in "fc":
        x = cast(x, numpy.float64)

    if len(set(places)) < len(places):
        # The library takes each axis once, so the last goes alone. Only `irfft` does it last.
        others = "ifft" if kind[0] == "i" else "fft"
        steps = [(kind, lengths[-1:], places[-1:]), (others, lengths[:-1], places[:-1])]
        for step, points, along in reversed(steps) if kind == "irfft" else steps:
            x = _transform(step, x, points, along, power, None)
        return deliver(x, out)

    for axis, length in zip(places[: -1 if kind == "irfft" else None], lengths, strict=False):
        x = _resized(x, axis, length)
    result = (
        _core.irfft(x, lengths[-1], places) if kind == "irfft" else getattr(_core, kind)(x, places)
    )
    if power:
        result = result * math.prod(lengths) ** (power if kind[0] == "i" else -power)
    if kind == "irfft" and len(places) == 1 and x.dtype == numpy.float16:
        result = cast(result, x.dtype)
    return result if out is None else deliver(result, out)


def _points(n: int | None) -> list[int | None]:
    """`n` as `s`, in which a length of -1 has a meaning that it lacks here."""
    return [0 if n == -1 else n]


def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> ndarray:
    """The transform along one axis, which is first cut or padded to `n` points."""
    return _transform("fft", a, _points(n), (axis,), _divisor_power(norm), out)


def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `fft`."""
    return _transform("ifft", a, _points(n), (axis,), _divisor_power(norm), out)


def rfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> ndarray:
    """`fft` of real values, without the negative frequencies."""
    return _transform("rfft", a, _points(n), (axis,), _divisor_power(norm), out)


def irfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `rfft`. It gives `n` points, and by default an even number."""
    return _transform("irfft", a, _points(n), (axis,), _divisor_power(norm), out)


def hfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> ndarray:
    """The real transform of a Hermitian signal, of which `a` is the first half."""
    x = conjugated(operand(a))
    return _transform("irfft", x, _points(n), (axis,), 1 - _divisor_power(norm), out)


def ihfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `hfft`."""
    spectrum = _transform("rfft", a, _points(n), (axis,), 1 - _divisor_power(norm), None)
    return deliver(conjugated(spectrum), out)


def fftn(
    a: ArrayLike, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> ndarray:
    """The transform along some axes, which are first cut or padded to the lengths `s`."""
    return _transform("fft", a, s, axes, _divisor_power(norm), out)


def ifftn(
    a: ArrayLike, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `fftn`."""
    return _transform("ifft", a, s, axes, _divisor_power(norm), out)


def rfftn(
    a: ArrayLike, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> ndarray:
    """`fftn` of real values, without the negative frequencies of the last axis."""
    return _transform("rfft", a, s, axes, _divisor_power(norm), out)


def irfftn(
    a: ArrayLike, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `rfftn`. The result has the lengths `s`."""
    return _transform("irfft", a, s, axes, _divisor_power(norm), out)


def fft2(
    a: ArrayLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> ndarray:
    """The transform along two axes, which are first cut or padded to the lengths `s`."""
    return _transform("fft", a, s, axes, _divisor_power(norm), out)


def ifft2(
    a: ArrayLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `fft2`."""
    return _transform("ifft", a, s, axes, _divisor_power(norm), out)


def rfft2(
    a: ArrayLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> ndarray:
    """`fft2` of real values, without the negative frequencies of the last axis."""
    return _transform("rfft", a, s, axes, _divisor_power(norm), out)


def irfft2(
    a: ArrayLike, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> ndarray:
    """The inverse of `rfft2`. The result has the lengths `s`."""
    return _transform("irfft", a, s, axes, _divisor_power(norm), out)


def _frequencies(cycles: ndarray, n: int, d: ArrayLike, dtype: DTypeLike | None) -> ndarray:
    return cast(cycles * (1.0 / (n * d)), dtype)


def _indices(count: int, device: DeviceLike) -> ndarray:
    if not hasattr(count, "__index__") or count < 0:
        raise ValueError("n should be an integer that is not negative")
    return _core.arange(count, numpy.int64, device)


def fftfreq(
    n: int, d: ArrayLike = 1.0, device: DeviceLike = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each result of `fft`, for `n` samples that are `d` apart."""
    k = _indices(n, device)
    return _frequencies(_core.select(k < (n + 1) // 2, k, k - n), n, d, dtype)


def rfftfreq(
    n: int, d: ArrayLike = 1.0, device: DeviceLike = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """The frequency of each result of `rfft`."""
    return _frequencies(_indices(n // 2 + 1, device), n, d, dtype)


def _rolled_halfway(x: ndarray, axes: Any, direction: int) -> ndarray:
    x = _core.array(x)
    for axis in range(x.ndim) if axes is None else axes if numpy.iterable(axes) else (axes,):
        x = _core.roll(x, direction * (x.shape[axis] // 2), axis)
    return x


def fftshift(x: ArrayLike, axes: Axes = None) -> ndarray:
    """Moves the frequency zero from the start of each axis to its middle."""
    return _rolled_halfway(x, axes, 1)


def ifftshift(x: ArrayLike, axes: Axes = None) -> ndarray:
    """The inverse of `fftshift`."""
    return _rolled_halfway(x, axes, -1)
