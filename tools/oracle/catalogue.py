"""All the operations, and the checking of a batch of their cases."""

from pathlib import Path

from . import (
    convolutions,
    elementwise,
    files,
    filters,
    folds,
    indexing,
    linalg,
    products,
    runner,
    searches,
    softmax,
    sparse,
    structure,
    transforms,
)
from .judge import verdict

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


def check(program: Path, seed: int, cases: list[Case]) -> list[str]:
    """A report on each case that fails."""
    drawn = [OPERATIONS[name].case(seed, number) for name, number in cases]
    calls = [(name, arguments) for (name, _), (arguments, _) in zip(cases, drawn, strict=True)]
    outcomes = runner.run(program, calls)
    reports = []
    for (name, number), (arguments, expected), outcome in zip(cases, drawn, outcomes, strict=True):
        if fault := verdict(expected, outcome, OPERATIONS[name].panics):
            lines = [f"FAILED {name}:{number}: {fault}", *map(repr, arguments)]
            lines.append(f"to repeat it: scripts/conformance --seed {seed} {name}:{number}")
            reports.append("\n    ".join(lines))
    return reports
