"""The calls through libaf, which `calls.c` has."""

import ctypes
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path

import numpy as np

from .clock import Measured, fastest_of_batches, sample
from .libraries import Case
from .operands import Values

# By their `af_dtype`.
DTYPES = [np.dtype(code) for code in "fFdD?iIBlLh"]
CODES = {dtype: code for code, dtype in enumerate(DTYPES)}
OPERANDS = "x y p q o u v w mask row taps i rows a b spd".split()  # noqa: SIM905
# As in ArrayFire, these refuse complex numbers, or order them otherwise than NumPy does.
REAL_ONLY = {"exp2", "expm1", "log1p", "log2", "log10", "round", "minimum", "maximum"}
REAL_ONLY |= {"less", "less_equal", "greater", "greater_equal"}


def has(case: Case) -> bool:
    if case.dtype.kind == "c":
        return case.name not in REAL_ONLY
    return (case.name, case.dtype.str[1:]) not in (("median", "i8"), ("dot", "i4"), ("dot", "i8"))


class Inputs(ctypes.Structure):
    _fields_ = [*((name, c_void_p) for name in OPERANDS), ("n", c_int64), ("dtype", c_int)]


class Sequence(ctypes.Structure):
    _fields_ = [("begin", c_double), ("end", c_double), ("step", c_double)]


class C:
    def __init__(self, path: Path) -> None:
        """`path` is `calls.c` as a shared library, which is linked to libaf."""
        self.library = ctypes.CDLL(str(path))

    def __call__(self, case: Case) -> Measured | None:
        name = f"call_{case.name.replace('.', '_')}"
        if not hasattr(self.library, name) or not has(case):
            return None
        stored = case.stored(case.call.text)
        handles = {name: self.viewed(array, case.layout) for name, array in stored.items()}
        inputs = Inputs(n=case.n, dtype=CODES[case.dtype], **handles)
        try:
            self.run(name, byref(inputs), 1)
            results = (c_void_p * c_int.in_dll(self.library, "result_count").value).in_dll(
                self.library, "results"
            )
            found = sample([self.read(c_void_p(handle)) for handle in results])
            return Measured(fastest_of_batches(lambda n: self.run(name, byref(inputs), n)), found)
        finally:
            self.library.release_results()
            for handle in handles.values():
                self.run("af_release_array", handle)

    def run(self, name: str, *arguments: object) -> None:
        if getattr(self.library, name)(*arguments):
            message = c_char_p()
            self.library.af_get_last_error(byref(message), None)
            raise RuntimeError((message.value or b"").decode())

    def viewed(self, array: Values, layout: str) -> c_void_p:
        whole, view, dims = c_void_p(), c_void_p(), (c_int64 * array.ndim)(*array.shape[::-1])
        data = c_void_p(array.ctypes.data)
        self.run("af_create_array", byref(whole), data, array.ndim, dims, CODES[array.dtype])
        if layout == "transposed" and array.ndim > 1:
            self.run("af_transpose", byref(view), whole, False)
        else:
            steps = {"contiguous": (0, -1, 1), "transposed": (-1, 0, -1), "sliced": (0, -1, 2)}
            sequences = (Sequence * 2)(Sequence(*steps[layout]), Sequence(*steps["contiguous"]))
            self.run("af_index", byref(view), whole, array.ndim, sequences)
        self.run("af_release_array", whole)
        return view

    def read(self, handle: c_void_p) -> Values:
        count, code = c_int64(), c_int()
        self.run("af_get_elements", byref(count), handle)
        self.run("af_get_type", byref(code), handle)
        values = np.empty(count.value, DTYPES[code.value])
        self.run("af_get_data_ptr", c_void_p(values.ctypes.data), handle)
        return values
