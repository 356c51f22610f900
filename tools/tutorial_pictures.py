"""Draws the tutorial's pictures from the arrays that its own code makes."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from matplotlib import pyplot  # type: ignore[import-not-found]
from numpy.typing import ArrayLike

DOCS = Path(__file__).parents[1] / "docs"


class Panel(NamedTuple):
    title: str
    values: ArrayLike
    colours: str
    limits: tuple[float, float]


def surface(title: str, heights: ArrayLike, reach: float) -> Panel:
    return Panel(title, heights, "Blues_r", (-reach, reach))


def bottom(title: str, depths: ArrayLike) -> Panel:
    """Sandbanks are brown, and holes are green."""
    return Panel(title, depths, "BrBG", (0.65, 1.35))


def slope(title: str, gradient: ArrayLike) -> Panel:
    """Brown where the guess should be shallower, to match `bottom`."""
    reach = 0.7 * float(numpy.abs(gradient).max())
    return Panel(title, gradient, "BrBG_r", (-reach, reach))


def draw(name: str, *panels: Panel) -> None:
    size = (8.8, 8.8 / len(panels) + 0.3)
    figure, row = pyplot.subplots(1, len(panels), figsize=size, layout="constrained")
    for axes, (title, values, colours, limits) in zip(row, panels, strict=True):
        axes.imshow(values, colours, clim=limits, origin="lower", interpolation="bicubic")
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(DOCS / "tutorial" / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 85})


def main() -> None:
    page: dict[str, Any] = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL):
        exec(block, page)

    drop, rain, photo, depth = page["drop"], page["rain"], page["photo"], page["true_depth"]
    truth, recovered = bottom("The true depth", depth), bottom("The recovered depth", page["guess"])
    draw(
        "goal",
        surface("Where the rain fell", rain, 1),
        surface("The photograph", photo - photo.mean(), 0.45),
        recovered,
    )
    rings = [
        surface(f"After {steps} steps", page["advance"](drop, drop, depth, steps)[1], 0.14)
        for steps in (40, 100, 160)
    ]
    draw("waves", truth, *rings)
    first = page["np"].grad(page["misfit"])(page["flat"])
    gradients = slope("The first gradient", first), slope("Blurred", page["blur"](first))
    draw("recovery", *gradients, recovered, truth)


if __name__ == "__main__":
    main()
