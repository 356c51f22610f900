"""Dtypes, constants, and how the Array API standard's namespace is found."""

import numpy
import pytest
from support import agrees, fails_alike

import arrayfuse

PROGRAMS = [
    lambda np: np.finfo(np.ones(2, np.float32).dtype).eps,
    lambda np: np.iinfo(np.int16).min,
    lambda np: np.result_type(np.ones(2, np.int8), np.uint8, 1),
    lambda np: np.result_type(np.ones(2, np.float32), 1j),
    lambda np: [np.can_cast(np.ones(2, np.int32), to) for to in ("f4", "f8")],
    lambda np: [np.issubdtype(np.ones(2).dtype, kind) for kind in (np.floating, np.integer)],
    lambda np: np.common_type(np.ones(2, np.float32), np.ones(2, np.complex64)),
    lambda np: [np.min_scalar_type(x) for x in (300, np.array(-3), np.ones(2))],
    lambda np: [np.isscalar(x) for x in (1.0, np.ones(2)[0], np.array(1.0), np.ones(1))],
    lambda np: [np.iterable(x) for x in (1.0, [1], np.ones(2)[0], np.array(1.0), np.ones(1))],
    lambda np: [np.iscomplexobj(x) for x in (1j, [np.ones(2, complex)], np.ones(1), [1])],
    lambda np: [np.isrealobj(x) for x in (np.ones(2, complex), np.ones(2))],
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_question_has_numpys_answer(program):
    agrees(program)


def test_limits_are_found_from_an_array():
    assert arrayfuse.finfo(arrayfuse.ones(2, "complex64")).bits == 32
    assert arrayfuse.iinfo(arrayfuse.ones(2, "uint8")).max == 255
    fails_alike(lambda np: np.finfo(np.int32))


def test_types_and_constants_are_numpys_own():
    for name in arrayfuse._dtypes.__all__:
        ours = getattr(arrayfuse, name)
        assert ours is getattr(numpy, name) or ours.__module__ == "arrayfuse._dtypes"


def test_warnings_can_be_silenced_but_not_made_errors():
    with arrayfuse.errstate(divide="ignore"):
        assert arrayfuse.log(0.0) == -arrayfuse.inf
        old = arrayfuse.seterr(all="ignore")
        assert (old["divide"], arrayfuse.geterr()["over"]) == ("ignore", "ignore")
    for change in (arrayfuse.errstate, arrayfuse.seterr):
        with pytest.raises(NotImplementedError, match="floating-point error"):
            change(over="raise")


def test_an_array_leads_to_the_namespace():
    x = arrayfuse.ones(2)
    assert x.__array_namespace__() is arrayfuse
    assert x[0].__array_namespace__(api_version=arrayfuse.__array_api_version__) is arrayfuse
    with pytest.raises(ValueError, match="1999.12"):
        x.__array_namespace__(api_version="1999.12")


def test_the_namespace_describes_itself():
    info = arrayfuse.__array_namespace_info__()
    assert info.default_device() == arrayfuse.ones(1).device
    assert info.default_device() in info.devices()
    assert info.default_dtypes()["real floating"] == numpy.float64
    assert list(info.dtypes(kind="complex floating")) == ["complex64", "complex128"]
    rank = info.capabilities()["max dimensions"]
    assert arrayfuse.ones((1,) * rank).ndim == rank
    with pytest.raises(ValueError, match="8"):
        arrayfuse.ones((1,) * (rank + 1))


def test_an_array_moves_between_devices():
    x = arrayfuse.array([1.0, 2.0])
    assert x.to_device(x.device) is x
    moved = x.to_device("cpu")
    assert (moved.device, float(moved[1])) == (arrayfuse.Device("cpu"), 2.0)
