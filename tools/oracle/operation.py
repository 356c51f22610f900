"""A row of the tables: an operation, its cases and its reference."""

import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from . import departures
from .draw import Draw
from .dtypes import DTYPES, DType, Values
from .model import Arguments, Expected, Operand, Refusal, exactly

Reference = Callable[..., Expected]

PAIRS = tuple(product(DTYPES, DTYPES))


def each_dtype(times: int, dtypes: Sequence[DType] = DTYPES) -> list[Arguments]:
    return [(dtype,) for dtype in dtypes] * times


def twins(times: int) -> list[Arguments]:
    return [(dtype, dtype) for dtype in DTYPES] * times


@dataclass(frozen=True)
class Operation:
    name: str
    # Takes a `Draw` and one variant, and gives the arguments of the Rust call.
    draw: Callable[..., Arguments]
    # Takes those arguments.
    reference: Reference
    # One for each case: the dtypes, mostly, which are gone through rather than drawn.
    variants: Sequence[Arguments] = tuple(each_dtype(6))
    # The call has no fallible form, so it refuses by panicking.
    panics: bool = False

    def case(self, seed: int, number: int) -> tuple[Arguments, Expected | Refusal]:
        """The same seed and number always give the same case."""
        draw = Draw([seed, zlib.crc32(self.name.encode()), number])
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            arguments = self.draw(draw, *self.variants[number])
            expected = self._expect(arguments)
        if isinstance(expected, Refusal):
            # Of several faults in one call, the library may meet another first than NumPy does.
            expected.variants = tuple(dict.fromkeys([*expected.variants, *draw.mistakes]))
        return arguments, expected

    def _expect(self, arguments: Arguments) -> Expected | Refusal:
        """Where NumPy raises, the library must fail too, and for a like cause."""
        try:
            expected = self.reference(*arguments)
            departures.check_rank(expected.values)
            return expected
        except Refusal as refusal:
            return refusal
        except np.exceptions.AxisError as error:
            return Refusal("Axis", reason=str(error))
        except IndexError as error:
            return Refusal("Index", "Axis", "Shape", reason=str(error))
        except TypeError as error:
            return Refusal("DType", reason=str(error))
        except ValueError as error:
            return Refusal("Shape", "Axis", reason=str(error))


def as_numpy(function: Callable[..., Values]) -> Reference:
    """A reference that wants exactly what `function` makes of the arguments' values."""

    def reference(first: Operand, *rest: object) -> Expected:
        others = (other.values if isinstance(other, Operand) else other for other in rest)
        return exactly(function(first.values, *others), first.dtype)

    return reference
