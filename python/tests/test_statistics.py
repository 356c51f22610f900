"""Averages, quantiles, covariance and histograms."""

import pytest
from samples import gives_the_same, is_refused_alike
from support import counted

EXPRESSIONS = [
    "np.average(wide, 1, knots, returned=True)",
    "np.average(counts, returned=True)",
    "np.average(stack, (2, 0), wide[:, :2])",
    "np.median(octets, 0)",
    "np.median(gappy, 1, keepdims=True)",
    "np.nanmedian(gappy, 0)",
    "np.quantile(single, 0.3)",
    "np.quantile(counts, 1)",
    "np.quantile(stack, [[0.1], [0.8]], (0, 2), keepdims=True)",
    "np.percentile(wide, [25, 75], 1)",
    "np.nanquantile(gappy[:2], [0.2, 1], 1)",
    "np.nanpercentile(gappy, 40)",
    "np.quantile(gappy, 0.5, 1, method='lower')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='lower')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='higher')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='nearest')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='midpoint')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='inverted_cdf')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='averaged_inverted_cdf')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='closest_observation')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='interpolated_inverted_cdf')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='hazen')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='weibull')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='median_unbiased')",
    "np.quantile(signal[:8], np.arange(17) / 16, method='normal_unbiased')",
    "np.cov(wide)",
    "np.cov(vector)",
    "np.cov(cloud, rowvar=False, bias=True)",
    "np.cov(waves, vector)",
    "np.cov(wide, fweights=[1, 2, 3, 1], aweights=knots)",
    "np.corrcoef(vector, knots)",
    "np.corrcoef(waves)",
    "np.bincount(counts)",
    "np.bincount(counts, signal, 9)",
    "np.bincount([])",
    "np.histogram(cloud)",
    "np.histogram(counts, 5, density=True)",
    "np.histogram(np.arange(11) / 10, 10, (0, 1))",
    "np.histogram(single, 3)",
    "np.histogram(signal, [-1, 0, 2], weights=counts)",
    "np.histogram(gappy, [0, 3, 8])",
    "np.histogram(cloud, 'auto')",
    "np.histogram_bin_edges(counts, 4)",
    "np.histogram2d(cloud[:, 0], cloud[:, 1], [3, 4], [[0, 1], [-1, 2]], True)",
    "np.histogram2d(signal, counts, knots, weights=signal)",
    "np.histogramdd(cloud, 3)",
]

MISTAKES = [
    "np.quantile(wide, 2)",
    "np.average(wide, weights=knots)",
    "np.average(vector, weights=0 * knots)",
    "np.quantile(wide, 0.5, method='best')",
    "np.percentile(waves, 50)",
    "np.cov(stack)",
    "np.cov(wide, aweights=-knots)",
    "np.bincount(counts - 1)",
    "np.bincount(signal)",
    "np.histogram(gappy)",
    "np.histogram(signal, [1, 0])",
    "np.histogramdd(cloud, [2, 2, 2])",
]


@pytest.mark.parametrize("expression", EXPRESSIONS[:: counted(15, 1)])
def test_results_are_numpys(expression):
    gives_the_same(expression)


@pytest.mark.parametrize("expression", MISTAKES[: counted(2, None)])
def test_errors_are_numpys(expression):
    is_refused_alike(expression)
