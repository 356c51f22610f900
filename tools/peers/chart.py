"""The speed-ups as an SVG bar chart. Its greys and bars are legible on light and on dark pages."""

import math
from collections.abc import Mapping
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT = 720, 160, 30
TOP, BAR, GAP, BOTTOM = 60, 11, 7, 26
INK, COLOURS = "#777f88", ("#2f81f7", "#e0821a")


def text(words: str, across: float, down: float, anchor: str = "start", size: int = 13) -> str:
    place = f'x="{across:g}" y="{down:g}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(words)}</text>'


def bar(left: float, top: float, length: float, colour: str) -> str:
    return f'<rect x="{left:g}" y="{top}" width="{length:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def chart(title: str, series: Mapping[str, Mapping[str, float]]) -> str:
    """Each series has a speed-up for each workload, and a bar in that workload's row."""
    names = list(next(iter(series.values())))
    longest = math.ceil(max(max(speedups.values()) for speedups in series.values()) + 0.5)
    pitch = BAR * len(series) + GAP
    floor = TOP + pitch * len(names)

    def x(speedup: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * speedup / longest, 1)

    parts = [f"<title>{escape(title)}</title>", text(title, WIDTH / 2, 17, "middle", 14)]
    for tick in range(0, longest + 1, math.ceil(longest / 10)):
        parts.append(f'<path d="M{x(tick)} {TOP - GAP}V{floor}" stroke="{INK}" opacity="0.2"/>')
        parts.append(text(f"{tick}×", x(tick), floor + 17, "middle"))
    for row, name in enumerate(names):
        parts.append(text(name, LEFT - 10, TOP + pitch * (row + 0.5), "end"))
    for place, (label, speedups) in enumerate(series.items()):
        colour, legend = COLOURS[place], WIDTH / 2 + 130 * place
        parts += [bar(legend, 35, 18, colour), text(label, legend + 24, 44)]
        for row, name in enumerate(names):
            top, end = TOP + pitch * row + BAR * place, x(speedups[name])
            parts.append(bar(LEFT, top, end - LEFT, colour))
            parts.append(text(f"{speedups[name]:.1f}", end + 5, top + 9, size=11))
    parts.append(f'<path d="M{x(1)} 49V{floor}" stroke="{INK}" stroke-dasharray="4 3"/>')
    parts.append(text("equal speed", x(1), 44, "middle"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {floor + BOTTOM}"'
        f' width="{WIDTH}" font-family="system-ui, sans-serif" fill="{INK}">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
