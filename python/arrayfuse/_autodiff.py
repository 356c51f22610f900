"""Derivatives of functions.

A function is given copies of the arguments by which it is differentiated, so it may write to them.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._base import operand
from ._core import ndarray
from ._trees import Form, as_kind, flatten, kind_of, leaves_as, split, unflatten

__all__ = ["checkpoint", "grad", "jvp", "stop_gradient", "value_and_grad", "vjp"]


class _Inexact:
    """The float and complex leaves of a tree, and the way back to it."""

    def __init__(self, tree: Any, what: str) -> None:
        leaves, self._structure = flatten(tree)
        self._kinds = [kind_of(leaf) for leaf in leaves]
        self.arrays = [_inexact(leaf, what) for leaf in leaves]

    def stand_in(self, arrays: Sequence[ndarray]) -> Any:
        """The tree with other values, which act as its own do."""
        return unflatten(map(as_kind, arrays, self._kinds), self._structure)

    def result(self, arrays: Sequence[ndarray]) -> Any:
        """The tree with other values, and a plain scalar in the place of a Python number."""
        kinds = [None if kind is float else kind for kind in self._kinds]
        return unflatten(map(as_kind, arrays, kinds), self._structure)

    def directions(self, tree: Any) -> list[ndarray]:
        """A tangent or a cotangent for each leaf, from a tree of the same form."""
        pairs = list(zip(leaves_as(tree, self._structure), self.arrays, strict=True))
        for given, own in pairs:
            if (shape := operand(given).shape) != own.shape:
                raise ValueError(f"a direction has shape {shape}, but its array has {own.shape}")
            if operand(given).dtype.kind == "c" != own.dtype.kind:
                raise TypeError("a direction is complex, but its array is real")
        return [_core.array(given, own.dtype, own.device) for given, own in pairs]


def _inexact(leaf: Any, what: str) -> ndarray:
    is_numeric = kind_of(leaf) is not None or type(leaf) is complex
    if is_numeric and (array := operand(leaf)).dtype.kind in "fc":
        return array
    found = array.dtype if is_numeric else type(leaf).__name__
    raise TypeError(f"only floats and complex numbers have derivatives, but {what} has {found}")


class _Call:
    """One call of a function of a tree, with what its derivatives need."""

    def __init__(self, function: Callable[[Any], Any], primals: Any, has_aux: bool) -> None:
        self.inputs = _Inexact(primals, "an argument")
        self.aux: tuple[Any, ...] = ()

        def flat(arrays: list[ndarray]) -> list[ndarray]:
            result = function(self.inputs.stand_in(arrays))
            if has_aux:
                if not isinstance(result, tuple | list) or len(result) != 2:
                    raise TypeError("with has_aux, the function must return a pair")
                result, self.aux = result[0], (result[1],)
            self.outputs = _Inexact(result, "the result")
            return self.outputs.arrays

        self.tape = _core.Tape(flat, self.inputs.arrays)
        self.value = self.outputs.result([_core.array(a) for a in self.outputs.arrays])


def value_and_grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the function gives `(value, gradient)`, or `((value, aux), gradient)`."""
    is_lone = not isinstance(argnums, Sequence)
    numbers = [operator.index(n) for n in (argnums if isinstance(argnums, Sequence) else [argnums])]

    @functools.wraps(f)
    def differentiated(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        count = len(arguments)
        if not all(-count <= n < count for n in numbers):
            raise TypeError(f"argnums is {argnums}, but there are {count} positional arguments")
        places = [n % count for n in numbers]
        if len(set(places)) < len(places):
            raise ValueError(f"argnums is {argnums}, which names an argument twice")

        def of_chosen(chosen: tuple[Any, ...]) -> Any:
            replaced = dict(enumerate(arguments)) | dict(zip(places, chosen, strict=True))
            return f(*replaced.values(), **keywords)

        call = _Call(of_chosen, tuple(arguments[place] for place in places), has_aux)
        if kind_of(call.value) is None or call.value.ndim or call.value.dtype.kind != "f":
            raise TypeError("grad needs a function that returns one real number; see vjp")
        gradients = call.inputs.result(call.tape.gradient())
        value = (call.value, *call.aux) if has_aux else call.value
        return value, gradients[0] if is_lone else gradients

    return differentiated


def grad(
    f: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """The function that gives the gradient of `f`, which returns one real number.

    The gradient is by the argument at `argnums`, or is a tuple for several. Each may be an array, a
    float, or nested lists, tuples and dicts of those, and its gradient has the same form. With
    `has_aux`, `f` returns `(value, aux)` and the new function `(gradient, aux)`.
    """
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f)
    def differentiated(*arguments: Any, **keywords: Any) -> Any:
        value, gradient = both(*arguments, **keywords)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def vjp(f: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`f(*primals)`, and a function from a cotangent of that to a tuple with one for each primal.

    With `has_aux`, `f` returns `(value, aux)`, and `aux` comes third.
    """
    call = _Call(lambda arguments: f(*arguments), primals, has_aux)

    def pull_back(cotangent: Any) -> Any:
        return call.inputs.result(call.tape.vjp(call.outputs.directions(cotangent)))

    return call.value, pull_back, *call.aux


def jvp(
    f: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """`f(*primals)`, and its derivative in the direction `tangents`.

    With `has_aux`, `f` returns `(value, aux)`, and `aux` comes third.
    """
    if not isinstance(primals, tuple | list):
        raise TypeError("primals must be a tuple or a list of the function's arguments")
    call = _Call(lambda arguments: f(*arguments), tuple(primals), has_aux)
    change = call.tape.jvp(call.inputs.directions(tangents))
    return call.value, call.outputs.result(change), *call.aux


def stop_gradient(x: Any) -> Any:
    """The same values, which a derivative takes for constants. `x` may be nested."""
    leaves, structure = flatten(x)
    constants = [
        as_kind(_core.detach(leaf), kind_of(leaf)) if isinstance(leaf, _core.Array) else leaf
        for leaf in leaves
    ]
    return unflatten(constants, structure)


def checkpoint(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, but a derivative keeps only its arguments, and calls it again in the backward pass.

    That saves memory in a long loop. `f` must do the same each time, so it cannot draw random
    numbers. It must not write to its arguments, and must get as an argument each array that the
    derivative passes through, or that is written later.
    """

    @functools.wraps(f)
    def checkpointed(*arguments: Any, **keywords: Any) -> Any:
        if not _core.is_differentiating():
            return f(*arguments, **keywords)
        inputs, given = split((arguments, keywords))
        made: list[Form] = []

        def flat(arrays: list[ndarray]) -> list[ndarray]:
            positional, named = given.filled(arrays)
            outputs, form = split(f(*positional, **named))
            if any(map(_core.is_written, arrays)):
                raise TypeError("a checkpoint cannot write to an argument; copy it first")
            made[:] = [form]
            return outputs

        outputs = _core.checkpoint(flat, inputs)
        return made[0].filled(outputs)

    return checkpointed
