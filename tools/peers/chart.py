"""The speed-ups as an SVG bar chart. Its greys and bars are legible on light and on dark pages."""

import math
from xml.sax.saxutils import escape

from .contest import Row

WIDTH, LEFT, RIGHT = 720, 110, 130
TOP, PITCH, BAR, BOTTOM = 34, 24, 15, 28
INK, GAIN, LOSS = "#777f88", "#2f81f7", "#e0651a"


def chart(rows: list[Row], title: str) -> str:
    """The axis is logarithmic, and bars start at parity, so a loss points left."""
    bars = [(row, row.speedup) for row in rows if row.speedup]
    powers = [math.log2(speedup) for _, speedup in bars]
    low, high = math.floor(min([-1, *powers])), math.ceil(max([1, *powers]))
    floor = TOP + PITCH * len(bars)

    def x(power: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (power - low) / (high - low), 1)

    def text(words: str, across: float, down: float, anchor: str) -> str:
        return f'<text x="{across:g}" y="{down}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [f"<title>{escape(title)}</title>", text(title, WIDTH / 2, 16, "middle")]
    for tick in range(low, high + 1):
        opacity = 0.2 if tick else 1
        parts.append(f'<path d="M{x(tick)} {TOP - 4}V{floor}" stroke="{INK}" opacity="{opacity}"/>')
        parts.append(text(f"{2.0**tick:g}×", x(tick), floor + 18, "middle"))
    for place, ((row, speedup), power) in enumerate(zip(bars, powers, strict=True)):
        top, (start, end) = TOP + PITCH * place, sorted([x(0), x(power)])
        peer = min(row.theirs, key=row.theirs.__getitem__)
        parts += [
            text(row.name, LEFT - 12, top + 12, "end"),
            f'<rect x="{start}" y="{top}" width="{end - start:.1f}" height="{BAR}"'
            f' fill="{GAIN if speedup >= 1 else LOSS}"/>',
            text(f"{speedup:.2f}× {peer}", end + 6, top + 12, "start"),
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {floor + BOTTOM}"'
        f' width="{WIDTH}" font-family="system-ui, sans-serif" font-size="13" fill="{INK}">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
