"""NumPy reads what the library saves, and the library loads what NumPy saves."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from . import departures
from .draw import Draw
from .dtypes import NUMPY_DTYPES, DType, Values
from .model import Arguments, Expected, File, Operand
from .operation import Operation, each_dtype

NAMES = ("x", "arr_0", "two words", "höhe", "温度", "a/b", "a.b", "y.npy", ".hidden", "", "n" * 300)
# The saved array is a strided view, a copy in Fortran order, or byte-swapped.
FORMS = ("as it lies", "Fortran order", "big-endian")


def in_form(values: Values, form: str) -> Values:
    if form == "big-endian":
        return values.astype(values.dtype.newbyteorder(">"))
    return values.copy(order="F") if form == "Fortran order" else values


def saved_by_numpy(draw: Draw, dtype: DType, form: str) -> Arguments:
    x = draw.array(dtype)

    def write(path: Path) -> None:
        with path.open("wb") as file:
            np.save(file, in_form(x.values, form))

    return File(f"np.save, {form}", write=write), x


def archived_by_numpy(draw: Draw, dtype: DType, form: str, save: Callable[..., None]) -> Arguments:
    names = draw.shuffled(NAMES)[: draw.between(1, 4)]
    members = {name: draw.array(dtype, draw.shape(huge=0.01)) for name in names}

    def write(path: Path) -> None:
        with path.open("wb") as file:
            save(file, **{name: in_form(x.values, form) for name, x in members.items()})

    name = draw.pick(names)
    return File(f"np.{save.__name__} of {names}, {form}", write=write), name, members[name]


def to_archive(draw: Draw, dtype: DType) -> Arguments:
    names = draw.shuffled(NAMES)[: draw.between(1, 4)]
    chosen = draw.between(0, len(names) - 1)

    def read(path: Path) -> Values:
        with np.load(path) as archive:
            if archive.files != names:
                raise ValueError(f"the members are {archive.files}")
            return [archive[name] for name in names][chosen]

    dtypes = [dtype if name == names[chosen] else draw.pick(NUMPY_DTYPES) for name in names]
    arrays = [draw.array(member, draw.shape(huge=0.01)) for member in dtypes]
    return File("read by np.load", read=read), names, arrays, chosen


def unchanged(x: Operand) -> Expected:
    departures.check_savable(x.dtype)
    return Expected(x.dtype, x.values)


OPERATIONS = [
    Operation(
        "save",
        lambda draw, dtype: (File("read by np.load", read=np.load), draw.array(dtype)),
        lambda _file, x: unchanged(x),
        each_dtype(16),
    ),
    Operation(
        "save_npz",
        to_archive,
        lambda _file, _names, arrays, chosen: unchanged(arrays[chosen]),
        each_dtype(12),
    ),
    Operation(
        "load",
        saved_by_numpy,
        lambda _file, x: unchanged(x),
        list(product(NUMPY_DTYPES, FORMS)) * 4,
    ),
    Operation(
        "load_npz",
        archived_by_numpy,
        lambda _file, _name, x: unchanged(x),
        list(product(NUMPY_DTYPES, FORMS, (np.savez, np.savez_compressed))) * 2,
    ),
]
