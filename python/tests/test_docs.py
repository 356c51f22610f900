"""The programs in the manual print what their comments say."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = [
    pytest.param(program, id=f"{page}-{number}")
    for page in ("README.md", "python/README.md", "docs/python.md")
    for number, program in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    )
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_prints_what_it_says(program, capsys):
    exec(program, {})
    expected = re.findall(r"print\(.*  # (.*)", program)
    assert expected
    assert capsys.readouterr().out.splitlines() == expected
