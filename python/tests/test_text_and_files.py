"""Printing, files, and the functions that run on the host."""

import errno
import io
import os

import numpy
import pytest
from support import ON_GPU, agrees, assert_same, counted, fails_alike

import arrayfuse as np

SAMPLES = [
    numpy.array(1.5),
    numpy.array(3, numpy.int8),
    numpy.array([True, False]),
    numpy.array([1e-9, numpy.nan, 3j]),
    numpy.zeros((0, 3), numpy.float32),
    numpy.arange(17, dtype=numpy.int16),
    numpy.arange(1001.0),
    numpy.arange(1001, dtype=numpy.float32) * 1e7,
    numpy.arange(7 * 2 * 80).reshape(7, 2, 80).T,
    numpy.arange(6**4).reshape(6, 6, 6, 6),
]
OPTIONS = [
    {},
    {"threshold": 5, "edgeitems": 1},
    {"linewidth": 30, "precision": 2},
    {"legacy": "2.1"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("host", SAMPLES)
def test_text_is_numpys(host, options):
    x = np.array(host, device="cpu")
    with np.printoptions(**options):
        assert (repr(x), str(x), f"{x}") == (repr(host), str(host), f"{host}")
        assert np.array_str(x, 40, 1) == numpy.array_str(host, 40, 1)
        assert np.array_repr(x, 40, 1) == numpy.array_repr(host, 40, 1)
        keywords = {"separator": ";", "threshold": 9, "edgeitems": 2}
        assert np.array2string(x, **keywords) == numpy.array2string(host, **keywords)


def test_scalars_print_as_numpys():
    host = numpy.array([0.1, 1e20], numpy.float32)
    for ours, theirs in zip(np.array(host), host, strict=True):
        template = "{0} {0!r} {0!s} {0:>9.2f}"
        assert template.format(ours) == template.format(theirs)
    fails_alike(lambda np: f"{np.array([1.0]):.2f}")


def test_a_gpu_is_named():
    device = f", device='{np.Device(None)}'" if ON_GPU else ""
    assert repr(np.array([1, 2], "int8")) == f"array([1, 2], dtype=int8{device})"
    assert str(np.array([1, 2])) == "[1 2]"


def test_only_the_corners_are_fetched():
    vast = np.broadcast_to(np.array([7], device="cpu"), (1 << 20, 1 << 20))
    assert repr(vast) == repr(numpy.broadcast_to([7], vast.shape))


def test_printing_keeps_a_derivative(capsys):
    def loud(x):
        print(x, x[0], f"{x[0]:.2f}")
        return x[0]

    assert_same(np.grad(loud)(np.array([1.0], device="cpu")), numpy.ones(1))
    assert capsys.readouterr().out == "[1.] 1.0 1.00\n"


@pytest.mark.parametrize("host", counted(SAMPLES[:4], SAMPLES))
def test_files_are_numpys(host, tmp_path):
    np.save(tmp_path / "ours", np.array(host))
    numpy.save(tmp_path / "theirs", host)
    numpy.testing.assert_array_equal(back := numpy.load(tmp_path / "ours.npy"), host, strict=True)
    assert back.flags.fnc == host.flags.fnc
    assert_same(np.load(str(tmp_path / "theirs.npy")), host)


def test_an_open_file_holds_several_arrays():
    file = io.BytesIO()
    np.save(file, np.array([1, 2]))
    np.save(file, [3.0])
    file.seek(0)
    assert_same([np.load(file), np.load(file)], [numpy.array([1, 2]), numpy.array([3.0])])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives_are_numpys(save, tmp_path):
    save(tmp_path / "all", np.array([1, 2]), step=3, names=["a"])
    with np.load(tmp_path / "all.npz") as ours, numpy.load(tmp_path / "all.npz") as theirs:
        assert ours.files == theirs.files == list(ours) == ["step", "names", "arr_0"]
        assert_same([ours["arr_0"], ours["step"]], [numpy.array([1, 2]), numpy.array(3)])
        assert ours["names"].tolist() == ["a"]


def test_objects_are_loaded_only_on_request(tmp_path):
    np.save(path := tmp_path / "x.npy", {"a": 1})
    fails_alike(lambda np: np.load(path))
    assert np.load(path, allow_pickle=True).item() == {"a": 1}


def test_a_failed_save_leaves_the_old_file(tmp_path):
    np.save(path := tmp_path / "x.npy", [1])
    np.savez(archive := tmp_path / "x.npz", x=[1])
    with pytest.raises(ValueError, match="allow_pickle"):
        np.save(path, [{}], allow_pickle=False)
    with pytest.raises(ValueError, match="allow_pickle"):
        np.savez(archive, x=[2], y=[{}], allow_pickle=False)
    with pytest.raises(MemoryError):
        np.save(path, np.broadcast_to(np.array([1.0], device="cpu"), (1 << 50,)))
    assert numpy.load(path).tolist() == numpy.load(archive)["x"].tolist() == [1]
    assert sorted(os.listdir(tmp_path)) == ["x.npy", "x.npz"]


def test_errors_name_the_file(tmp_path):
    path = tmp_path / "missing" / "x.npy"
    for attempt in np.load, lambda path: np.save(path, np.array([1])):
        with pytest.raises(FileNotFoundError) as caught:
            attempt(path)
        assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, str(path))
        assert caught.value.strerror == os.strerror(errno.ENOENT)


def test_a_file_is_not_mapped_for_writing(tmp_path):
    np.save(path := tmp_path / "x.npy", [1])
    fails_alike(lambda np: np.load(path, mmap_mode="r").__setitem__(0, 2))
    with pytest.raises(NotImplementedError):
        np.load(path, mmap_mode="r+")


def test_tables_are_written_and_read(tmp_path):
    def program(np):
        np.savetxt(path := tmp_path / "x.csv", np.array([[1.5, 2], [3, 4]]), "%g", ",")
        columns = np.loadtxt(path, delimiter=",", unpack=True)
        return columns, np.genfromtxt(path, delimiter=","), np.fromfile(path, np.uint8)

    def binary(np):
        np.array([[1, 2], [3, 4]]).T.tofile(path := tmp_path / "x.bin")
        return np.fromfile(path, int)

    agrees(program)
    agrees(binary)


@pytest.mark.parametrize(
    "program",
    [
        lambda np: [f(5) for f in (np.bartlett, np.blackman, np.hamming, np.hanning)],
        lambda np: (np.kaiser(5, 2.0), np.i0(np.array([1, 2]))),
        lambda np: np.fromstring("1 2", sep=" "),
        lambda np: np.fromregex(io.StringIO("a1 a2"), r"a(\d)", [("n", int)]).tolist(),
        lambda np: np.unpackbits(np.packbits(np.array([1, 0, 1])), count=3),
        lambda np: np.polyfit(np.array([0, 1, 2, 4]), np.array([1, 3, 4, 9]), 1, cov=True),
        lambda np: (np.roots(p := np.poly(np.array([1, 2]))), np.polyder(p), np.polyint(p)),
        lambda np: [f(np.array([1, 2]), [1, 1]) for f in (np.polyadd, np.polysub, np.polymul)],
        lambda np: np.polydiv(np.array([1, 2, 3]), [1, 1]),
        lambda np: np.poly1d(np.array([1, 2]))(np.array([3, 4])).tolist(),
        lambda np: np.polynomial.Polynomial(np.array([1, 2])).coef.tolist(),
        lambda np: (np.binary_repr(np.array([5])[0], 8), np.base_repr(np.array([35])[0], 36)),
        lambda np: np.format_float_positional(np.array([0.1], "f4")[0]),
        lambda np: np.format_float_scientific(np.array([0.1], "f4")[0]),
    ],
)
def test_host_functions_agree(program):
    agrees(program)
