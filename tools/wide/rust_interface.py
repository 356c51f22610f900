"""The calls through the Rust crate, which `benches/functions.rs` has."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .clock import Measured, sample
from .libraries import Case

# The library's names for NumPy's elementwise functions, where they differ.
RENAMED = dict(
    pair.split(":")
    for pair in """negative:neg invert:not absolute:abs reciprocal:recip log:ln log1p:ln_1p
    arcsin:asin arccos:acos arctan:atan arcsinh:asinh arccosh:acosh arctanh:atanh conjugate:conj
    angle:arg signbit:sign_bit isnan:is_nan isinf:is_infinite isfinite:is_finite subtract:sub
    multiply:mul divide:div fmod:rem remainder:rem_floor floor_divide:floor_div power:pow
    arctan2:atan2 nextafter:next_after left_shift:shl right_shift:shr bitwise_and:bitand
    bitwise_or:bitor bitwise_xor:bitxor rint:round""".split()  # noqa: SIM905
)


class Rust:
    def __init__(self, benchmark: Path) -> None:
        self.names = subprocess.check_output([benchmark, "--list"], text=True).split()
        self.server = subprocess.Popen(
            [benchmark, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, case: Case) -> Measured | None:
        name, dtype = RENAMED.get(case.name, case.name), case.dtype
        # The reciprocal of an integer is NumPy's alone.
        if name not in self.names or (name, dtype.kind) == ("recip", "i"):
            return None
        bits = 8 * dtype.itemsize // (1 + (dtype.kind == "c"))
        spelled = "Bool" if dtype.kind == "b" else f"{dtype.kind.upper()}{bits}"
        assert self.server.stdin and self.server.stdout
        with tempfile.TemporaryDirectory() as folder:
            for operand, array in case.stored(case.call.text).items():
                np.save(Path(folder, operand), array)
            print(name, case.layout, case.n, spelled, folder, file=self.server.stdin, flush=True)
            # Anything but a number is an error, which this shows.
            seconds = float(self.server.stdout.readline())
            results = [np.load(path, "r") for path in sorted(Path(folder).glob("result-*"))]
            return Measured(seconds, sample(results))
