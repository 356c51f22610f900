"""SciPy, with a worker for each core."""

import os
from contextlib import ExitStack
from importlib import import_module

from .convolutions import convolutions
from .functions import special_functions
from .library import Library, merged
from .sparse import SPARSE_SPELLINGS, assemblies
from .transforms import transforms

# What lasts as long as the process.
SETTINGS = ExitStack()


def open_scipy(_gpu: int | None) -> Library:
    fft = import_module("scipy.fft")
    SETTINGS.enter_context(fft.set_workers(len(os.sched_getaffinity(0))))
    spellings = merged(
        transforms(fft),
        convolutions(),
        special_functions(import_module("scipy.special")),
        SPARSE_SPELLINGS,
    )
    return Library(
        import_module("scipy").__version__, spellings, preparations=assemblies("scipy.sparse")
    )
