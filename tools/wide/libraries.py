"""Turns a call into something to time, for the package and for each peer."""

import ast
import operator
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from math import isqrt
from typing import Any

import numpy

import arrayfuse
from arrayfuse import _core

from .calls import Call
from .operands import OPERANDS, Values, stored, values_of, viewed

Run = Callable[[], Values]

# It has no types that can be checked.
scipy = import_module("scipy")

FOLDER = tempfile.TemporaryDirectory()


@dataclass(frozen=True)
class Case:
    name: str
    call: Call
    n: int
    dtype: numpy.dtype[Any]
    layout: str
    seed: int

    def values(self, text: str) -> dict[str, Values]:
        return {name: values_of(name, self.n, self.dtype, self.seed) for name in operands_of(text)}

    def stored(self, text: str) -> dict[str, Values]:
        """New arrays for the operands of `text`."""
        return {name: stored(array, self.layout) for name, array in self.values(text).items()}


def operands_of(text: str) -> list[str]:
    tree = ast.parse(text)
    return sorted(
        {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & OPERANDS.keys()
    )


def assigned(array: Values, key: Values, values: Values) -> Values:
    array[key] = values
    return array


def names(case: Case, np: Values) -> dict[str, Values]:
    """What a call may use in any library."""
    kept: list[Values] = []

    def once(make: Run) -> Values:
        """An input that is made before the timing, in the first run."""
        kept[:] = kept or [make()]
        return kept[0]

    return {
        "np": np,
        "n": case.n,
        "dtype": case.dtype,
        "operator": operator,
        "isqrt": isqrt,
        "assigned": assigned,
        "once": once,
    }


def file_names() -> dict[str, Values]:
    written: set[str] = set()

    def saved(name: str, array: Values) -> str:
        """The path of a file that has the array. It is written in the first run."""
        path = f"{FOLDER.name}/{name}"
        if name not in written:
            written.add(name)
            if name.endswith(".mtx"):
                parts = map(numpy.asarray, (array.data, array.indices, array.indptr))
                scipy.io.mmwrite(path, scipy.sparse.csr_array(tuple(parts), array.shape))
            else:
                (numpy.save if name.endswith(".npy") else numpy.savez)(path, numpy.asarray(array))
        return path

    return {"path": f"{FOLDER.name}/written", "saved": saved}


def flat(result: Values) -> list[Values]:
    if isinstance(result, tuple | list):
        return [leaf for item in result for leaf in flat(item)]
    return [] if result is None else [result]


def package(case: Case) -> Run:
    """Each result is evaluated by itself, so that none gains by sharing a pass with another."""
    text, np = case.call.text, arrayfuse
    operands = {name: viewed(np.asarray(it), case.layout) for name, it in case.stored(text).items()}
    scope = names(case, np) | file_names() | operands
    once = scope["once"]
    scope |= {
        "core": _core,
        "special": np.special,
        "fft": np.fft,
        "sparse": np.sparse,
        "read_market": np.sparse.load,
        "write_market": np.sparse.save,
        "generator": np.random.default_rng(0),
        "once": lambda make: once(lambda: evaluated(make())),
        "evaluate": np.eval,
    }
    tree = ast.parse(text, mode="eval").body
    items = tree.elts if isinstance(tree, ast.Tuple) else [tree]
    steps = {f"result{number}": ast.unparse(item) for number, item in enumerate(items)}
    body = "".join(f"{name} = {item}; evaluate({name}); " for name, item in steps.items())
    exec(f"def run(): {body}return {', '.join(steps)}", scope)
    run: Run = scope["run"]
    return run


def evaluated(result: Values) -> Values:
    arrayfuse.eval(result)
    return result


def numpy_with(fft: Values, workers: int | None = None) -> Callable[[Case], Run]:
    def prepare(case: Case) -> Run:
        text = case.call.theirs or case.call.text
        operands = {name: viewed(it, case.layout) for name, it in case.stored(text).items()}
        modules = {
            name: getattr(scipy, name)
            for name in ("special", "sparse", "ndimage", "signal", "linalg")
        }
        others = {
            "fft": fft,
            "read_market": lambda path: scipy.io.mmread(path).tocsr(),
            "write_market": scipy.io.mmwrite,
            "generator": numpy.random.default_rng(0),
        }
        run: Run = eval(
            f"lambda: {text}", names(case, numpy) | file_names() | operands | modules | others
        )
        if workers is None:
            return run

        def on_every_core() -> Values:
            with scipy.fft.set_workers(workers):
                return run()

        return on_every_core

    return prepare


@cache
def jax_module() -> Values:
    jax = import_module("jax")
    import_module("jax.scipy")
    jax.config.update("jax_enable_x64", True)
    return jax


def jax(case: Case) -> Run:
    """The call is jitted, with the views inside it. It raises if JAX cannot run it so."""
    module, text = jax_module(), case.call.theirs or case.call.text
    scope = names(case, module.numpy) | {
        "special": module.scipy.special,
        "linalg": module.scipy.linalg,
        "fft": module.numpy.fft,
        "assigned": lambda array, key, values: array.at[key].set(values),
    }
    operands = module.device_put(case.stored(text))

    def call(operands: dict[str, Values]) -> Values:
        return eval(text, scope | {name: viewed(it, case.layout) for name, it in operands.items()})

    jitted = module.jit(call)
    return lambda: module.block_until_ready(jitted(operands))


def peers(case: Case, has_jax: bool) -> dict[str, Callable[[Case], Run]]:
    text = case.call.theirs or case.call.text
    found = {"NumPy": numpy_with(numpy.fft)}
    if "fft." in text:
        found["SciPy"] = numpy_with(scipy.fft, -1)
    # Jitted, an input that is made once would be made in every run, and a file in none.
    if has_jax and not any(word in text for word in ("once(", "path", "saved(")):
        found["JAX"] = jax
    return found
