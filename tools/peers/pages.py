"""Rewrites the figures in the docs. Each lies between `<!-- KEY -->` and `<!-- end -->`.

`COMMAND | python3 -m peers.pages KEY` puts a benchmark's Markdown there.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[2]
PERFORMANCE, README = ROOT / "docs/performance.md", ROOT / "README.md"


def section(key: str) -> re.Pattern[str]:
    return re.compile(f"(<!-- {re.escape(key)} -->\n).*?(<!-- end -->)", re.DOTALL)


def has(page: Path, key: str) -> bool:
    return page.exists() and bool(section(key).search(page.read_text()))


def write(page: Path, key: str, text: str) -> None:
    if not has(page, key):
        sys.exit(f"{page} has no section marked <!-- {key} -->")
    page.write_text(section(key).sub(lambda old: f"{old[1]}{text}\n\n{old[2]}", page.read_text()))


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def heading(titles: Sequence[str]) -> str:
    return f"{line(titles)}\n|---|{'--:|' * (len(titles) - 1)}"


def condensed(output: str) -> str:
    """The long table of `workloads`, with the dtypes or sizes of each sweep side by side."""
    lines = output.splitlines()
    titles, _, *rows = (
        [cell.strip() for cell in row.split("|")[1:-1]] for row in lines if row.startswith("|")
    )
    # By the first title, the name of the row, and the title of the column.
    tables: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for row in (dict(zip(titles, cells, strict=True)) for cells in rows):
        name, _, column = row["Workload"].rpartition("/")
        if not name:
            tables["Workload"][column] = {title: row[title] for title in ("Of copy", "Speed-up")}
            continue
        unit = "GFLOP/s" if row["GFLOP/s"] else "Of copy"
        title = f"{unit}, by {'items' if column[0].isdigit() else 'dtype'}"
        tables[title][name][column] = row[unit] + f" ({row['Speed-up']})" * bool(row["Speed-up"])
    blocks = [text for text in lines if text and not text.startswith("|")]
    for title, table in tables.items():
        columns = list({column: None for cells in table.values() for column in cells})
        body = [line([f"`{name}`", *(table[name].get(c, "") for c in columns)]) for name in table]
        blocks.append("\n".join([heading([title, *columns]), *body]))
    return "\n\n".join(blocks)


if __name__ == "__main__":
    key, output = sys.argv[1], sys.stdin.read().strip()
    write(PERFORMANCE, key, condensed(output) if key.endswith("workloads") else output)
