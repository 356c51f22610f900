"""Random numbers, which have NumPy's streams."""

import copy
import pickle

import numpy
import pytest
from support import agrees, counted, fails_alike

import arrayfuse

SOURCES = {
    "module": lambda np: (np.random.seed(7), np.random)[1],
    "RandomState": lambda np: np.random.RandomState(7),
    "Generator": lambda np: np.random.default_rng(7),
}

# Each draw's arguments, before `size`.
PARAMETERS = {
    (): "exponential gumbel laplace logistic lognormal normal poisson random random_sample "
    "rayleigh standard_cauchy standard_exponential standard_normal uniform",
    (3,): "chisquare choice integers pareto power randint standard_gamma standard_t weibull zipf",
    (0.5,): "geometric logseries",
    (2, 0.5): "beta binomial f gamma negative_binomial noncentral_chisquare vonmises wald",
    (1, 2, 3): "hypergeometric noncentral_f triangular",
    ((1, 2),): "dirichlet",
    (5, (0.25, 0.75)): "multinomial",
    ((4, 5), 3): "multivariate_hypergeometric",
    ((0, 1), ((2, 1), (1, 2))): "multivariate_normal",
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_distribution_has_numpys_stream(source):
    def program(np):
        rng = source(np)
        return [
            getattr(rng, name)(*arguments, size=size)
            for arguments, names in PARAMETERS.items()
            for name in names.split()
            if hasattr(source_in_numpy, name)
            for size in (None, (2, 3))
        ]

    source_in_numpy = source(numpy)
    agrees(program, tolerance=0)


@pytest.mark.parametrize("source", counted([SOURCES["Generator"]], SOURCES.values()))
def test_our_arrays_are_shuffled_and_chosen_from_as_numpys_are(source):
    def program(np):
        rng, a, items = source(np), np.array(numpy.arange(12.0).reshape(6, 2)), list("abcdef")
        rng.shuffle(a[1:])
        rng.shuffle(items)
        weights = np.array([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
        chosen = rng.choice(a[:, 0], 3, False, weights), rng.choice(a[:, 1]), str(rng.choice(items))
        return a, items, rng.permutation(a), rng.permutation(5), chosen, rng.normal(a, size=a.shape)

    agrees(program, tolerance=0)


def filled(np):
    out = np.zeros((2, 3), "f4")
    assert np.random.default_rng(1).random(dtype="f4", out=out) is out
    return out


def shuffled_along_rows(np):
    rng, a = np.random.default_rng(1), np.array(numpy.arange(8).reshape(2, 4))
    rng.shuffle(a, axis=1)
    return a, rng.permutation(a, 1), rng.permuted(a, axis=1), rng.choice(a, 2, axis=1)


def restored(np):
    np.random.seed(3)
    state, first = np.random.get_state(), np.random.randn(2, 2)
    np.random.set_state(state)
    return first, np.random.randn(2, 2), np.random.rand(3), np.random.rand(), np.random.bytes(3)


PROGRAMS = [
    restored,
    filled,
    shuffled_along_rows,
    lambda np: np.random.Generator(np.random.Philox(1)).integers(0, 9, 4, "u1", endpoint=True),
    lambda np: [rng.random(2) for rng in np.random.default_rng(np.array([1, 2])).spawn(2)],
    lambda np: np.random.default_rng(np.random.default_rng(np.random.SeedSequence(4))).random(2),
]


@pytest.mark.parametrize("program", counted(PROGRAMS[:1], PROGRAMS))
def test_a_program_has_numpys_stream(program):
    agrees(program, tolerance=0)


@pytest.mark.parametrize("source", ["RandomState", "Generator"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_of_a_generator_goes_on_from_where_it_was(source, clone):
    def program(np):
        rng = SOURCES[source](np)
        rng.standard_normal()
        return clone(rng).standard_normal(3), rng.standard_normal(3)

    agrees(program, tolerance=0)


def test_seeding_also_seeds_numpy():
    arrayfuse.random.seed(5)
    assert numpy.random.random() == numpy.random.RandomState(5).random()  # noqa: NPY002


def test_a_mistake_raises_numpys_error():
    fails_alike(lambda np: np.random.normal(0, -1))
    fails_alike(lambda np: np.random.choice(np.ones(2), 3, replace=False))
    fails_alike(lambda np: np.random.default_rng().shuffle(np.ones(2), axis=1))
