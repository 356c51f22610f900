"""NumPy's arrays, fused and on a GPU if there is one: `import arrayfuse as np`.

Operations wait until values are read, and then run as a few kernels.
"""

from typing import TYPE_CHECKING

import numpy as _numpy

from . import fft as fft
from . import lib as lib
from . import linalg as linalg
from . import random as random
from . import sparse as sparse
from . import special as special
from . import typing as typing
from ._autodiff import *  # noqa: F403
from ._calculus import *  # noqa: F403
from ._compile import *  # noqa: F403
from ._conversion import *  # noqa: F403
from ._core import Array as Array
from ._core import Device as Device
from ._core import __version__ as __version__
from ._core import ndarray as ndarray
from ._core import scalar as scalar
from ._creation import *  # noqa: F403
from ._dtypes import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._equality import *  # noqa: F403
from ._exchange import *  # noqa: F403
from ._execution import *  # noqa: F403
from ._files import *  # noqa: F403
from ._histograms import *  # noqa: F403
from ._host import *  # noqa: F403
from ._indexing import *  # noqa: F403
from ._inspection import *  # noqa: F403
from ._joining import *  # noqa: F403
from ._manipulation import *  # noqa: F403
from ._methods import *  # noqa: F403
from ._nan_reductions import *  # noqa: F403
from ._padding import *  # noqa: F403
from ._printing import *  # noqa: F403
from ._products import *  # noqa: F403
from ._protocols import *  # noqa: F403
from ._quantiles import *  # noqa: F403
from ._reductions import *  # noqa: F403
from ._sets import *  # noqa: F403
from ._sorting import *  # noqa: F403
from ._statistics import *  # noqa: F403
from ._ufuncs import *  # noqa: F403
from ._windows import *  # noqa: F403

if not TYPE_CHECKING:
    # A star import leaves alone those of Python's names that NumPy's does.
    __all__ = [name for name in dir() if name[0] != "_" and hasattr(_numpy, name)]

    def __getattr__(name: str) -> object:
        if name == "testing":
            # It takes long to import.
            return __import__("arrayfuse.testing").testing
        if hasattr(_numpy, name):
            raise AttributeError(f"arrayfuse does not support numpy.{name}")
        raise AttributeError(f"module 'arrayfuse' has no attribute {name!r}")
