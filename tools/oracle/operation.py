"""A row of the tables: an operation, its cases and its reference."""

import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from operator import attrgetter

import numpy as np

import arrayfuse

from . import departures
from .draw import Draw
from .dtypes import DTYPES, DType
from .model import Arguments, Expected, Function, exactly, made

# It gives a list where the call has several results, and raises where the call must.
Reference = Callable[..., Expected | list[Expected]]

PAIRS = tuple(product(DTYPES, DTYPES))
# The first of these that fits the reference's exception must fit the package's.
ERRORS = (
    np.exceptions.AxisError,
    IndexError,
    NotImplementedError,
    OverflowError,
    TypeError,
    ValueError,
)


def each_dtype(times: int, dtypes: Sequence[DType] = DTYPES) -> list[Arguments]:
    return [(dtype,) for dtype in dtypes] * times


def twins(times: int) -> list[Arguments]:
    return [(dtype, dtype) for dtype in DTYPES] * times


@dataclass(frozen=True)
class Refusal:
    """The call must raise one of these."""

    errors: tuple[type[Exception], ...]
    reason: str


@dataclass(frozen=True)
class Operation:
    name: str
    # Takes a `Draw` and one variant, and gives the arguments.
    draw: Callable[..., Arguments]
    # One for each case: the dtypes, mostly, which are gone through rather than drawn.
    variants: Sequence[Arguments]
    # Takes the arguments as the package's arrays.
    ours: Function
    # Takes them as NumPy's.
    reference: Reference

    def case(self, seed: int, number: int) -> tuple[Arguments, list[Expected] | Refusal]:
        """The same seed and number always give the same case."""
        draw = Draw([seed, zlib.crc32(self.name.encode()), number])
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            arguments = self.draw(draw, *self.variants[number])
            try:
                found = self.reference(*made(np, arguments))
                results = found if isinstance(found, list) else [found]
                departures.check_rank(*(result.values for result in results))
            except ERRORS as error:
                first = next(kind for kind in ERRORS if isinstance(error, kind))
                others = [IndexError] * isinstance(error, departures.RankError)
                # Of several faults in one call, the package may meet another first than NumPy does.
                return arguments, Refusal((first, *others, *draw.mistakes), repr(error))
        return arguments, results


def exact(function: Function, *arguments: object) -> Expected | list[Expected]:
    found = function(*arguments)
    return [*map(exactly, found)] if isinstance(found, tuple) else exactly(found)


def shared(
    name: str,
    draw: Callable[..., Arguments],
    variants: Sequence[Arguments],
    call: Function | None = None,
    judge: Reference = exact,
) -> Operation:
    """An operation that both libraries have. `call` takes one of them and then the arguments, and
    by default is its function of this name. `judge` takes that call of NumPy and the arguments."""
    call = call or (lambda np, *arguments: attrgetter(name)(np)(*arguments))
    return Operation(
        name, draw, variants, partial(call, arrayfuse), partial(judge, partial(call, np))
    )
