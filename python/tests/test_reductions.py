"""Reductions and running totals, with NaN and without."""

import pytest
from samples import gives_the_same, is_refused_alike
from support import counted

EXPRESSIONS = [
    "wide.sum(1)",
    "np.sum(octets)",
    "np.sum(mask, 0)",
    "octets.sum(dtype='uint8')",
    "np.sum(stack, (0, 2), keepdims=True)",
    "np.sum(wide, 0, initial=2, where=mask)",
    "np.sum(wide, 1, out=np.zeros(3, 'float32'))",
    "np.sum(empty, 0)",
    "np.sum(wide, ())",
    "np.sum(2.5, 0)",
    "octets.prod(0)",
    "np.prod(wide, 1, initial=2, where=mask)",
    "wide.min(0)",
    "gappy.max(1)",
    "np.amin(empty, 0, initial=3)",
    "np.amax(wide, 1, initial=0, where=mask)",
    "np.ptp(octets, 0)",
    "mask.all(0)",
    "np.all(wide > 0, 1, where=mask)",
    "counts.any()",
    "np.any(empty, 0)",
    "np.count_nonzero(mask, 1)",
    "wide.argmin()",
    "np.argmax(gappy, 1, keepdims=True)",
    "octets.mean()",
    "np.mean(single, 0, 'float64')",
    "np.mean(wide, 1, where=mask)",
    "np.mean(single.astype('float16'), dtype='float16')",
    "waves.var(0)",
    "np.var(wide, 1, ddof=1.5)",
    "np.var(wide, 1, correction=1, where=mask)",
    "single.std(ddof=1)",
    "np.std(wide, 0, mean=wide[:1])",
    "octets.cumsum()",
    "np.cumsum(wide, 1, out=np.zeros((3, 4)))",
    "wide.cumprod(0)",
    "np.cumulative_sum(mask, axis=1, include_initial=True)",
    "np.cumulative_prod(vector, include_initial=True)",
    "np.nansum(gappy, 1)",
    "np.nanprod(gappy)",
    "np.nancumsum(gappy, 0)",
    "np.nancumprod(gappy)",
    "np.nanmin(gappy, 1)",
    "np.nanmax(gappy, 1, initial=5)",
    "np.nanargmin(gappy, 0)",
    "np.nanargmax(gappy)",
    "np.nanmean(gappy, 1)",
    "np.nanvar(gappy, 0, ddof=1)",
    "np.nanstd(gappy, 1)",
    "np.nanstd(counts)",
    "np.allclose(wide, wide + 1e-9)",
    "np.allclose(wide, wide + 1e-3)",
    "np.array_equal(gappy, gappy)",
    "np.array_equal(gappy, gappy, equal_nan=True)",
    "np.array_equal(wide, vector)",
    "np.array_equal(['a'], ['a'])",
    "np.array_equiv([1, 2], [[1, 2], [1, 2]])",
    "np.array_equiv(wide, signal)",
]

MISTAKES = [
    "np.sum(wide, 2)",
    "np.sum(wide, (0, 0))",
    "np.max(empty)",
    "np.argmin(empty)",
    "np.min(wide, where=mask)",
    "np.sum(wide, where=wide)",
    "np.var(wide, ddof=1, correction=1)",
    "np.cumulative_sum(wide)",
    "np.nanargmax(gappy, 1)",
    "np.nanmean(gappy, dtype=int)",
    "np.sum(wide, 0, out=np.zeros(3))",
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("expression", EXPRESSIONS[:: counted(9, 1)])
def test_results_are_numpys(expression):
    gives_the_same(expression)


@pytest.mark.parametrize("expression", MISTAKES[: counted(2, None)])
def test_errors_are_numpys(expression):
    is_refused_alike(expression)
