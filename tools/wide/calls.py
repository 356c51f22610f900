"""A typical call of each operation in the conformance run's catalogue."""

from dataclasses import dataclass

import numpy
from oracle import elementwise
from oracle.catalogue import OPERATIONS

# Letters for the kinds of dtype, as in NumPy.
FLOAT, REAL, INEXACT, NUMBER = "f", "fi", "fc", "fic"


@dataclass(frozen=True)
class Call:
    """An expression in the `operands`, in `n` and `dtype`, and in the names of `libraries`."""

    text: str
    kinds: str = REAL
    # What the peers run, if that is spelled otherwise.
    theirs: str | None = None
    # False where right results may differ, as eigenvectors do in their signs.
    is_compared: bool = True


def free(text: str, kinds: str = REAL, theirs: str | None = None) -> Call:
    return Call(text, kinds, theirs, is_compared=False)


def each(names: str, template: str, kinds: str = REAL) -> dict[str, Call]:
    return {name: Call(template.format(name), kinds) for name in names.split()}


def of_ufunc(name: str, template: str) -> Call:
    """On the kinds of dtype for which NumPy has a loop of its own."""
    loops = {types[0] for types in getattr(getattr(numpy, name), "types", "dD")}
    kinds = "".join(kind for kind, code in zip("fic", "dlD", strict=True) if code in loops)
    return Call(template, kinds + "b" * name.startswith(("logical", "bitwise")))


POSITIVE = {"sqrt", "log", "log2", "log10", "log1p", "arcsin", "arccos", "arctanh", "reciprocal"}
BY_POSITIVE = {"floor_divide", "remainder", "fmod", "left_shift", "right_shift"}


def arguments(ufunc: str) -> str:
    return "p, q" if "power" in ufunc else "x, p" if ufunc in BY_POSITIVE else "x, y"


ELEMENTWISE = {
    **{
        name: of_ufunc(name, f"np.{name}({'p' if name in POSITIVE else 'x'})")
        for name in elementwise.UNARY
    },
    "arccosh": Call("np.arccosh(q)", INEXACT),
    **{name: of_ufunc(name, f"np.{name}({arguments(name)})") for name in elementwise.BINARY},
    **{
        f"__{name}__": of_ufunc(ufunc, f"operator.__{name}__({'p' if name == 'pow' else 'x'}, 3)")
        for name, ufunc in elementwise.OPERATORS.items()
    },
    **{
        f"__i{name}__": free(
            f"operator.__i{name}__({'o' if name == 'pow' else 'z'}, o)",
            of_ufunc(ufunc, "").kinds.replace("i", "" if name == "truediv" else "i"),
        )
        for name, ufunc in elementwise.OPERATORS.items()
    },
    "rsqrt": Call("core.unary('rsqrt', p)", FLOAT, "1 / np.sqrt(p)"),
    **each("erf erfc", "special.{}(x)", FLOAT),
    "gamma": Call("special.gamma(p)", FLOAT),
    "ln_gamma": Call("special.gammaln(p)", FLOAT),
    "sigmoid": Call("special.expit(x)", FLOAT),
    "softplus": Call("special.softplus(x)", FLOAT, "np.logaddexp(x, 0)"),
    "relu": Call("core.unary('relu', x)", REAL, "np.maximum(x, 0)"),
    "rem_euclid": Call("core.binary('rem_euclid', x, p)", REAL, "x % p"),
    "complex": Call("core.binary('complex', x, y)", FLOAT, "x + 1j * y"),
    "astype": Call("x.astype('int16')"),
    "where": Call("np.where(mask, x, y)", NUMBER),
    "clip": Call("np.clip(x, -1, 1)"),
    **each("array_equal allclose", "np.{}(x, x)", NUMBER),
}

