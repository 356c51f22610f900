"""The package as a whole: its names, its stubs, and what it reads to check its arguments."""

import re
from pathlib import Path

import numpy
import pytest
from support import agrees

import arrayfuse


def test_a_star_import_brings_numpys_names_alone():
    names = {}
    exec("from arrayfuse import *", names)
    assert {"array", "linalg", "pi", "sum"} <= names.keys()
    assert not {"compile", "eval", "scalar"} & names.keys()


def test_the_stub_declares_every_name():
    stub = Path(arrayfuse._core.__file__).with_name("_core.pyi").read_text()
    declared = set(re.findall(r"^\s*(?:def |class )?(\w+)", stub, re.MULTILINE))
    owners = arrayfuse._core, arrayfuse.ndarray, arrayfuse.scalar, arrayfuse.Device
    assert {name for owner in owners for name in dir(owner) if name[0] != "_"} <= declared


def test_what_is_missing_says_so():
    with pytest.raises(AttributeError, match="does not support numpy.nditer"):
        arrayfuse.nditer  # noqa: B018


@pytest.mark.parametrize("choices", [(1, None), (None, None)])
def test_none_is_a_choice_of_an_object(choices):
    with pytest.raises(TypeError, match="does not support the dtype object"):
        arrayfuse.where([True, False], *choices)


@pytest.mark.parametrize(
    "program",
    [
        lambda np: np.array([-numpy.inf, -0.0, 4.0]) ** 0.5,
        lambda np: np.require(np.ones((2, 3)), "float32", ["F", "W"]).flags.f_contiguous,
        lambda np: np.require(np.broadcast_to(1, 3), requirements="W").flags.writeable,
        lambda np: [np.arange(3) == None, np.ones(2) != None, np.ones(2) == "x"],  # noqa: E711
        lambda np: [hasattr(it, "__iter__") for it in (np.ones(2), np.ones(2).sum())],
        lambda np: [np.iterable(np.ones(2)[0]), [int(it) for it in reversed(np.arange(3))]],
        lambda np: np.emath.sqrt(np.array([-4.0, 9.0])),
        lambda np: np.apply_over_axes(numpy.sum, np.ones((2, 3, 2)), [0, 2]),
    ],
)
def test_odd_corners_are_numpys(program):
    agrees(program)


def test_integers_of_a_known_range_are_not_read():
    bins = (arrayfuse.linspace(-9, 9, 50) * 3).astype(int) % 5
    with arrayfuse.profile() as profile:
        counts = arrayfuse.bincount(bins, minlength=5)
        powers = counts[bins] ** bins
    assert profile.launches == 0
    host = bins.to_numpy()
    assert powers.tolist() == (numpy.bincount(host)[host] ** host).tolist()


def test_lists_follow_an_array_to_its_device():
    x = arrayfuse.asarray([4, 5], device="cpu")
    assert arrayfuse.intersect1d(x, [6, 4]).device == x.device
