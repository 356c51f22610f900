"""Calls to an installed libaf, with NumPy arrays for its inputs and results.

A row-major array of shape `(m, n)` has the dims `[n, m]`, so nothing is transposed.
"""

import ctypes
from ctypes import byref, c_char_p, c_float, c_int, c_int64, c_void_p
from pathlib import Path

import numpy as np
from peers.inputs import Array

Handle = c_void_p
# An `int` stands for an enum, an `unsigned` or a `bool`.
Argument = Handle | c_int64 | c_float | int

# By their `af_dtype`.
DTYPES: dict[int, type] = {0: np.float32, 4: np.bool_, 5: np.int32, 7: np.uint8}
CODES = {dtype: code for code, dtype in DTYPES.items()}


class Library:
    def __init__(self, path: Path) -> None:
        self.functions = ctypes.CDLL(str(path))

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.functions, f"af_{name}")(*arguments):
            message = c_char_p()
            self.functions.af_get_last_error(byref(message), None)
            raise RuntimeError((message.value or b"").decode())

    def device(self) -> str:
        name, *others = (ctypes.create_string_buffer(64) for _ in range(4))
        self.call("device_info", name, *others)
        return name.value.decode()

    def create(self, values: Array) -> Handle:
        handle, dims = Handle(), (c_int64 * values.ndim)(*values.shape[::-1])
        code = CODES[values.dtype.type]
        self.call("create_array", byref(handle), values.tobytes(), values.ndim, dims, code)
        return handle

    def compute(self, name: str, arguments: list[Argument], count: int) -> list[Handle]:
        """The function's `count` results, which are all in memory when this returns."""
        results = [Handle() for _ in range(count)]
        self.call(name, *map(byref, results), *arguments)
        self.call("eval_multiple", count, (Handle * count)(*results))
        self.call("sync", -1)
        return results

    def read(self, image: Handle) -> Array:
        dims, code = [c_int64() for _ in range(4)], c_int()
        self.call("get_dims", *map(byref, dims), image)
        self.call("get_type", byref(code), image)
        values: Array = np.empty([dim.value for dim in dims[::-1]], DTYPES[code.value])
        self.call("get_data_ptr", c_void_p(values.ctypes.data), image)
        return values.squeeze((0, 1))

    def release(self, handles: list[Handle]) -> None:
        for handle in handles:
            self.call("release_array", handle)