STRUCTURE = {
    # The system gives NumPy's zeros no memory until they are used.
    "zeros": Call("operator.iadd(np.zeros(n, dtype), 1)"),
    "ones": Call("np.ones(n, dtype)"),
    **each("zeros_like ones_like ravel flip diff tril triu", "np.{}(x)"),
    "full": Call("np.full(n, 3, dtype)"),
    "arange": free("np.arange(n, dtype=dtype)"),
    "linspace": Call("np.linspace(-1, 5, n, dtype=dtype)", FLOAT),
    "eye": Call("operator.iadd(np.eye(isqrt(n), dtype=dtype), 1)"),
    **each("asarray matrix_transpose transpose squeeze copy linalg.diagonal", "np.{}(x)"),
    "reshape": Call("np.reshape(x, x.shape[::-1])"),
    "broadcast_to": Call("np.broadcast_to(x, (3, *x.shape))"),
    "expand_dims": Call("np.expand_dims(x, 1)"),
    "flags": free("x.flags.c_contiguous"),
    **each("concatenate stack", "(np.{0}([x, y], 0), np.{0}([x, y], -1))"),
    "tile": Call("np.tile(x, (1, 2))"),
    "repeat": Call("(np.repeat(x, 2, 0), np.repeat(x, 3, 1))"),
    "roll": Call("np.roll(x, (5, -3), (0, 1))"),
    "pad": Call("(np.pad(x, 2), np.pad(x, 3, 'reflect'))"),
    "gradient": Call("np.gradient(x)", FLOAT),
    "slice": Call("x[1:-1, ::3]"),
    "take": Call("(np.take(v, i), np.take(x, rows, 0))"),
    "take_along_axis": Call("np.take_along_axis(x, columns, 1)"),
    "scatter": free("assigned(u, i, v)"),
    "add.at": free("(np.add.at(u, labels, v), u)[1]"),
    "assign": Call("assigned(z, np.s_[1:, :-1], x[:-1, 1:])"),
    "update": free("assigned(z, mask, 0)"),
    "mask": Call("x[mask]"),
    "flatnonzero": Call("np.flatnonzero(mask)"),
}

# Over everything, down the columns, and along the rows.
OVER_AXES = "(np.{0}(x), np.{0}(x, 0), np.{0}(x, 1))"
ALONG_AXES = "(np.{0}(x, 0), np.{0}(x, 1))"

FOLDS = {
    **each("sum mean var std", OVER_AXES, NUMBER),
    **each("median min max argmin argmax count_nonzero", OVER_AXES),
    "prod": Call(OVER_AXES.format("prod").replace("(x", "(o"), NUMBER),
    "all": Call(OVER_AXES.format("all").replace("(x", "(o"), "fb"),
    "any": Call(OVER_AXES.format("any"), "fb"),
    "norm": Call("(np.linalg.norm(x), np.linalg.norm(x, axis=1))", INEXACT),
    **each("cumsum minimum.accumulate maximum.accumulate", ALONG_AXES),
    "cumprod": Call(ALONG_AXES.format("cumprod").replace("(x", "(o")),
    "sort": Call("(np.sort(v), np.sort(x, 0), np.sort(x, 1))"),
    "argsort": free("(np.argsort(v), np.argsort(x, 0), np.argsort(x, 1))"),
    "unique": Call("np.unique(v)"),
    "searchsorted": Call("np.searchsorted(table, v)"),
    "interp": Call("np.interp(v, knots, table)", FLOAT),
    "bincount": Call("(np.bincount(labels), np.bincount(labels, v))", FLOAT),
    "histogram": free("np.histogram(v, 100, (-3, 3))"),
    "top_k": Call("core.top_k(x, 5, 1)[0]", REAL, "np.sort(np.partition(x, -5)[:, -5:])[:, ::-1]"),
    "quantile": Call("(np.quantile(v, 0.9), np.quantile(x, 0.25, 1))"),
    "softmax": Call("(special.softmax(x, 0), special.softmax(x, 1))", FLOAT),
    "logsumexp": Call("(special.logsumexp(x), special.logsumexp(x, 1))", FLOAT),
}

