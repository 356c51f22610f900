import numpy
import pytest

import arrayfuse as np


def test_eval_and_profile():
    x = np.array(numpy.ones(256))
    np.eval(x)
    y = x * x + 1
    with np.profile() as profile:
        assert "kernel 1 of 1" in np.explain(y)
        np.eval({"y": [y]}, "no array")
    assert (profile.launches, profile.allocated_bytes, profile.peak_bytes) == (1, 2048, 2048)
    assert np.explain(y) == "nothing to run"
    assert len(str(profile).splitlines()) == 3
    assert ".rs" not in str(profile)


def test_eval_of_a_large_view_computes_its_base():
    x = np.array(numpy.arange(4096.0)) + 1
    np.eval(x[2:])
    assert np.explain(x) == "nothing to run"


def test_eval_refuses_a_list_that_holds_itself():
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        np.eval(endless)


def test_profiles_overlap_and_survive_an_exception():
    x = np.array(numpy.ones(256))
    first, second = np.profile().__enter__(), np.profile().__enter__()
    np.eval(x * x + 1)
    first.__exit__()
    with pytest.raises(KeyError), np.profile() as third:
        np.eval(x * x + 2)
        raise KeyError
    second.__exit__()
    assert (first.launches, second.launches, third.launches) == (1, 2, 1)


def test_info_names_the_default_device():
    assert np.zeros(1).device == np.default_device()
    assert str(np.default_device()) in np.info()
