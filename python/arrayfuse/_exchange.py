"""Sharing memory with other libraries: NumPy's array interface, DLPack, and CUDA's array interface.

While another library has a pointer to an array, each use of that array copies what it reads. So a
write by the other side reaches the array, and never an expression that is still waiting.
"""

from __future__ import annotations

import ctypes
import weakref
from typing import Any

import numpy
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._base import DeviceLike, method, unsupported
from ._core import Array, Device, ndarray

__all__ = ["from_dlpack"]

_CPU = Device("cpu")

# DLPack's types of device. The last two are page-locked memory and a GPU's managed memory.
_DL_CPU, _DL_CUDA, _DL_LOCKED, _DL_MANAGED = 1, 2, 3, 13
_DL_VERSION = (1, 0)

# CUDA's legacy default stream. Its work is in order with that of the library's own stream.
_LEGACY_STREAM = 1
_NO_STREAM = -1

# `CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL`
_POINTER_ORDINAL = 9


def _interface(x: ndarray, export: _core.Export) -> dict[str, Any]:
    """What the array interfaces of NumPy and of CUDA have in common."""
    return {
        "version": 3,
        "shape": x.shape,
        "typestr": x.dtype.str,
        "data": (export.address, not (x._writeable and type(x) is ndarray)),
        "strides": None if x._contiguity[0] else x.strides,
    }


class _HostExport:
    """The base of a NumPy array over our memory. The loan ends when NumPy lets go of it."""

    __slots__ = ("__array_interface__", "_export")

    def __init__(self, x: ndarray) -> None:
        self._export = _core.lend(x)
        self.__array_interface__ = _interface(x, self._export)


