"""One peer in a process of its own: `python3 -m peers.worker PEER [GPU]`.

It speaks JSON, one object a line, as `benches/workloads/serve.rs` does for arrayfuse. It starts by
saying {"about": VERSION, "device": ...} or {"missing": REASON}, and then answers each request:

    {"load": NAME, "scale": FACTOR}   {"answers": [samples, for each spelling], "errors": [...]}
    {"time": SECONDS}                 {"seconds": the best run in about that long}
    {}                                {}, once the workload's memory is freed
"""

import json
import math
import os
import sys
import time
import traceback

import numpy as np

from .answers import Sample, sample
from .applications import NEW_PROGRAMS
from .blocked import open_numexpr
from .catalogue import INPUTS
from .compiled import open_jax, open_torch
from .contest import PACKAGE
from .eager import open_cupy, open_numpy, open_package
from .library import Library, Spelling
from .programs import EVERY_PROGRAM
from .scientific import open_scipy

PEERS = {
    "NumPy": open_numpy,
    "numexpr": open_numexpr,
    "SciPy": open_scipy,
    "JAX": open_jax,
    "CuPy": open_cupy,
    "torch.compile": open_torch,
    PACKAGE: open_package,
}

# A spelling whose best time is this many times the leader's, after two turns, is not timed again.
HOPELESS = 1.5


class Loaded:
    """A workload's inputs on the peer's device, and the spellings that are still in the running."""

    def __init__(self, library: Library, name: str, scale: float) -> None:
        self.library = library
        spellings = library.spellings.get(name, [])
        self.inputs = [library.upload(array) for array in INPUTS[name](scale)] if spellings else []
        if name in library.preparations:
            self.inputs = library.preparations[name](*self.inputs)
        if name in EVERY_PROGRAM and library.dialect:
            spellings = [EVERY_PROGRAM[name](library.dialect, scale)]
        if name in NEW_PROGRAMS and library.dialect and library.dialect.mirrors_numpy:
            spellings = [NEW_PROGRAMS[name](library.dialect, scale)]
        self.best: dict[Spelling, float] = {}
        self.answers: list[list[Sample]] = []
        self.errors: list[str] = []
        self.turns = 0
        for spelling in spellings:
            try:
                self.answers.append(self.answer(spelling))
                self.best[spelling] = math.inf
            except Exception as error:
                traceback.print_exc()
                self.errors.append(summary(error))

    def answer(self, spelling: Spelling) -> list[Sample]:
        results = spelling(*self.inputs)
        arrays = results if isinstance(results, tuple) else [results]
        return [sample(np.asarray(self.library.download(array))) for array in arrays]

    def run(self, spelling: Spelling) -> float:
        start = time.perf_counter()
        results = spelling(*self.inputs)
        self.library.wait(results)
        return time.perf_counter() - start

    def take_turn(self, seconds: float) -> float:
        """Each spelling has as long as arrayfuse has."""
        for spelling in self.best:
            times = [self.run(spelling)]
            end = time.perf_counter() + seconds - times[0]
            while time.perf_counter() < end:
                times.append(self.run(spelling))
            self.best[spelling] = min(self.best[spelling], *times)
        self.turns += 1
        lead = min(self.best.values())
        if self.turns > 1:
            self.best = {one: best for one, best in self.best.items() if best <= HOPELESS * lead}
        return lead


def summary(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def main() -> None:
    # Whatever the peer itself prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def say(**reply: object) -> None:
        print(json.dumps(reply), file=replies, flush=True)

    try:
        library = PEERS[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else None)
    except Exception as error:
        say(missing=summary(error))
        return
    say(about=library.version, device=library.device)
    loaded = None
    for request in map(json.loads, sys.stdin):
        if "load" in request:
            loaded = Loaded(library, request["load"], request["scale"])
            say(answers=loaded.answers, errors=loaded.errors)
        elif "time" in request and loaded:
            say(seconds=loaded.take_turn(request["time"]))
        else:
            loaded = None
            library.release()
            say()


if __name__ == "__main__":
    main()
