"""NumPy's assertions, given our arrays as copies on the host."""

import functools
from collections.abc import Callable
from typing import Any

import numpy.testing

from ._base import to_host

__all__ = [name for name in numpy.testing.__all__ if name.startswith("assert_")]


def _hosted(value: Any) -> Any:
    if type(value) is dict:
        return {key: _hosted(item) for key, item in value.items()}
    return type(value)(map(_hosted, value)) if type(value) in (list, tuple) else to_host(value)


def _on_copies(assertion: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(assertion)
    def call(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return assertion(*_hosted(arguments), **_hosted(keywords))

    return call


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(numpy.testing, name)
    # The others call a function of the user's, which must get its own arguments.
    compares = name.endswith(("equal", "close", "less", "ulp", "compare"))
    return _on_copies(found) if name in __all__ and compares else found
