"""The arguments with which each function succeeds, where the usual ones do not serve.

The usual array is 3 by 3 ones in f32, the usual number is 0, and the usual enumerator is the first.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

F32, C32, B8, S32, U32, U8 = 0, 1, 4, 5, 6, 7
CSR, COO = 1, 3


class Sample(NamedTuple):
    """An array whose elements repeat `values`."""

    dims: Sequence[int] = (3, 3, 1, 1)
    dtype: int = F32
    values: Sequence[float] = (1.0,)


def column(*values: float, dtype: int = F32) -> Sample:
    return Sample((len(values), 1, 1, 1), dtype, values)


def each(names: str, value: float | Sample) -> dict[str, float | Sample]:
    return dict.fromkeys(names.split(), value)


VOLUME, IMAGE = (3, 3, 3, 1), Sample((9, 9, 1, 1), F32, (0, 3, 1, 9, 4))
POINTS = {"x": column(0, 4, 0, 4, 1), "y": column(0, 0, 4, 4, 2)}

# By a pattern for the name after `af_`. Where several match, the last has its way.
ARGUMENTS: dict[str, dict[str, float | Sample]] = {
    r"\w+_by_key(_nan)?": {"keys": column(0, 0, 1, dtype=S32)},
    "(sort|scan)_by_key": {"keys": Sample(dtype=S32)},
    "assign_(seq|gen)": {"rhs": column(1)},
    r"bit\w+": each("in lhs rhs", Sample(dtype=S32)),
    "constant_complex": {"type": C32},
    r"dot(_all)?|set_(union|intersect|unique)": each("lhs rhs in first second", column(1, 2)),
    "lookup": {"indices": column(0, 2)},
    "max_ragged": {"lengths": Sample((1, 3, 1, 1), U32)},
    "reorder": {"y": 1, "z": 2, "w": 3},
    r"(select|replace)\w*": {"condition": Sample(dtype=B8)},
    "tile": each("x y z w", 1),
    "topk": {"k": 2},
    # Signals.
    r"approx\w+": {**each("step step0 step1", 1), "dim1": 1},
    "convolve2_sep": each("column_filter row_filter", column(1, 2)),
    "i?fft3(_r2c)?": {"in": Sample(VOLUME)},
    r"i?fft\d?_(c2r|inplace)": each("in array", Sample(VOLUME, C32)),
    r"(min|max|med)filt\d?": each("wind_length wind_width", 3),
    # Matrices.
    "solve_lu": {"piv": column(1, 2, 3, dtype=S32)},
    r"create_sparse_array\w*": {"storage": CSR},
    "create_sparse_array": {
        **each("rows cols", 2),
        "values": column(5, 7),
        "row_idx": column(0, 1, 2, dtype=S32),
        "col_idx": column(1, 0, dtype=S32),
    },
    "create_sparse_array_from_ptr": {**each("rows cols nnz", 2), "storage": COO},
    # Images.
    r"(rgb2\w+|\w+2rgb)": {"in": Sample(VOLUME)},
    "gray2rgb": {"in": Sample()},
    "(dilate|erode)3": each("in mask", Sample(VOLUME)),
    "anisotropic_diffusion": {"conductance": 1, "iterations": 1},
    "canny": {"in": IMAGE, "sobel_window": 3},
    "confidence_cc": each("seedx seedy", column(1, dtype=U32)),
    "hist_equal": {"hist": column(4, 5, dtype=U32)},
    "histogram": {"nbins": 2},
    r"\w+_deconv": {"in": IMAGE, **each("gamma iterations relaxation", 1)},
    "mean_shift": {"iter": 1},
    "regions": {"in": Sample(dtype=B8)},
    "resize|scale": each("odim0 odim1", 2),
    "save_image_native": {"in": Sample(dtype=U8)},
    "sobel_operator": {"ker_size": 3},
    r"unwrap|wrap(_v2)?": {**each("wx sx sy", 1), "wy": 3, "ox": 3, "oy": 3},
    # Vision.
    "fast": {"in": IMAGE, "thr": 1, "arc_length": 9, "feature_ratio": 1, "edge": 3},
    "harris": {"in": IMAGE, "max_corners": 2, "block_size": 3, "k_thr": 0.04},
    "susan": {"in": IMAGE, **each("radius diff_thr geom_thr feature_ratio edge", 1)},
    "hamming_matcher": {**each("query train", Sample(dtype=U32)), "n_dist": 1},
    "nearest_neighbour": {"n_dist": 1},
    "homography": {
        **{f"{axis}_{end}": POINTS[axis] for axis in "xy" for end in ("src", "dst")},
        **each("inlier_thr iterations", 3),
    },
}


def sound_arguments(function: str) -> dict[str, float | Sample]:
    matching = (it for key, it in ARGUMENTS.items() if re.fullmatch(f"af_({key})", function))
    return {name: value for arguments in matching for name, value in arguments.items()}
