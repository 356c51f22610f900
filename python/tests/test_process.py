"""Threads, signals, child processes and the interpreter's exit."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from signal import SIGINT, default_int_handler, signal

import numpy
import pytest
from support import assert_same, counted

import arrayfuse as np


def long_work(rounds):
    """An expression of many kernels, which still waits, and its value."""
    values = numpy.random.default_rng(0).permutation(1 << 17)
    x = np.array(values, device="cpu")
    for _ in range(rounds):
        x = np.sort(-x)
    return x, numpy.arange(1 << 17)


def run(script):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def switch_interval():
    """Sets the time after which a thread is made to give up the GIL."""
    usual = sys.getswitchinterval()
    yield sys.setswitchinterval
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("read", [numpy.asarray, numpy.array, lambda x: int(x[0]), repr])
def test_other_threads_run_during_work(read, switch_interval):
    def order(rounds):
        (x, _), may_run, events = long_work(rounds), threading.Event(), []
        other = threading.Thread(target=lambda: may_run.wait() and events.append("other"))
        other.start()
        may_run.set()
        read(x)
        events.append("read")
        other.join()
        return events

    switch_interval(1000)
    # A busy machine may not get to the other thread during short work.
    # If the GIL were held, no length of work would do.
    assert any(order(rounds) == ["other", "read"] for rounds in (10, 40, 160))


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with the signal ignored."""
    before = signal(SIGINT, default_int_handler)
    yield
    signal(SIGINT, before)


@pytest.mark.parametrize("read", [numpy.asarray, lambda x: int(x[0])])
def test_ctrl_c_stops_work_and_loses_nothing(read, switch_interval, ctrl_c):
    def kernels_left(rounds):
        (x, expected), may_run = long_work(rounds), threading.Event()
        other = threading.Thread(target=lambda: may_run.wait() and os.kill(os.getpid(), SIGINT))
        other.start()
        with pytest.raises(KeyboardInterrupt):
            may_run.set()
            read(x)
        other.join()
        with np.profile() as rest:
            assert_same(x, expected)
        return rest.launches

    switch_interval(1000)
    # Signals are looked for only now and then, so a fast machine needs more work.
    assert any(kernels_left(rounds) > 2 for rounds in (16, 64, 256))


@pytest.mark.parametrize("is_lent", [False, True])
@pytest.mark.parametrize("key", [lambda n: slice(n, None, 4), lambda n: numpy.arange(n, 64, 4)])
def test_threads_that_write_apart_lose_nothing(key, is_lent, switch_interval):
    switch_interval(1e-6)
    x, rounds = np.zeros(64, int, device="cpu"), 150
    loan = numpy.asarray(x) if is_lent else None

    def count(part):
        for _ in range(rounds):
            x[key(part)] += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    del loan
    assert_same(x, numpy.full(64, rounds))


# CUDA does not survive a fork.
@pytest.mark.parametrize("start", counted(["spawn"], ["fork", "spawn"]))
def test_a_pool_takes_and_gives_arrays(start):
    waiting = [np.array([1.0, 2.0]) * n for n in range(3)]
    with multiprocessing.get_context(start).Pool(counted(1, 2)) as pool:
        results = pool.map_async(np.negative, waiting).get(120)
    assert_same(results, [numpy.array([1.0, 2.0]) * -n for n in range(3)])


def test_a_child_that_is_forked_during_work_finishes_it():
    x, expected = long_work(10)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(numpy.array, x)
        child = multiprocessing.get_context("fork").Process(target=assert_same, args=(x, expected))
        child.start()
        child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_the_interpreter_exits_with_threads_at_work_and_live_exports():
    script = """
        import atexit, threading, numpy, arrayfuse as np

        x = np.array([1.0, 2.0], device="cpu")
        y = np.array([1.0])
        kept = [numpy.asarray(x), numpy.from_dlpack(x), np.from_dlpack(numpy.ones(2))]
        kept += [kept, x.__dlpack__(), y.__dlpack__(), getattr(y, "__cuda_array_interface__", 0)]
        started = threading.Barrier(3)

        def work(size):
            started.wait()
            while True:
                z = np.from_dlpack(numpy.random.random(size))
                for _ in range(20):
                    z = np.sort(-z)
                numpy.from_dlpack(z)

        for size in 10, 100_000:
            threading.Thread(target=work, args=(size,), daemon=True).start()
        started.wait()
        threading.Event().wait(0.2)
        atexit.register(lambda: print(x + 1))
    """
    assert run(script) == "[2. 3.]\n"


def test_threads_that_write_the_parts_of_shared_complex_numbers_lose_nothing(switch_interval):
    switch_interval(1e-6)
    a = numpy.zeros(50_000, complex)
    x = np.from_dlpack(a)

    def count(part):
        for _ in range(50):
            part += 1

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(count, [x.real, x.imag]))
    assert (a == 50 + 50j).all()
