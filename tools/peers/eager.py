"""NumPy, CuPy and our own Python package, which need no compiler and share their spellings."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

import numpy as np

from .awkward import awkward
from .dialect import Dialect, Tensor
from .everyday import everyday
from .formulas import PRODUCTS, Formulas, stepped
from .functions import functions
from .library import Library, Spelling, Spellings, merged
from .searches import searches
from .solvers import solvers
from .sparse import SPARSE_SPELLINGS, assemblies
from .transforms import transforms


@dataclass(frozen=True)
class InPlace:
    """Spellings that make as few temporaries as they can."""

    xp: ModuleType

    def chain(self, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        result = a * b
        result += c * 0.5
        result -= a
        return result

    def reduce(self, a: Tensor, b: Tensor) -> Tensor:
        difference = a - b
        return self.xp.square(difference, out=difference).sum()

    def math(self, x: Tensor, y: Tensor) -> Tensor:
        result, spare = self.xp.sin(x), self.xp.square(y)
        result *= self.xp.exp(self.xp.negative(spare, out=spare), out=spare)
        result += self.xp.log(self.xp.add(x, 1, out=spare), out=spare)
        return result

    def gradient(self, height: Tensor) -> tuple[Tensor, Tensor]:
        dy, dx = self.xp.empty_like(height), self.xp.empty_like(height)
        for result, source in (dy, height), (dx.T, height.T):
            self.xp.subtract(source[2:], source[:-2], out=result[1:-1])
            result[1:-1] *= 0.5
            fill_ends(result, source)
        return dy, dx

    def slope(self, height: Tensor) -> Tensor:
        dy, dx = self.gradient(height)
        dx *= dx
        dy *= dy
        dx += dy
        return self.xp.arctan(self.xp.sqrt(dx, out=dx), out=dx)

    def heat_step(self, u: Tensor) -> Tensor:
        change = u * -4.0
        for total, source in (change, u), (change.T, u.T):
            total[1:] += source[:-1]
            total[:-1] += source[1:]
            total[0] += source[-1]
            total[-1] += source[0]
        change *= 0.2
        change += u
        return change


def fill_ends(gradient: Tensor, source: Tensor) -> None:
    """The one-sided differences of the first and last rows."""
    gradient[0] = source[1] - source[0]
    gradient[-1] = source[-1] - source[-2]


def spellings(xp: ModuleType, fuse: Callable[[Spelling], Spelling]) -> Spellings:
    plain, in_place = Formulas(xp), InPlace(xp)
    steepness, relax = fuse(plain.steepness), fuse(plain.relax)
    gather: list[Spelling] = [lambda table, chosen: table.take(chosen, axis=0)]
    others: Spellings = {
        "chain": [in_place.chain],
        "reduce": [in_place.reduce],
        "math": [in_place.math],
        "gradient": [plain.gradient, in_place.gradient],
        "slope": [lambda height: steepness(*in_place.gradient(height)), in_place.slope],
        "gather_rows": gather,
        "gather_items": gather,
        **searches(xp),
        "heat": [stepped(lambda u: relax(u, *plain.neighbours(u))), stepped(in_place.heat_step)],
    }
    return merged(
        plain.elementwise(fuse),
        others,
        PRODUCTS,
        everyday(xp),
        awkward(xp),
        transforms(xp.fft),
        solvers(xp.linalg),
        functions(xp),
    )


def open_numpy(_gpu: int | None) -> Library:
    # Some inputs hold zeros and NaNs on purpose.
    np.seterr(divide="ignore", invalid="ignore")
    return Library(np.__version__, spellings(np, lambda formula: formula), Dialect(np, np.asarray))


def open_package(_gpu: int | None) -> Library:
    package = import_module("arrayfuse")

    device = package.default_device()
    about = next(line for line in package.info().splitlines() if line.startswith(f"{device}: "))

    def wait(results: Tensor) -> None:
        package.eval(*results if isinstance(results, tuple) else [results])
        device.sync()

    return Library(
        f"package {package.__version__}",
        spellings(package, lambda formula: formula),
        Dialect(package, package.asarray),
        device={"about": about.removeprefix(f"{device}: "), "gpu": device.ordinal},
        upload=package.asarray,
        wait=wait,
    )


def open_cupy(gpu: int | None) -> Library:
    cupy = import_module("cupy")
    device = cupy.cuda.Device(gpu or 0)
    device.use()
    return Library(
        cupy.__version__,
        merged(spellings(cupy, cupy.fuse), SPARSE_SPELLINGS),
        Dialect(cupy, cupy.asarray),
        upload=cupy.asarray,
        download=cupy.asnumpy,
        wait=lambda _: device.synchronize(),
        release=cupy.get_default_memory_pool().free_all_blocks,
        preparations=assemblies("cupyx.scipy.sparse"),
    )
