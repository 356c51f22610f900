"""What `images.py` times: calls to libaf, each with those to `scipy.ndimage` that do its job."""

import math
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_float, c_int64
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module

import numpy as np
from libaf import CODES, Argument
from peers.inputs import Array, uniform

ndimage = import_module("scipy.ndimage")

SIDE = 2048
AF_PAD_ZERO = AF_CONV_DEFAULT = AF_CONV_AUTO = 0
# The `af_interp_type`, and the order of SciPy's spline.
METHODS = {"nearest": (0, 0), "bilinear": (2, 1), "bicubic": (7, 3)}

Spelling = Callable[[], Array | list[Array]]
# Takes the options that all the transforms share.
Peer = Callable[..., dict[str, Spelling]]


@dataclass(frozen=True)
class Case:
    name: str
    # Without its `af_`.
    function: str
    # Those after the results.
    arguments: Sequence[Argument | Array]
    # By the name of SciPy's function.
    spellings: dict[str, Spelling]
    # The most by which the answers may differ.
    tolerance: float = 0
    results: int = 1


@cache
def picture(dtype: str, noise: float = 0.2) -> Array:
    """Waves under some noise, from 0 to 1 or to 255. For `b8`, blobs that cover half of it."""
    if dtype == "b8":
        return np.asarray(ndimage.gaussian_filter(uniform(2, (SIDE, SIDE)), 8) > 0.5)
    y, x = np.ogrid[:SIDE, :SIDE]
    waves = 0.4 + 0.2 * np.sin(x / 23 + y / 57) + 0.2 * np.sin(y / 19 - x / 71)
    values = np.asarray(waves + noise * uniform(1, (SIDE, SIDE)), np.float32)
    return values if dtype == "f32" else (255 * values).astype(np.uint8)


def spelled(name: str, *arguments: object, **options: object) -> dict[str, Spelling]:
    return {name: partial(getattr(ndimage, name), *arguments, **options)}


def rank_filters() -> Iterator[Case]:
    for function, peer, dtype, sides in (
        ("medfilt", "median_filter", "f32", (3, 5, 7, 15)),
        ("medfilt", "median_filter", "u8", (3, 5, 7, 15)),
        ("minfilt", "minimum_filter", "f32", (3, 15, 63)),
        ("maxfilt", "maximum_filter", "u8", (3, 15, 63)),
    ):
        for side in sides:
            image = picture(dtype)
            arguments = image, c_int64(side), c_int64(side), AF_PAD_ZERO
            spellings = spelled(peer, image, side, mode="constant")
            yield Case(f"{function}_{side}/{dtype}", function, arguments, spellings)


def morphology() -> Iterator[Case]:
    for function, grey, binary, dtype in (
        ("erode", "minimum_filter", "binary_erosion", "f32"),
        ("dilate", "maximum_filter", "binary_dilation", "u8"),
        ("erode", "minimum_filter", "binary_erosion", "b8"),
        ("dilate", "maximum_filter", "binary_dilation", "b8"),
    ):
        for form, side in ("square", 3), ("square", 15), ("disc", 5), ("disc", 21):
            image, radius = picture(dtype), side // 2
            y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
            mask = np.hypot(x, y) <= (radius if form == "disc" else side)
            # It takes a square one axis at a time.
            spellings = spelled(grey, image, footprint=mask, mode="constant")
            if dtype == "b8":
                spellings |= spelled(binary, image, mask)
                if form == "square" and radius > 1:
                    repeated = spelled(binary, image, mask[:3, :3], iterations=radius)
                    spellings[f"{binary}, repeated"] = repeated[binary]
            arguments = image, mask.astype(image.dtype)
            yield Case(f"{function}_{form}_{side}/{dtype}", function, arguments, spellings)


def convolutions() -> Iterator[Case]:
    for dtype, tolerance in ("f32", 1e-5), ("u8", 1):
        for side in 3, 5, 9, 15:
            image, kernel = picture(dtype), uniform(3, (side, side))
            kernel /= kernel.sum()
            arguments = image, kernel, AF_CONV_DEFAULT, AF_CONV_AUTO
            spellings = spelled("convolve", image, kernel, mode="constant")
            yield Case(f"convolve_{side}/{dtype}", "convolve2", arguments, spellings, tolerance)


