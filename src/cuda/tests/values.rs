//! Every path through the skeletons gives the reference's values.

use super::{LINES, PLAIN, STRAINED};
use crate::{
    dtype::DType::{self, *},
    kernel::{
        Access, BinaryOp, Boundary, Edge, Extent, ReduceOp,
        testing::{
            Rig, Sketch,
            inputs::{Draw, buffer_len, fraction, inputs, small},
            samples,
        },
    },
};

/// A dtype of each size.
const SIZES: [DType; 5] = [U8, F16, F32, F64, C64];
const BOUNDARIES: [Boundary; 4] =
    [Boundary::Wrap, Boundary::Clamp, Boundary::Reflect, Boundary::Zero];

#[test]
#[ignore = "needs a CUDA device"]
fn flat_maps_reach_their_last_element() {
    for dtype in SIZES {
        for len in [1, 2, 3, 15, 16, 17, 1023, 1025, 4099] {
            PLAIN.check(&samples::chain(&[len], dtype), small);
        }
    }
    STRAINED.check(&samples::chain(&[9001], F32), small);
}

#[test]
#[ignore = "needs a CUDA device"]
fn runs_start_at_any_alignment_in_either_direction() {
    for dtype in [U8, F16, F32, F64] {
        for (gap, len) in
            (1..16).step_by(2).chain([2, 6]).zip([1, 5, 16, 33, 70].into_iter().cycle())
        {
            let mut sketch = Sketch::new(&[len], 1);
            let sum = sketch.sum(&[sketch.strided(&[1], gap), sketch.strided(&[-1], gap)], dtype);
            PLAIN.check(&sketch.map(&[sum]), small);
        }
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn views_are_read_on_whole_and_ragged_rows() {
    for shape in [[2, 3], [3, 160], [70, 160], [37, 131], [300, 3]] {
        for dtype in [U8, F32, C64] {
            PLAIN.check(&samples::views(shape, dtype), small);
        }
        STRAINED.check(&samples::views(shape, F32), small);
    }
    let mut sketch = Sketch::new(&[2, 3, 2, 3, 2, 3, 2, 3], 1);
    let sum = sketch.sum(&[sketch.strided(&[1, 2, -6, 12, 0, 72, 216, 432], 1)], F32);
    PLAIN.check(&sketch.map(&[sum]), small);
}

#[test]
#[ignore = "needs a CUDA device"]
fn transposes_cross_ragged_tiles() {
    for dtype in SIZES {
        for shape in [[67, 131], [3, 1101], [601, 13]] {
            PLAIN.check(&samples::transpose(shape, dtype), small);
        }
    }
    let mut sketch = Sketch::new(&[2, 33, 3, 45], 1);
    let strides = [[5000, 1, 1500, 33], [0, -1, 0, -35], [0, 50, 0, 1]];
    let sum = sketch.sum(&strides.map(|strides| sketch.strided(&strides, 1)), F32);
    STRAINED.check(&sketch.map(&[sum]), small);
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_part_is_written_and_nothing_around_it() {
    let parts: [(&[usize], &[isize], isize); 9] = [
        (&[1], &[1], 3),
        (&[1101], &[1], 16),
        (&[1101], &[1], 5),
        (&[1101], &[-1], 2),
        (&[300], &[-3], 1),
        (&[9, 48], &[-64, 1], 16),
        (&[9, 48], &[51, 1], 0),
        (&[40, 37], &[40, 1], 4),
        (&[5, 7, 19], &[200, -25, -1], 1),
    ];
    for (shape, strides, gap) in parts {
        for (cuda, dtype) in [(&PLAIN, U8), (&PLAIN, F32), (&STRAINED, F64)] {
            let kernel = &samples::part(shape, strides, gap, dtype);
            let mut buffers = inputs(kernel, small);
            buffers[0] = vec![200.0.into(); buffer_len(kernel, &kernel.accesses[0])];
            cuda.check_on(kernel, &buffers);
        }
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn philox_gives_the_known_answers_of_random123() {
    // Two words of each of the three cases.
    let bytes = |words: [u32; 6]| bytemuck::cast_slice(&words).to_vec();
    let cases = |first, second| bytes([0, 0, u32::MAX, u32::MAX, first, second]);
    let (low, high) = (cases(0x243f6a88, 0x85a308d3), cases(0x13198a2e, 0x03707344));
    let buffers = [Vec::new(), Vec::new(), low, high, cases(0xa4093822, 0x299f31d0)];
    let expected = [
        bytes([0x6627e8d5, 0xe169c58d, 0x408f276d, 0x41c83b0e, 0xd16cfe09, 0x94fdcceb]),
        bytes([0xbc57ac4c, 0x9b00dbd8, 0xa20bc7c6, 0x6d5451fd, 0x5001e420, 0x24126ea1]),
    ];
    assert_eq!(PLAIN.run_on_bytes(&samples::philox(3), &buffers, &[]), expected);
}

#[test]
#[ignore = "needs a CUDA device"]
fn edges_fold_from_any_distance() {
    for boundary in BOUNDARIES {
        for shape in [[2, 2], [5, 24], [7, 37]] {
            PLAIN.check(&samples::stencil(shape, boundary, F32), small);
        }
        for (start, len) in [(-50, 1), (-50, 2), (-31, 13), (-5, 40), (3, 40), (95, 30)] {
            for cuda in [&PLAIN, &STRAINED] {
                let mut sketch = Sketch::new(&[90], 1);
                let edges = vec![Edge { axis: 0, start, len, boundary }];
                let backwards = Access {
                    offset: len as isize,
                    edges: edges.clone(),
                    ..sketch.strided(&[-1], 0)
                };
                let sum = sketch.sum(&[Access { edges, ..sketch.dense() }, backwards], F32);
                cuda.check(&sketch.map(&[sum]), small);
            }
        }
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn results_of_several_sizes_share_a_map() {
    for shape in [[9, 20], [9, 21]] {
        let mut sketch = Sketch::new(&shape, 4);
        let position = sketch.position(sketch.strided(&[3, -2], -7));
        let bytes = sketch.load(sketch.strided(&[23, 1], 1), U8);
        let results = [position, bytes, sketch.expr.cast(bytes, Bool), sketch.scalar(F16)];
        PLAIN.check(&sketch.map(&results), small);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn gathers_take_rows_and_items() {
    for shape in [&[1][..], &[2051], &[67, 32], &[67, 35], &[67, 3]] {
        for (dtype, index_dtype) in [(U8, I32), (F32, I64), (C32, I32), (C64, I64)] {
            PLAIN.check(&samples::gather(shape, 19, dtype, index_dtype), small);
        }
        STRAINED.check(&samples::gather(shape, 19, F32, I32), small);
    }
    // Along a middle axis of a mirrored source, by an index that is computed from a gather.
    let mut sketch = Sketch::new(&[3, 10, 12], 1);
    let index = sketch.load(sketch.strided(&[0, 1, 0], 0), I32);
    let index = sketch.gather(sketch.strided(&[0; 3], 0), Extent { len: 5, stride: 1 }, index, I32);
    let shift = sketch.position(sketch.strided(&[0; 3], -60));
    let shift = sketch.expr.cast(shift, I32);
    let index = sketch.expr.binary(BinaryOp::Add, index, shift);
    let source = sketch.strided(&[780, 0, -1], 0);
    let result = sketch.gather(source, Extent { len: 60, stride: 13 }, index, F32);
    PLAIN.check(&sketch.map(&[result]), small);
}

#[test]
#[ignore = "needs a CUDA device"]
fn gradients_find_near_and_far_neighbours() {
    let matrices =
        [[2, 2], [9, 33], [33, 8], [3001, 2], [2, 3001], [19, 260], [37, 523], [40, 528]];
    for shape in matrices {
        for (axes, dtype) in [(&[0][..], F32), (&[1, 0], F32), (&[0, 1], C64), (&[0, 1], F16)] {
            PLAIN.check(&samples::gradient(&shape, axes, dtype), small);
        }
        STRAINED.check(&samples::gradient(&shape, &[0, 1], F64), small);
    }
    for shape in [[5, 101, 3], [18, 19, 72], [18, 19, 135], [3, 2, 401], [4, 90, 20], [9, 86, 6]] {
        for axes in [&[1][..], &[0, 1], &[2, 0]] {
            PLAIN.check(&samples::gradient(&shape, axes, F32), small);
        }
        STRAINED.check(&samples::gradient(&shape, &[0, 1], F32), small);
    }
    for len in [2, 5, 5089, 11_001] {
        PLAIN.check(&samples::gradient(&[len], &[0], F32), small);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn gradients_take_any_source() {
    for (strides, dtype) in [([301, 1], U8), ([-300, -1], F32), ([1, 20], C32), ([0, 2], Bool)] {
        let sketch = Sketch::new(&[20, 300], 2);
        let source = sketch.strided(&strides, 1);
        PLAIN.check(&sketch.gradient(source, dtype, &[0, 1]), small);
    }
}

fn check_folds(op: ReduceOp, dtypes: &[DType], draw: Draw) {
    for [outer, len, inner] in LINES {
        let shape = [outer, len, inner];
        let shape = &shape[usize::from(outer == 1)..2 + usize::from(inner > 1)];
        let axis = usize::from(outer > 1);
        for &dtype in dtypes {
            PLAIN.check(&samples::reduce(shape, axis..axis + 1, op, dtype), draw);
        }
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn sums_and_products_take_each_value_once() {
    check_folds(ReduceOp::Sum, &[F32, C64], small);
    check_folds(ReduceOp::Prod, &[I64], |bits| {
        if bits % 4000 == 0 { 2.0 } else { (bits & 2) as f64 - 1.0 }
    });
}

#[test]
#[ignore = "needs a CUDA device"]
fn searches_find_the_first_nan_or_best() {
    let rare_nan = |bits| if bits % 30_011 == 0 { f64::NAN } else { (bits % 20_000) as f64 };
    check_folds(ReduceOp::ArgMax, &[F32], rare_nan);
    check_folds(ReduceOp::Max, &[I8], |bits| -small(bits) - 9.0);
    for (op, dtype) in [(ReduceOp::ArgMin, C32), (ReduceOp::Min, F64), (ReduceOp::ArgMin, Bool)] {
        STRAINED.check(&samples::reduce(&[2, 1100, 35], 1..2, op, dtype), small);
    }
    // Values that equal a fold's identity still have positions.
    PLAIN.check(&samples::reduce(&[5, 99], 1..2, ReduceOp::ArgMin, F32), |_| f64::INFINITY);
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_sum_has_the_same_bits_however_it_is_read() {
    for (inner, strides) in [(1, [1001 * 37, 37, 1, 0]), (6, [1001 * 222, 222, 6, 1])] {
        let rank = |of: usize| of - usize::from(inner == 1);
        let plain = samples::reduce(&[2, 1001 * 37, inner][..rank(3)], 1..2, ReduceOp::Sum, F32);
        let mut buffers = inputs(&plain, fraction);
        let expected = PLAIN.run(&plain, &buffers);

        // Misaligned, with the reduced axes split, and with more to compute.
        let mut sketch = Sketch::new(&[2, 1001, 37, inner][..rank(4)], 1);
        let wide = sketch.load(sketch.strided(&strides[..rank(4)], 1), F64);
        let value = sketch.expr.cast(wide, F32);
        buffers[1].insert(0, 0.0.into());
        assert_eq!(STRAINED.run(&sketch.reduce(ReduceOp::Sum, 1..3, value), &buffers), expected);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_long_sum_does_not_drift() {
    let kernel = samples::reduce(&[1 << 20], 0..1, ReduceOp::Sum, F32);
    let sum = PLAIN.run(&kernel, &inputs(&kernel, |_| 0.1))[0][0].re;
    let exact = f64::from(0.1f32) * f64::from(1 << 20);
    assert!((sum / exact - 1.0).abs() < 2.0 * f64::from(f32::EPSILON), "{sum}");
}
