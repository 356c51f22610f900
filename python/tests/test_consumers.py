"""SciPy and scikit-learn, with their array API switched on, take our arrays and return them."""

import os

import numpy
import pytest
import sklearn
from scipy import fft, special, stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from support import agrees, counted

# Each is between 0 and 1.
X, Y = numpy.random.default_rng(0).uniform(0.05, 0.95, (2, 24, 4))
LABELS = numpy.arange(24) % 3


def each(module, names, call):
    return [pytest.param(getattr(module, name), call, id=name) for name in names.split()]


def of_one(f, x, y):
    return f(x)


def of_two(f, x, y):
    return f(x, y)


TRANSFORMS = "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"
SPECIAL = "expit logit erf erfc erfinv ndtr ndtri log_ndtr gamma gammaln psi entr i0 i0e i1 i1e"
SUMMARIES = "gmean hmean skew kurtosis sem variation zscore gzscore gstd entropy tmean tvar tmin"
FUNCTIONS = [
    *each(fft, f"{TRANSFORMS} fftshift ifftshift dct idct dst idst dctn", of_one),
    *each(fft, "fft rfft", lambda f, x, y: f(x, n=10, axis=0, norm="ortho")),
    *each(special, f"{SPECIAL} logsumexp softmax log_softmax", of_one),
    *each(special, "xlogy rel_entr gammainc gammaincc chdtr chdtrc stdtr betaln", of_two),
    *each(special, "betainc", lambda f, x, y: f(x + 1, y + 1, x)),
    *each(special, "logsumexp", lambda f, x, y: f(x, axis=1, b=y - 0.5, return_sign=True)),
    *each(stats, f"{SUMMARIES} tmax tstd tsem kstat kstatvar circmean circvar circstd", of_one),
    *each(stats, "skewtest kurtosistest normaltest jarque_bera differential_entropy", of_one),
    *each(stats, "combine_pvalues rankdata iqr median_abs_deviation mode", of_one),
    *each(stats, "ttest_ind ttest_rel bartlett zmap entropy f_oneway levene kruskal", of_two),
    *each(stats, "moment pmean ttest_1samp", lambda f, x, y: f(x, 3)),
    *each(stats, "quantile trim_mean", lambda f, x, y: f(x, 0.25)),
    *each(stats, "pearsonr", lambda f, x, y: f(x, y, axis=0)),
    *each(stats, "chisquare power_divergence", lambda f, x, y: f(x * 50)),
    *each(stats, "describe", lambda f, x, y: f(x)[1:]),
]


def test_the_array_api_is_switched_on():
    assert os.environ.get("SCIPY_ARRAY_API") == "1"


@pytest.mark.parametrize(("function", "call"), counted(FUNCTIONS[::40], FUNCTIONS))
def test_scipy(function, call):
    agrees(lambda np: call(function, np.asarray(X), np.asarray(Y)), tolerance=100)


def principal_components(solver):
    def program(np):
        model = PCA(2, svd_solver=solver)
        scores = model.fit_transform(np.asarray(X))
        return scores, model.inverse_transform(scores), model.components_, model.singular_values_

    return pytest.param(program, id=f"PCA-{solver}")


def ridge(np):
    model = Ridge(0.5, solver="svd").fit(x := np.asarray(X), y := np.asarray(Y[:, 0]))
    return model.coef_, model.predict(x), round(model.score(x, y), 9)


def discriminant(np):
    model = LinearDiscriminantAnalysis().fit(x := np.asarray(X), np.asarray(LABELS))
    # The sign of each direction is arbitrary.
    return model.coef_, model.predict(x), model.predict_proba(x), abs(model.transform(x))


MODELS = [
    ridge,
    principal_components("full"),
    principal_components("covariance_eigh"),
    discriminant,
]


@pytest.mark.parametrize("program", counted(MODELS[:1], MODELS))
def test_scikit_learn(program):
    with sklearn.config_context(array_api_dispatch=True):
        agrees(program, tolerance=1000)