def gaussians() -> Iterator[Case]:
    for sigma, radius in (1, 2), (2, 6), (5, 15):
        image, taps = picture("f32"), np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
        taps = (taps / taps.sum()).astype(np.float32)
        arguments = taps, taps, image, AF_CONV_DEFAULT
        spellings = spelled("gaussian_filter", image, sigma, mode="constant", radius=radius)
        yield Case(f"gaussian_{taps.size}/f32", "convolve2_sep", arguments, spellings, 1e-5)


def edges() -> Iterator[Case]:
    def both(image: Array, output: type) -> list[Array]:
        return [ndimage.sobel(image, axis, output, "mirror") for axis in (1, 0)]

    for dtype, output, tolerance in ("f32", np.float32, 1e-5), ("u8", np.int32, 0):
        image = picture(dtype)
        spellings: dict[str, Spelling] = {"sobel": partial(both, image, output)}
        yield Case(f"sobel/{dtype}", "sobel_operator", (image, 3), spellings, tolerance, results=2)


def regions() -> Iterator[Case]:
    def labels(mask: Array, neighbours: int) -> Array:
        structure = ndimage.generate_binary_structure(2, neighbours // 4)
        return np.asarray(ndimage.label(mask, structure)[0])

    for name, mask in ("blobs", picture("b8")), ("noise", uniform(4, (SIDE, SIDE)) < 0.5):
        for neighbours in 4, 8:
            arguments = mask, neighbours, CODES[np.int32]
            spellings: dict[str, Spelling] = {"label": partial(labels, mask, neighbours)}
            yield Case(f"regions_{name}_{neighbours}/b8", "regions", arguments, spellings)


def geometry(method: str, dtype: str) -> Iterator[Case]:
    """No position lies halfway between two pixels, where rounding would choose the nearest."""
    code, order = METHODS[method]
    # The two libraries have different cubics, which agree only on a smooth image.
    image = picture(dtype, noise=0) if method == "bicubic" else picture(dtype)
    # libaf takes positions in `f32`, and truncates integers where SciPy rounds them.
    tolerance = {"nearest": 0, "bilinear": 2e-4 if dtype == "f32" else 1, "bicubic": 3e-3}[method]

    def case(name: str, function: str, ours: Sequence[Argument | Array], peer: Peer) -> Case:
        spellings = peer(order=order, prefilter=False)
        return Case(f"{name}_{method}/{dtype}", function, (image, *ours), spellings, tolerance)

    for name, side in ("shrink", SIDE * 5 // 8), ("enlarge", SIDE * 3 // 2):
        # With a diagonal it runs the loop of `zoom`, which has no form with ArrayFire's grid.
        zoom = partial(spelled, "affine_transform", image, [SIDE / side] * 2, 0, (side, side))
        yield case(name, "resize", (c_int64(side), c_int64(side), code), zoom)

    # ArrayFire keeps three decimals of the sine and the cosine, and these have no more.
    angle = math.atan2(0.28, 0.96)
    rotate = partial(spelled, "rotate", image, -math.degrees(angle), reshape=False)
    yield case("rotate", "rotate", (c_float(angle), True, code), rotate)

    x, y, same_size = 10.25, -3.625, (c_int64(SIDE), c_int64(SIDE))
    shift = partial(spelled, "shift", image, (-y, -x))
    yield case("translate", "translate", (c_float(x), c_float(y), *same_size, code), shift)

    # The rows give x and y, from x, y and 1. SciPy has y first.
    matrix = np.array([[14, 2, 0.25], [-1, 15, 2000.25]], np.float32) / 16
    affine = partial(spelled, "affine_transform", image, matrix[::-1, [1, 0, 2]])
    yield case("transform", "transform", (matrix, *same_size, code, True), affine)


def cases() -> Iterator[Case]:
    for family in rank_filters, morphology, convolutions, gaussians, edges, regions:
        yield from family()
    for method in METHODS:
        for dtype in ("f32",) if method == "bicubic" else ("f32", "u8"):
            yield from geometry(method, dtype)
