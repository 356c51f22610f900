"""NumPy's `.npy` and `.npz` files. A save that fails leaves the file that was there."""

import contextlib
import io
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy

from . import _core
from ._base import ArrayLike, from_host, method, unsupported
from ._core import Array, ndarray

__all__ = ["load", "save", "savez", "savez_compressed"]


class NpzFile(Mapping[str, Any]):
    """The arrays of an open `.npz` file. Each is read when it is asked for."""

    def __init__(self, archive: numpy.lib.npyio.NpzFile) -> None:
        self._archive = archive
        self.files = archive.files

    def __getitem__(self, name: str) -> Any:
        return from_host(self._archive[name])

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return repr(self._archive)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the file."""
        self._archive.close()


def load(
    file: Any, mmap_mode: str | None = None, allow_pickle: bool = False, **options: Any
) -> Any:
    """The array in a `.npy` file, or those in a `.npz` file. Text and objects stay NumPy's arrays.

    No file is mapped: with `mmap_mode` "r" or "c", it is read at once.
    """
    if mmap_mode not in (None, "r", "c"):
        unsupported(f"mmap_mode={mmap_mode!r}")
    result: Any = None
    if not hasattr(file, "read"):
        # NumPy reads whatever else the file may be, or says what is wrong with it.
        with contextlib.suppress(ValueError):
            result = _core.load_npy(os.fsdecode(file))
    if result is None:
        result = numpy.load(file, None, allow_pickle, **options)
        result = (
            NpzFile(result) if isinstance(result, numpy.lib.npyio.NpzFile) else from_host(result)
        )
    if mmap_mode == "r" and isinstance(result, ndarray):
        result._writeable = False
    return result


def _path(file: Any, suffix: str) -> str:
    return os.fsdecode(file).removesuffix(suffix) + suffix


def _write(file: Any, suffix: str, encode: Callable[[Any], None]) -> None:
    if hasattr(file, "write"):
        encode(file)
    else:
        contents = io.BytesIO()
        encode(contents)
        _core.save_bytes(_path(file, suffix), contents.getvalue())


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Writes an array to an open file, or to a path, which gains `.npy` if it lacks that."""
    if isinstance(arr, Array) and arr._contiguity != (False, True) and not hasattr(file, "write"):
        _core.save_npy(_path(file, ".npy"), arr)
    else:
        _write(file, ".npy", lambda sink: numpy.save(sink, arr, allow_pickle))


def savez(file: Any, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """Writes arrays to one `.npz` file. Those with no name are `arr_0`, `arr_1` and so on."""
    _write(file, ".npz", lambda sink: numpy.savez(sink, *args, **kwds))


def savez_compressed(file: Any, *args: ArrayLike, **kwds: ArrayLike) -> None:
    """As `savez`, but compressed."""
    _write(file, ".npz", lambda sink: numpy.savez_compressed(sink, *args, **kwds))


@method
def tofile(self: ndarray, fid: Any, sep: str = "", format: str = "%s") -> None:
    """Writes the elements in row-major order, with no header: as bytes, or as text with `sep`."""
    _core.to_numpy(self).tofile(fid, sep, format)