@method
def __array__(
    self: ndarray, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    """A NumPy array. It shares the memory if that is on the CPU, unless `copy` is true."""
    is_shareable = type(self) is ndarray and self.device == _CPU
    if is_shareable and not copy and self.size:
        return numpy.asarray(_HostExport(self), dtype, copy=copy)
    if copy is False and self.size:
        raise ValueError("Unable to avoid copy: NumPy can share only an array on the CPU")
    return numpy.asarray(to_numpy(self), dtype)


@method
def to_numpy(self: ndarray) -> NDArray[Any]:
    """A NumPy array with a copy of the values. Matplotlib looks for a method of this name."""
    is_column_major = self._contiguity == (False, True)
    return _core.export_copy(self.T).T if is_column_major else _core.export_copy(self)


@method
def __dlpack_device__(self: ndarray, /) -> tuple[int, int]:
    """DLPack's type and number of the array's device."""
    ordinal = self.device.ordinal
    return (_DL_CPU, 0) if ordinal is None else (_DL_CUDA, ordinal)


def _dl_device(kind: int, ordinal: int) -> Device:
    if kind == _DL_CPU:
        return _CPU
    if kind != _DL_CUDA or not 0 <= ordinal < _core.cuda_count():
        raise BufferError(f"arrayfuse cannot export to DLPack's device {(kind, ordinal)}")
    return Device(f"cuda:{ordinal}")


@method
def __dlpack__(
    self: ndarray,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """A DLPack capsule, whose values are ready for work that is queued on `stream` from now on."""
    device = self.device if dl_device is None else _dl_device(*dl_device)
    if stream is not None:
        if device == _CPU:
            raise ValueError("stream must be None for the CPU")
        if not isinstance(stream, int):
            raise TypeError(f"stream must be an integer or None, not {stream!r}")
        if stream == 0 or stream < _NO_STREAM:
            raise ValueError(f"{stream} names no stream; the legacy default stream is 1")
    is_versioned = max_version is not None and max_version[0] >= _DL_VERSION[0]
    if type(self) is not ndarray:
        self = _core.array(self)
    # A capsule from before version 1 cannot say that it is read-only.
    needs_copy = device != self.device or not (self._writeable or is_versioned)
    if needs_copy and copy is False:
        raise BufferError("this export needs a copy: it is read-only, or for another device")
    is_copy = needs_copy or bool(copy)
    exported = _core.array(self, None, device) if is_copy else self
    capsule = _core.to_capsule(exported, is_versioned, is_copy)
    if stream not in (None, _NO_STREAM, _LEGACY_STREAM):
        device.sync()
    return capsule


def _capsule_of(x: Any, kind: int, device: DeviceLike, copy: bool | None) -> object:
    """Asks another library for its array, which is on a device of DLPack's type `kind`."""
    stream = {"stream": _LEGACY_STREAM} if kind in (_DL_CUDA, _DL_MANAGED) else {}
    # Unless it is told not to, a producer may copy.
    wishes: dict[str, Any] = {"copy": False} if copy is False else {}
    if kind not in (_DL_CPU, _DL_CUDA, _DL_LOCKED, _DL_MANAGED):
        if device is None:
            raise BufferError(f"arrayfuse cannot use DLPack's device type {kind}; name a `device`")
        if copy is False:
            raise ValueError(f"Unable to avoid copy from DLPack's device type {kind} to {device}")
        wishes["dl_device"] = (_DL_CPU, 0)
    try:
        return x.__dlpack__(max_version=_DL_VERSION, **stream, **wishes)
    except TypeError:
        return x.__dlpack__(**stream)


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> ndarray:
    """An array that shares the memory of `x`, unless `copy` is true or `device` is another one."""
    if isinstance(x, Array):
        shared = x[...]
    else:
        kind = x.__dlpack_device__()[0]
        capsule = _capsule_of(x, kind, device, copy)
        try:
            shared = _core.from_capsule(capsule)
        except BufferError:
            if kind not in (_DL_CPU, _DL_LOCKED) or copy is False:
                raise
            # NumPy can read elements that are not aligned.
            return _core.array(numpy.from_dlpack(x), None, device or _CPU)
    is_moved = device is not None and Device(device) != shared.device
    if is_moved and copy is False:
        raise ValueError(f"Unable to avoid copy from {shared.device} to {device}")
    return _core.array(shared, None, device) if copy or is_moved else shared


# CUDA's interface never says when a consumer has finished. Consumers keep the array that they were
# given, so its loan lasts as long as it does. The keys are the arrays' ids.
_cuda_exports: dict[int, _core.Export] = {}


def _cuda_array_interface(self: ndarray) -> dict[str, Any]:
    """Version 3 of CUDA's array interface. The values are ready for use on any stream."""
    if self.device == _CPU:
        raise AttributeError("an array on the CPU has no attribute '__cuda_array_interface__'")
    if id(self) not in _cuda_exports:
        _cuda_exports[id(self)] = _core.lend(self)
        weakref.finalize(self, _cuda_exports.pop, id(self), None).atexit = False
    self.device.sync()
    return _interface(self, _cuda_exports[id(self)]) | {"stream": None}


Array.__cuda_array_interface__ = property(_cuda_array_interface)  # type: ignore[method-assign, assignment]


def _call_driver(name: str, *arguments: Any) -> None:
    if status := getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments):
        raise RuntimeError(f"{name} failed with CUDA error {status}")


def _gpu_of(owner: Any, address: int) -> Device:
    """CUDA's array interface does not name the device."""
    if _core.cuda_count() <= 1 or not address:
        return Device("cuda")
    if hasattr(owner, "__dlpack_device__"):
        return Device(f"cuda:{owner.__dlpack_device__()[1]}")
    ordinal = ctypes.c_int()
    pointer = ctypes.c_uint64(address)
    _call_driver("cuPointerGetAttribute", ctypes.byref(ordinal), _POINTER_ORDINAL, pointer)
    return Device(f"cuda:{ordinal.value}")


def _wait_for(stream: int, device: Device) -> None:
    """Waits for another library's stream, and leaves the thread's context as it was."""
    previous = ctypes.c_void_p()
    _call_driver("cuCtxGetCurrent", ctypes.byref(previous))
    _core.enter_context(device)
    try:
        _call_driver("cuStreamSynchronize", ctypes.c_void_p(stream))
    finally:
        _call_driver("cuCtxSetCurrent", previous)


def _borrowed(owner: Any, interface: dict[str, Any], device: Device) -> ndarray:
    address, is_read_only = interface["data"]
    dtype, shape = numpy.dtype(interface["typestr"]), interface["shape"]
    if not dtype.isnative:
        raise BufferError(f"the bytes of {dtype} are not in this machine's order")
    strides = interface.get("strides")
    return _core.borrow(owner, address or 0, device, dtype, shape, strides, bool(is_read_only))


def from_cuda_interface(owner: Any, interface: dict[str, Any]) -> ndarray:
    """An array over the memory that `owner` describes in its `__cuda_array_interface__`."""
    if interface.get("mask") is not None:
        unsupported("a mask in __cuda_array_interface__")
    stream = interface.get("stream")
    if stream == 0:
        raise ValueError("0 names no stream; the legacy default stream is 1")
    device = _gpu_of(owner, interface["data"][0])
    if stream not in (None, _LEGACY_STREAM):
        _wait_for(stream, device)
    return _borrowed(owner, interface, device)


def from_host_memory(a: Any) -> ndarray:
    """An array on the CPU over the memory of a NumPy array, or of anything that NumPy can share."""
    host = numpy.asarray(a, copy=False)
    try:
        return _borrowed(host, host.__array_interface__, _CPU)
    except BufferError as error:
        raise ValueError(f"Unable to avoid copy: {error}") from None
