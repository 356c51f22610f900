"""Rewrites the figures in the docs. Each lies between `<!-- KEY -->` and `<!-- end -->`.

`COMMAND | python3 -m peers.pages KEY` puts a benchmark's Markdown there, condensed.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[2]
PERFORMANCE, README = ROOT / "docs/performance.md", ROOT / "README.md"
TABLE = re.compile(r"^(?:\|.*\n)+", re.MULTILINE)
# How the keys end of the sections that show only some rows of each table, and of those that show
# only what follows the table: the hardware, the means and the verdicts. The others show it all.
EXCERPTS = ("transforms", "small_solvers", "large_solvers", "sparse", "images", "capi")
SUMMARIES = ("huge-pages fused", "convolutions", "more_solvers")
WORST_ROWS = 3


def section(key: str) -> re.Pattern[str]:
    return re.compile(f"(<!-- {re.escape(key)} -->\n).*?(<!-- end -->)", re.DOTALL)


def has(page: Path, key: str) -> bool:
    return page.exists() and bool(section(key).search(page.read_text()))


def write(page: Path, key: str, text: str) -> None:
    if not has(page, key):
        sys.exit(f"{page} has no section marked <!-- {key} -->")
    page.write_text(section(key).sub(lambda old: f"{old[1]}{text}\n{old[2]}", page.read_text()))


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def heading(titles: Sequence[str]) -> str:
    return f"{line(titles)}\n|---|{'--:|' * (len(titles) - 1)}"


def excerpt(titles: list[str], rows: list[list[str]]) -> list[list[str]]:
    """The worst rows, a middle one and the best. A speed-up is best high, and a ratio low."""
    if len(rows) <= WORST_ROWS + 2:
        return rows
    title = "Speed-up" if "Speed-up" in titles else "Ratio"
    ranked = sorted(rows, key=lambda row: float(row[titles.index(title)]), reverse=title == "Ratio")
    return [*ranked[:WORST_ROWS], ranked[len(ranked) // 2], ranked[-1]]


def condensed(key: str, output: str) -> str:
    """What the section of that key shows of a benchmark's output. Empty columns are left out."""

    def shorten(table: re.Match[str]) -> str:
        if key.endswith(SUMMARIES):
            return ""
        titles, rule, *rows = (
            [cell.strip() for cell in row.split("|")[1:-1]] for row in table[0].splitlines()
        )
        shown = excerpt(titles, rows) if key.endswith(EXCERPTS) else rows
        if len(shown) < len(rows):
            titles[0] += f" ({len(shown)} of {len(rows)})"
        columns = [place for place in range(len(titles)) if any(row[place] for row in rows)]
        return "".join(f"{line([row[it] for it in columns])}\n" for row in (titles, rule, *shown))

    # The verdicts stay with the line that names the hardware.
    return TABLE.sub(shorten, f"{output}\n").replace(".\n\n- ", ".\n- ").strip()


def record(key: str, output: str) -> None:
    write(PERFORMANCE, key, condensed(key, output))


if __name__ == "__main__":
    record(sys.argv[1], sys.stdin.read())
