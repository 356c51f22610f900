"""Recording a function once, and replaying its kernels."""

import contextlib
import functools
import operator
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, cast

import numpy

from . import _core
from ._base import Function, deliver
from ._core import Array, Device, ndarray
from ._trees import Form, as_kind, flatten, split

__all__ = ["compile"]

# For each function. Past this, the recording that has gone unused the longest is dropped.
MAX_RECORDINGS = 64


class _Arguments:
    """Those of one call, as the parameters of a program and all that its recording depends on."""

    def __init__(self, tree: Any, takes_floats: bool) -> None:
        self.given, self.form = split(tree, takes_floats)
        ours = (leaf.device for leaf in self.given if isinstance(leaf, Array))
        self.device: Device = next(ours, None) or _core.default_device()
        self.values = [
            leaf if isinstance(leaf, Array) else _core.array(leaf, None, self.device)
            for leaf in self.given
        ]
        # 1, 1.0 and True are equal, as are 0.0 and -0.0, and NaN is not even equal to itself.
        constants = [
            (type(it), repr(it) if isinstance(it, float | complex) else it)
            for it in self.form.constants
        ]
        signature = [(value.dtype, value.shape) for value in self.values]
        structure, kinds, _ = self.form
        self.key: tuple[Any, ...] = (structure, kinds, *constants, *signature, self.device)


class _Flattened:
    """A function as one from a list of arrays to a list of arrays. It notes what it last gave."""

    def __init__(self, f: Callable[..., Any], form: Form) -> None:
        self._f, self._form = f, form

    def __call__(self, placeholders: list[ndarray]) -> list[ndarray]:
        arguments, keywords = tree = self._form.filled(placeholders)
        leaves, structure = flatten(tree)
        parameters = [leaf for leaf, kind in zip(leaves, self._form.kinds, strict=True) if kind]
        result = self._f(*arguments, **keywords)
        leaves_after, structure_after = flatten(tree)
        if structure_after != structure or not all(map(operator.is_, leaves, leaves_after)):
            raise TypeError("a compiled function cannot change a list or a dict that it is given")

        outputs, self.result = split(result, takes_floats=True)
        if any(map(_may_hold_arrays, self.result.constants)):
            raise TypeError("a compiled function must return its arrays in lists, tuples or dicts")
        self.dtypes = [_core.array(output).dtype for output in outputs]
        places = {id(parameter): place for place, parameter in enumerate(parameters)}
        # For each output, the position of the parameter that it is, if it is one.
        self.sources = [places.get(id(output)) for output in outputs]
        self.written = [place for place, it in enumerate(parameters) if _core.is_written(it)]
        return outputs + [parameters[place] for place in self.written]

    def release(self) -> None:
        """Lets go of the function. The garbage collector cannot see a cycle through a program."""
        del self._f, self._form

    def gave_the_same_as(self, other: "_Flattened") -> bool:
        return self.result == other.result and self.dtypes == other.dtypes


def _may_hold_arrays(leaf: Any) -> bool:
    return not (leaf is None or isinstance(leaf, int | complex | str | bytes | type | numpy.dtype))


class _Recording:
    def __init__(self, f: Callable[..., Any], arguments: _Arguments) -> None:
        self.flat = _Flattened(f, arguments.form)
        self.program = _core.Program(self.flat, arguments.values, arguments.device)
        self.flat.release()

    def misses_a_write(self, arguments: _Arguments) -> bool:
        """Whether the function writes to an argument that it can also reach in another way."""
        for place in self.flat.written:
            array, others = arguments.given[place], arguments.given.copy()
            del others[place]
            if any(_overlap(array, other) for other in others):
                return True
            if isinstance(array, Array) and self.program.captures(array):
                return True
        return False

    def replay(self, arguments: _Arguments) -> Any:
        outputs, flat, given = self.program(arguments.values), self.flat, arguments.given
        for place in reversed(flat.written):
            deliver(outputs.pop(), given[place])
        pairs = zip(outputs, flat.sources, strict=True)
        values = [output if source is None else given[source] for output, source in pairs]
        return flat.result.filled(values, _returned)


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, Array) and isinstance(b, Array):
        return _core.same_cell(a, b)
    is_host = isinstance(a, numpy.ndarray) and isinstance(b, numpy.ndarray)
    return is_host and numpy.may_share_memory(a, b)


def _returned(value: Any, kind: type) -> Any:
    return float(value) if kind is float else as_kind(value, kind)


class _Cache:
    """The recordings of one function."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self._f = f
        # None says that the function needs its floats to be constants.
        self._recordings: OrderedDict[Hashable, _Recording | None] = OrderedDict()

    def find(self, tree: Any) -> tuple[_Recording, _Arguments]:
        arguments = _Arguments(tree, takes_floats=True)
        recording = self._kept(arguments, lambda: self._with_float_parameters(tree, arguments))
        if recording is None:
            arguments = _Arguments(tree, takes_floats=False)
            recording = self._kept(arguments, lambda: _Recording(self._f, arguments))
        return cast(_Recording, recording), arguments

    def _kept(
        self, arguments: _Arguments, record: Callable[[], _Recording | None]
    ) -> _Recording | None:
        try:
            recording = self._recordings[arguments.key]
            self._recordings.move_to_end(arguments.key)
            if recording is None or not recording.program.is_stale():
                return recording
        except KeyError:
            pass
        except TypeError as error:
            wanted = "arrays, hashable values, and lists, tuples and dicts of those"
            raise TypeError(f"a compiled function takes {wanted}: {error}") from None
        recording = self._recordings[arguments.key] = record()
        if len(self._recordings) > MAX_RECORDINGS:
            self._recordings.popitem(last=False)
        return recording

    def _with_float_parameters(self, tree: Any, arguments: _Arguments) -> _Recording | None:
        """None if the function does not act on weak scalars as it does on the floats themselves."""
        if float not in arguments.form.kinds:
            return _Recording(self._f, arguments)
        plain = _Arguments(tree, takes_floats=False)
        expected = _Flattened(self._f, plain.form)
        _core.rehearse(expected, plain.values, plain.device)
        # Any fault of the function's own has just been raised. One now is due to a stand-in.
        with contextlib.suppress(Exception):
            recording = _Recording(self._f, arguments)
            if recording.flat.gave_the_same_as(expected):
                return recording
        return None


def compile(f: Function) -> Function:
    """`f`, recorded once for each set of dtypes and shapes. Later calls only replay its kernels.

    That pays when arrays are small and calls are many. Arguments and results may be nested lists,
    tuples and dicts. A write to an argument reaches the caller's array, but no result is a view.

    To record it, `f` is called a few times on arrays that have no values, so it cannot read any.
    Nor can it draw random numbers. What it takes from outside is fixed then, though a write to one
    of our arrays that it captured is noticed.

    A float argument may change freely, unless `f` needs its value, as in `if dt > 0`. Then, as for
    any other argument that is no array, each value has its own recording.
    """
    cache = _Cache(f)

    @functools.wraps(f)
    def compiled(*positional: Any, **named: Any) -> Any:
        if not (_core.is_recording() or _core.is_differentiating()):
            recording, arguments = cache.find((positional, named))
            if not recording.misses_a_write(arguments):
                return recording.replay(arguments)
        return f(*positional, **named)

    return cast(Function, compiled)
