"""The programs in the manual print what it says they do."""

import gc
import re
from pathlib import Path

import pytest
from support import ON_GPU

ROOT = Path(__file__).parents[2]
# A program, and the text block that directly follows it, if there is one.
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
# The first column of a profile's table.
MILLISECONDS = re.compile(r"^ +\d+\.\d{3}(?= +\d+  )")


def examples(page):
    return EXAMPLE.findall((ROOT / page).read_text())


def without_times(lines):
    return [MILLISECONDS.sub("", line) for line in lines]


def check(program, output, names, capsys):
    """Runs a program, and gives the number of lines that it printed.

    Those must be the comments after its calls of `print`, and then the lines of `output`.
    """
    exec(program, names)
    expected = re.findall(r"print\(.*  # (.*)", program) + output.splitlines()
    printed = capsys.readouterr().out.rstrip("\n").splitlines()
    assert without_times(printed) == without_times(expected), program
    return len(printed)


@pytest.mark.parametrize(
    ("program", "output"),
    [
        pytest.param(*example, id=f"{page}-{number}")
        for page in ("README.md", "python/README.md", "docs/python.md")
        for number, example in enumerate(examples(page))
    ],
)
def test_a_program_prints_what_it_says(program, output, capsys):
    assert check(program, output, {}, capsys) > 0


@pytest.mark.skipif(ON_GPU, reason="the tutorial shows the CPU's kernels and counts")
def test_the_tutorial_prints_what_it_says(capsys):
    # Arrays of earlier tests that were freed during a profile would lower its peak.
    gc.collect()
    session = {}
    lines = [check(*example, session, capsys) for example in examples("docs/tutorial.md")]
    assert sum(lines) > 0
