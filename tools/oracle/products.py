"""`matmul`, `dot` and `einsum`."""

import re
from functools import partial

import numpy as np

from . import departures
from .draw import LONG, MEDIUM, SHORT, Draw, Fill, moderate, spoiled, spread, ties
from .dtypes import DType, Values, is_exact, magnitudes, roundoff, ulp, widened
from .model import Arguments, Expected, Function, Operand, Shape, exactly
from .operation import PAIRS, shared, twins

# In the inputs, "..." stands for up to two axes.
FORMULAS = re.findall(
    r"\S+",
    """
    ij,jk->ik ij,jk ij,kj->ki ji,jk bij,bjk->bik bij,jk->bki ...ij,...jk->...ik i...,i...->... i,i
    i,j->ij ij,ij->i ij,ij-> ij,j ii ii->i iij->j iji->ij ij->ji ij-> ijk->kj ba aB ...i->...
    ij,jk,kl->il i,ij,j ab,bc,ca ijk,kjl->li ij,kl->ikjl ,ij->ij ij,jk->i ij,jk->ijk abcd,cdb->a
    """,
)
MALFORMED = ("ij,jk->iz", "ij,jk->ii", "i1,jk", "ij->ij->ij")
# A matrix product's three lengths, in any order.
SIZES: list[list[Shape]] = [
    [SHORT] * 3,
    [SHORT, MEDIUM, MEDIUM],
    [MEDIUM] * 3,
    [SHORT, SHORT, LONG],
]


def fills_for(*dtypes: DType) -> tuple[Fill, ...]:
    if all(is_exact(dtype) for dtype in dtypes):
        return moderate, ties, spread
    # Whether a complex product with an infinity is infinite or NaN depends on the order of work.
    is_real = all(dtype.kind == "f" for dtype in dtypes)
    return (moderate, moderate, ties, spoiled) if is_real else (moderate, ties)


def matrices(draw: Draw, a: DType, b: DType) -> Arguments:
    sizes = draw.pick(SIZES)
    m, k, n = (0 if draw.chance(0.03) else draw.pick(options) for options in draw.shuffled(sizes))
    batches = tuple(draw.pick((0, *SHORT * 2)) for _ in range(draw.pick((0, 0, 1, 2))))
    batches = batches if m * k * n < 30_000 else ()
    left: Shape = (k,) if draw.chance(0.15) else (*draw.partner(batches), m, k)
    right: Shape = (k,) if draw.chance(0.15) else (*draw.partner(batches), k, n)
    if draw.mistake(ValueError, 0.05):
        right = draw.pick([(), (k + 1, n)])
    return draw.array(a, left, fills_for(a, b)), draw.array(b, right, fills_for(a, b))


def vectors(draw: Draw, a: DType, b: DType) -> Arguments:
    shape = draw.shape(1, 1)
    other = draw.pick([(shape[0] + 1,), (*shape, 1)]) if draw.mistake(ValueError, 0.08) else shape
    return draw.array(a, shape, fills_for(a, b)), draw.array(b, other, fills_for(a, b))


def formula_and_operands(draw: Draw, a: DType, b: DType) -> Arguments:
    formula = draw.pick(MALFORMED if draw.mistake(ValueError, 0.06) else FORMULAS)
    letters = sorted(set(formula) - set(",.->"))
    lengths = {letter: draw.pick((0, 9, 17, *SHORT * 2)) for letter in letters}
    batches = tuple(draw.pick(SHORT) for _ in range(draw.between(0, 2)))

    def operand(term: str, dtype: DType) -> Operand:
        before, dots, after = term.partition("...")
        shape = (
            *(lengths[letter] for letter in before),
            *(draw.partner(batches) if dots else ()),
            *(1 if draw.chance(0.1) else lengths[letter] for letter in after),
        )
        return draw.array(dtype, shape, (moderate, ties))

    terms = formula.partition("->")[0].split(",")
    return formula, *(operand(term, b if position else a) for position, term in enumerate(terms))


def contraction(function: Function, *operands: Values) -> Expected:
    plain = exactly(function(*operands))
    # In complex long doubles, NumPy's `einsum` writes past the end of an empty result.
    if is_exact(dtype := plain.dtype) or not plain.values.size:
        return plain
    inputs = [operand.astype(dtype) for operand in operands]
    values = np.asarray(function(*map(widened, inputs)))
    # The classical bound, which holds in any order: one rounding a term, and a few more if complex.
    terms = function(*(np.ones(operand.shape) for operand in operands))
    size = function(*(magnitudes(factor).astype(float) for factor in inputs))
    roundings = (terms + len(operands)) * (3 if dtype.kind == "c" else 1)
    error = roundings * roundoff(departures.accumulator(dtype)) * size
    return Expected(dtype, values, error + ulp(dtype, values) / 2)


def einsum(function: Function, formula: str, *operands: Values) -> Expected:
    return contraction(partial(function, formula), *operands)


OPERATIONS = [
    shared("matmul", matrices, [*twins(16), *PAIRS], judge=contraction),
    shared("dot", vectors, [*twins(6), *PAIRS[::2]], judge=contraction),
    shared("einsum", formula_and_operands, [*twins(24), *PAIRS[::2]], judge=einsum),
]
