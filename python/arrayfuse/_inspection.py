"""How a library that follows the Array API standard finds this namespace, and what it offers."""

import sys
from types import ModuleType
from typing import Any

import numpy

from . import _core
from ._base import DeviceLike, method, unsupported
from ._conversion import astype
from ._core import Array, Device, ndarray

__all__ = ["__array_api_version__", "__array_namespace_info__"]

__array_api_version__ = "2025.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)
_MAX_RANK = 8


class __array_namespace_info__:
    """The namespace's abilities, devices and dtypes. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, bool | int]:
        """The standard's optional features."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MAX_RANK,
        }

    def default_device(self) -> Device:
        """The device on which new arrays are made."""
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        """The CPU and each GPU."""
        return (Device("cpu"), *(Device(f"cuda:{n}") for n in range(_core.cuda_count())))

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, Any]:
        """The dtype of each kind that is used where none is given."""
        Device(device)
        return dict(numpy.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes by name, or only those of a kind."""
        Device(device)
        return dict(numpy.__array_namespace_info__().dtypes(kind=kind))


@method
def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> ModuleType:
    """The module that has the standard's functions for this array."""
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"Version {api_version!r} of the Array API Standard is not supported.")
    return sys.modules["arrayfuse"]


@method
def to_device(self: ndarray, device: DeviceLike, /, *, stream: Any = None) -> ndarray:
    """The array itself if it is on `device`, and otherwise a copy that is."""
    if stream is not None:
        unsupported("a stream in to_device")
    return astype(self, self.dtype, copy=False, device=device)
