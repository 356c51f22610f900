"""All the operations, and the checking of one of their cases."""

import warnings

import arrayfuse

from . import (
    convolutions,
    elementwise,
    files,
    filters,
    folds,
    indexing,
    linalg,
    products,
    searches,
    softmax,
    sparse,
    structure,
    transforms,
)
from .judge import verdict
from .model import made

# An operation's name, and the number of one of its cases.
Case = tuple[str, int]

OPERATIONS = {
    operation.name: operation
    for table in (
        elementwise,
        structure,
        indexing,
        folds,
        searches,
        products,
        convolutions,
        filters,
        softmax,
        transforms,
        files,
        linalg,
        sparse,
    )
    for operation in table.OPERATIONS
}


def check(seed: int, name: str, number: int) -> str | None:
    """A report, if the case fails."""
    operation = OPERATIONS[name]
    arguments, expected = operation.case(seed, number)
    with warnings.catch_warnings(action="ignore"):
        fault = verdict(expected, lambda: operation.ours(*made(arrayfuse, arguments)))
    if fault is None:
        return None
    repeat = f"to repeat it: scripts/conformance --seed {seed} {name}:{number}"
    return "\n    ".join([f"FAILED {name}:{number}: {fault}", *map(repr, arguments), repeat])
