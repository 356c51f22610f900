"""NumPy reads what the package saves, and the package loads what NumPy saves."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy

import arrayfuse
from arrayfuse import _core

from .draw import Draw
from .dtypes import DTYPES, DType, Values
from .model import Arguments, Expected, Function, Library, Operand, exactly, made
from .operation import each_dtype, shared

NAMES = ("x", "arr_0", "two words", "höhe", "温度", "a/b", "a.b", "y.npy", ".hidden", "", "n" * 300)
# The saved array is a strided view, a copy in Fortran order, or byte-swapped.
FORMS = ("as it lies", "Fortran order", "big-endian")


@contextmanager
def new_path(name: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="conformance-") as folder:
        yield Path(folder) / name


def in_form(operand: Operand, form: str) -> Values:
    values = made(numpy, operand)
    if form == "big-endian":
        return values.astype(values.dtype.newbyteorder(">"))
    return values.copy(order="F") if form == "Fortran order" else values


def members(draw: Draw, dtype: DType, form: str = "", *rest: object) -> Arguments:
    """With a form they are NumPy's arrays, whichever library is called."""
    names = draw.shuffled(NAMES)[: draw.between(1, 4)]
    dtypes = [dtype, *(draw.pick(DTYPES) for _ in names[1:])]
    arrays = [draw.array(member, draw.shape(huge=0.01)) for member in dtypes]
    return names, [in_form(x, form) for x in arrays] if form else arrays, *rest


def through_npy(saver: Library, loader: Library, x: Values) -> Values:
    with new_path("x.npy") as path:
        saver.save(path, x)
        # The package's `load` would hand a file that the library refuses to NumPy.
        return _core.load_npy(str(path)) if loader is arrayfuse else loader.load(path)


def through_npz(
    saver: Library, loader: Library, names: list[str], arrays: list[Values], save: str = "savez"
) -> tuple[Values, ...]:
    with new_path("x.npz") as path:
        getattr(saver, save)(path, **dict(zip(names, arrays, strict=True)))
        with loader.load(path) as archive:
            assert list(archive.files) == names, archive.files
            return tuple(archive[name] for name in names)


def native(function: Function, *arguments: object) -> list[Expected]:
    """The package's arrays have the machine's byte order."""
    found = function(*arguments)
    arrays = found if isinstance(found, tuple) else [found]
    return [exactly(x.astype(x.dtype.newbyteorder("="))) for x in arrays]


OPERATIONS = [
    shared(
        "save", lambda d, t: (d.array(t),), each_dtype(16), lambda np, x: through_npy(np, numpy, x)
    ),
    shared("savez", members, each_dtype(12), lambda np, *rest: through_npz(np, numpy, *rest)),
    shared(
        "load",
        lambda draw, dtype, form: (in_form(draw.array(dtype), form),),
        list(product(DTYPES, FORMS)) * 4,
        partial(through_npy, numpy),
        native,
    ),
    shared(
        "load_npz",
        members,
        list(product(DTYPES, FORMS, ("savez", "savez_compressed"))) * 2,
        partial(through_npz, numpy),
        native,
    ),
]
