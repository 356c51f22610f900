"""Rows of figures as Markdown tables, and back."""

import re

from .measure import Row

TABLE = re.compile(r"^\| Kernel .*\n(?:\|.*\n)*", re.MULTILINE)


def table(rows: list[Row]) -> str:
    widths = {column: max(len(column), *(len(row[column]) for row in rows)) for column in rows[0]}
    # The last column is ragged, and long.
    widths[list(widths)[-1]] = 3
    head = [{column: column for column in widths}, {it: "-" * widths[it] for it in widths}]
    lines = (" | ".join(row[it].ljust(widths[it]) for it in widths) for row in head + rows)
    return "".join(f"| {line} |\n" for line in lines)


def read(page: str) -> list[Row]:
    rows = []
    for text in TABLE.findall(page):
        lines = (line.strip("|").split("|") for line in text.splitlines())
        headings, _, *body = ([cell.strip() for cell in line] for line in lines)
        rows += [dict(zip(headings, cells, strict=True)) for cells in body]
    return rows


def rewrite(page: str, tables: list[str]) -> str:
    assert len(TABLE.findall(page)) == len(tables), "the page must have a place for each table"
    fresh = iter(tables)
    return TABLE.sub(lambda _: next(fresh), page)