SIGNALS = {
    "matmul": Call("(a @ b, x @ row, stack @ stack)", INEXACT),
    "dot": Call("np.dot(v, w)", NUMBER),
    "einsum": Call(
        "(np.einsum('ij,ij->i', x, y), np.einsum('nij,nik->njk', stack, stack))", INEXACT
    ),
    **each("convolve correlate", "np.{}(v, taps, 'same')", FLOAT),
    "rank_filter": Call(
        "core.rank_filter(x, 4, (3, 3), 'edge')",
        REAL,
        "ndimage.rank_filter(x, 4, 3, mode='nearest')",
    ),
    "label": Call("core.label(mask, False)", REAL, "ndimage.label(mask)[0]"),
    "lfilter": Call(
        "core.lfilter(x, taps[:3], np.array([1, -0.5, 0.2], dtype), 1)",
        FLOAT,
        "signal.lfilter(taps[:3], np.array([1, -0.5, 0.2], dtype), x, 1)",
    ),
    **each("fft.fftn fft.ifftn", "{}(x)", INEXACT),
    "fft.rfftn": Call("fft.rfftn(x)", FLOAT),
    "fft.irfftn": Call("fft.irfftn(x)", "c"),
    **each("fft.fftshift fft.ifftshift", "{}(x)"),
    **each("fft.fftfreq fft.rfftfreq", "{}(n, 0.1)"),
}

FILES = {
    "save": free("np.save(path + '.npy', x)", FLOAT),
    "savez": free("np.savez(path + '.npz', x=x)", FLOAT),
    "load": Call("np.load(saved('x.npy', x))", FLOAT),
    "load_npz": Call("np.load(saved('x.npz', x))['arr_0']", FLOAT),
}

BOTH_SIZES = "(np.{0}(spd), np.{0}(stack))"
SOLVERS = {
    "linalg.solve": Call("(np.linalg.solve(spd, b), np.linalg.solve(stack, stack))", INEXACT),
    **each(
        "linalg.inv linalg.pinv linalg.cholesky linalg.det linalg.slogdet linalg.eigvalsh"
        " linalg.svdvals linalg.trace linalg.matrix_rank",
        BOTH_SIZES,
        INEXACT,
    ),
    **{
        f"linalg.{name}": free(BOTH_SIZES.format(f"linalg.{name}"), INEXACT)
        for name in ("qr", "eigh", "svd")
    },
    **{f"linalg.{name}": free(f"np.linalg.{name}(a)", INEXACT) for name in ("eig", "eigvals")},
    "linalg.matrix_power": Call("np.linalg.matrix_power(spd, 5)", INEXACT),
    "linalg.outer": Call("np.linalg.outer(row, row)", NUMBER),
    "linalg.cross": Call("np.linalg.cross(points, points[::-1])"),
    "lstsq": Call("np.linalg.lstsq(points, v[: len(points)])[0]", INEXACT),
    "lu": free("np.linalg.lu(a)", INEXACT, "linalg.lu(a, p_indices=True)"),
    "solve_triangular": Call(
        "core.solve_triangular(spd, b, True)",
        INEXACT,
        "linalg.solve_triangular(spd, b, lower=True)",
    ),
    "solve_tridiagonal": Call(
        "core.solve_tridiagonal(v[1:], abs(w) + 20, v[:-1], u)",
        FLOAT,
        "linalg.solve_banded((1, 1), np.stack([np.roll(v, 1), abs(w) + 20, np.roll(v, -1)]), u)",
    ),
}
# The catalogue also checks the library's own form of these, which NumPy's names lead to.
SAME_AS = {name: f"linalg.{name}" for name in ("pinv", "matrix_power", "cross", "matrix_rank")}

TRIPLETS = "sparse.csr_array((v, (i // 8, i[::-1] // 8)), shape=(n // 8 + 1,) * 2)"
MATRIX = f"once(lambda: {TRIPLETS})"
SPARSE = {
    "sparse.from_triplets": Call(f"{TRIPLETS}.data", FLOAT),
    "sparse.from_dense": Call("sparse.csr_array(once(lambda: x * mask * mask[::-1])).data", FLOAT),
    "sparse.transpose": Call(f"once(lambda: {TRIPLETS}).T.tocsr().data", FLOAT),
    "sparse.matmul": Call(f"{MATRIX} @ w[: n // 8 + 1]", FLOAT),
    "sparse.save": free(f"write_market(path + '.mtx', {MATRIX})", FLOAT),
    "sparse.load": Call(f"read_market(saved('m.mtx', {MATRIX})).data", FLOAT),
}

CALLS = ELEMENTWISE | STRUCTURE | FOLDS | SIGNALS | FILES | SOLVERS | SPARSE

if untimed := OPERATIONS.keys() - CALLS.keys() - SAME_AS.keys():
    raise LookupError(f"tools/wide/calls.py has no call of {', '.join(sorted(untimed))}")
