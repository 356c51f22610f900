"""Special functions that NumPy lacks, with the names, parameters and dtypes of `scipy.special`."""

import importlib
import importlib.util
from typing import Any

import numpy

from . import _core
from ._base import (
    ArrayLike,
    Axes,
    axes_of,
    cast,
    deliver,
    on_host,
    operand,
    promoted,
    unsupported,
)
from ._core import ndarray

__all__ = [
    "erf",
    "erfc",
    "expit",
    "gamma",
    "gammaln",
    "log_expit",
    "log_softmax",
    "logsumexp",
    "ndtr",
    "softmax",
    "softplus",
]


def _real(x: ArrayLike, name: str) -> ndarray:
    """`x` in the dtype in which SciPy's ufuncs work."""
    x = operand(x)
    if x.dtype.kind == "c":
        raise TypeError(f"{name} takes no complex numbers")
    return x if x.dtype == numpy.float32 else cast(x, numpy.float64)


def _analytic(name: str, x: ArrayLike, out: Any, of_reals: Any) -> ndarray:
    """The library has no kernel for complex numbers, so SciPy computes those, on the host."""
    if (x := operand(x)).dtype.kind != "c":
        return deliver(of_reals(_real(x, name)), out)
    if importlib.util.find_spec("scipy") is None:
        unsupported(f"{name} of complex numbers without SciPy")
    twin = getattr(importlib.import_module("scipy.special"), name)
    return deliver(_core.array(on_host(twin)(x), None, x.device), out)


def erf(z: ArrayLike, /, out: Any = None) -> ndarray:
    """The error function."""
    return _analytic("erf", z, out, lambda x: _core.unary("erf", x))


def erfc(z: ArrayLike, /, out: Any = None) -> ndarray:
    """`1 - erf(z)`, accurate for large `z`."""
    return _analytic("erfc", z, out, lambda x: _core.unary("erfc", x))


def ndtr(z: ArrayLike, /, out: Any = None) -> ndarray:
    """The probability that a standard normal variable is below `z`."""
    return _analytic("ndtr", z, out, lambda x: 0.5 * _core.unary("erfc", x * -(0.5**0.5)))


def gamma(z: ArrayLike, /, out: Any = None) -> ndarray:
    """The gamma function."""
    return _analytic("gamma", z, out, lambda x: _core.unary("gamma", x))


def gammaln(x: ArrayLike, /, out: Any = None) -> ndarray:
    """The logarithm of the gamma function's magnitude."""
    x = _real(x, "gammaln")
    return deliver(_core.select(x == -numpy.inf, x, _core.unary("ln_gamma", x)), out)


def expit(x: ArrayLike, /, out: Any = None) -> ndarray:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return deliver(_core.unary("sigmoid", _real(x, "expit")), out)


def log_expit(x: ArrayLike, /, out: Any = None) -> ndarray:
    """`log(expit(x))`, accurate at both ends."""
    return deliver(-_core.unary("softplus", -_real(x, "log_expit")), out)


def _inexact(x: ArrayLike) -> ndarray:
    """`x` in the dtype of its exponential."""
    x = operand(x)
    return cast(x, numpy.promote_types(x.dtype, numpy.float16))


def softplus(x: ArrayLike, *, out: Any = None) -> ndarray:
    """`log(1 + exp(x))`, without overflow."""
    x = operand(x)
    dtype = numpy.logaddexp.resolve_dtypes((int, x.dtype, None))[-1]
    return deliver(_core.unary("softplus", cast(x, dtype)), out)


def softmax(x: ArrayLike, axis: Axes = None) -> ndarray:
    """`exp(x)`, scaled so that it sums to 1 over `axis`, or over all axes."""
    x = _inexact(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1 and x.dtype.kind == "f":
        return _core.softmax(x, axes[0])
    weights = _core.unary("exp", x - _peak(x, axes))
    return weights / _core.sum(weights, axes, True)


def log_softmax(x: ArrayLike, axis: Axes = None) -> ndarray:
    """`log(softmax(x, axis))`, without underflow."""
    x = _inexact(x)
    axes = axes_of(axis, x.ndim)
    shifted = x - _finite_peak(x, axes)
    total = _core.sum(_core.unary("exp", shifted), axes, True)
    result: ndarray = shifted - _core.unary("ln", total)
    return result


def _peak(x: ndarray, axes: tuple[int, ...]) -> ndarray:
    """What to subtract before an exponential. It cancels, so it needs no derivative."""
    return _core.detach(_core.max(x.real, axes, True))


def _finite_peak(x: ndarray, axes: tuple[int, ...]) -> ndarray:
    peak = _peak(x, axes)
    return _core.select(abs(peak) < numpy.inf, peak, _core.array(0, peak.dtype, peak.device))


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """`log(sum(b * exp(a)))`, without overflow.

    With `return_sign` it is a pair: the logarithm of the sum's magnitude, and the sum's sign.
    """
    a, weights, _ = promoted(a, 1 if b is None else b, 1.0)
    shape = numpy.broadcast_shapes(a.shape, weights.shape, (1,))
    a, axes = _core.broadcast_to(a, shape), axes_of(axis, len(shape))
    if b is None and not return_sign and a.dtype.kind == "f" and a.size:
        return _core.logsumexp(a, axes, keepdims)
    a = _core.select(weights == 0, _core.array(-numpy.inf, a.dtype, a.device), a)
    peak = _finite_peak(a, axes) if a.size else _core.sum(a.real, axes, True)
    total = _core.sum(weights * _core.unary("exp", a - peak), axes, keepdims)
    size = _core.unary("ln", abs(total) if return_sign else total)
    logarithm = size + _core.reshape(peak, total.shape)
    return (logarithm, _core.unary("sign", total)) if return_sign else logarithm
