"""The convolutions of benches/workloads/convolutions.rs, by each of SciPy's methods."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np

from .dialect import Tensor
from .inputs import Array, count, indices, uniform

DTYPES = {"f32": np.float32, "f64": np.float64, "c64": np.complex128}
# Direct methods are not tried past this many products, where they take seconds.
MAX_PRODUCTS = 2e9


@dataclass(frozen=True)
class Convolution:
    signal: tuple[int, ...]
    kernel: tuple[int, ...]
    dtype: str

    @property
    def name(self) -> str:
        signal, kernel = ("x".join(map(str, shape)) for shape in (self.signal, self.kernel))
        return f"{signal}*{kernel}/{self.dtype}"

    def __call__(self, scale: float) -> list[Array]:
        """The inputs."""
        shapes = (count(self.signal[0], scale), *self.signal[1:]), self.kernel
        if self.dtype == "i64":
            return [indices(shape[0], 1000) for shape in shapes]
        return [uniform(at + 1, shape, DTYPES[self.dtype]) for at, shape in enumerate(shapes)]

    def spellings(self) -> list[Callable[..., Tensor]]:
        signal, ndimage = import_module("scipy.signal"), import_module("scipy.ndimage")
        found: list[Callable[..., Tensor]] = [partial(signal.convolve, mode="same", method="fft")]
        # It gives floats for integers.
        if self.dtype != "i64":
            found.append(partial(signal.oaconvolve, mode="same"))
        if math.prod(self.signal + self.kernel) <= MAX_PRODUCTS:
            if len(self.kernel) == 1:
                found.append(partial(np.convolve, mode="same"))
                found.append(partial(ndimage.convolve1d, mode="constant"))
            else:
                found.append(partial(ndimage.convolve, mode="constant"))
        return found


CONVOLUTIONS = {
    case.name: case
    for case in (
        Convolution((1048576,), (3,), "f32"),
        Convolution((1048576,), (15,), "f32"),
        Convolution((1048576,), (27,), "f32"),
        Convolution((1048576,), (45,), "f32"),
        Convolution((1048576,), (101,), "f32"),
        Convolution((1048576,), (1001,), "f32"),
        Convolution((1048576,), (30001,), "f32"),
        Convolution((1048576,), (1048576,), "f32"),
        Convolution((1048576,), (5,), "f64"),
        Convolution((1048576,), (33,), "f64"),
        Convolution((1048576,), (255,), "f64"),
        Convolution((1048576,), (10001,), "f64"),
        Convolution((5000,), (7,), "f64"),
        Convolution((5000,), (65,), "f64"),
        Convolution((5000,), (501,), "f64"),
        Convolution((1048576,), (101,), "i64"),
        Convolution((262144,), (301,), "c64"),
        Convolution((1080, 1920), (3, 3), "f32"),
        Convolution((1080, 1920), (5, 5), "f32"),
        Convolution((1080, 1920), (7, 7), "f32"),
        Convolution((1080, 1920), (15, 15), "f32"),
        Convolution((1080, 1920), (63, 63), "f32"),
        Convolution((1000, 1000), (301, 301), "f64"),
        Convolution((128, 128, 128), (3, 3, 3), "f32"),
        Convolution((128, 128, 128), (5, 5, 5), "f32"),
        Convolution((128, 128, 128), (15, 15, 15), "f32"),
    )
}


def convolutions() -> dict[str, list[Callable[..., Tensor]]]:
    return {name: case.spellings() for name, case in CONVOLUTIONS.items()}
