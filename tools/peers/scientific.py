"""SciPy, with a worker for each core."""

import os
from contextlib import ExitStack
from importlib import import_module

from .convolutions import convolutionsfunctions import special_functions
from .library import Library, merged
from .transforms import transforms

# What lasts as long as the process.
SETTINGS = ExitStack()


def open_scipy(_gpu: int | None) -> Library:
    fft = import_module("scipy.fft")
    SETTINGS.enter_context(fft.set_workers(len(os.sched_getaffinity(0))))
    spellings = merged(transforms(fft), special_functions(import_module("scipy.special")))
    return Library(import_module("scipy").__version__, merged(transforms(fft), convolutions()) spellings)
