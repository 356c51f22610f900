"""Views with strides of the caller's choosing, such as overlapping windows."""

from collections.abc import Sequence

from .. import _core
from .._base import ArrayLike, Axes, ShapeLike, axis_of, shape_of, unsupported
from .._conversion import asarray
from .._core import ndarray

__all__ = ["as_strided", "sliding_window_view"]


def _strided(x: ndarray, shape: Sequence[int], steps: Sequence[int], writeable: bool) -> ndarray:
    view = _core.strided(x, shape, steps, _core.placement(x)[1])
    if not writeable:
        view._writeable = False
    return view


def as_strided(
    x: ArrayLike,
    shape: ShapeLike | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> ndarray:
    """A view with any shape, and strides in bytes. It must stay inside the memory of `x`'s base."""
    x = asarray(x)
    lengths, width = x.shape if shape is None else shape_of(shape), _core.cell_itemsize(x)
    if strides is None and x._contiguity[0]:
        strides = _core.zeros(lengths, x.dtype, x.device).strides
    steps = [divmod(int(stride), width) for stride in (x.strides if strides is None else strides)]
    if any(rest for _, rest in steps):
        unsupported("a stride that is not a whole number of elements")
    return _strided(x, lengths, [step for step, _ in steps], writeable)


def sliding_window_view(
    x: ArrayLike,
    window_shape: ShapeLike,
    axis: Axes = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> ndarray:
    """A view of every window of a shape. The axes within a window come last."""
    x, window = asarray(x), shape_of(window_shape)
    named = range(x.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    if len(named) != len(window):
        raise ValueError(f"the window has {len(window)} lengths, for {len(named)} axes")
    lengths, steps = list(x.shape), _core.placement(x)[0]
    for each, length in zip((axis_of(it, x.ndim) for it in named), window, strict=True):
        if lengths[each] < length:
            raise ValueError("window shape cannot be larger than input array shape")
        lengths[each] -= length - 1
        steps.append(steps[each])
    return _strided(x, (*lengths, *window), steps, writeable)
