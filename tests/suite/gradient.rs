//! The gradient.

use arrayfuse::{Array, DType, Result, eval, s};

use crate::support::{Dice, Model, TUNED, assert_values, counts, floats, sized};

/// Checks the gradients of `x` along `axes`, evaluated together.
#[track_caller]
fn check(x: &Array, axes: &[usize]) {
    let gradients: Vec<_> = axes.iter().map(|&axis| x.gradient(axis).unwrap()).collect();
    eval(&gradients).unwrap();
    let model = Model::of(x);
    for (&axis, gradient) in axes.iter().zip(&gradients) {
        let case =
            format!("{} {:?} with strides {:?}, axis {axis}", x.dtype(), x.shape(), x.strides());
        model.gradient(axis).assert_matches(gradient, &case);
    }
}

#[test]
fn matches_the_definition_around_every_tile_size() {
    let mut dice = Dice(2);
    let lengths = [
        1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257,
        1023, 1024, 1025,
    ];
    for dtype in TUNED {
        for len in lengths {
            let other = dice.pick(&lengths[..14]);
            check(&dice.model(&[len, other], dtype).to_array(dtype), &[0, 1]);
            check(&dice.model(&[other, len], dtype).to_array(dtype), &[0, 1]);
        }
    }
}

#[test]
fn takes_any_axes_of_any_view() -> Result<()> {
    for dtype in TUNED {
        let x = Dice(3).model(&[5, 12, 40], dtype).to_array(dtype);
        for axes in [&[0][..], &[1], &[2], &[0, 2], &[1, 0], &[0, 1, 2]] {
            check(&x, axes);
        }
        for view in [
            x.slice(s![1.., 1..-1, 3..])?,
            x.slice(s![..;-1, ..;3, ..;-2])?,
            x.permute([2, 0, 1])?,
            x.slice(s![.., ..1])?.broadcast_to([5, 3, 40])?,
        ] {
            check(&view, &[1, 2]);
        }
    }
    Ok(())
}

#[test]
fn takes_every_dtype() {
    for &dtype in DType::ALL {
        check(&Dice(4).model(&[6, 35], dtype).to_array(dtype), &[0, 1]);
    }
}

#[test]
fn covers_lengths_past_the_grid_limit() -> Result<()> {
    let long = 65_535 * 8 + 1;
    for &dtype in sized(&TUNED[..1], &TUNED) {
        let ones = Array::ones([long, 2], dtype)?;
        for axis in 0..2 {
            assert_values(ones.gradient(axis)?.abs().sum(..)?.cast(DType::F64), &[0.0]);
        }
        for shape in [[long, 2], [2, long]] {
            check(&Dice(5).model(&shape, dtype).to_array(dtype), &[0, 1]);
        }
    }
    Ok(())
}

#[test]
fn both_gradients_and_their_tail_are_one_launch() -> Result<()> {
    for dtype in [DType::F32, DType::C64, DType::I16] {
        let x = Dice(6).model(&[40, 50], dtype).to_array(dtype);
        for x in [x.t(), x] {
            let (dy, dx) = (x.gradient(0)?, x.gradient(1)?);
            let profile = counts(|| eval(&[&dy, &dx]));
            assert_eq!(
                (profile.launches, profile.allocated_bytes),
                (1, 2 * 2000 * dy.dtype().size())
            );
            let slope = x.gradient(1)?.abs().hypot(x.gradient(0)?.abs()).atan();
            assert_eq!(counts(|| slope.eval()).launches, 1);
        }
    }
    Ok(())
}

#[test]
fn a_tail_is_stored_once_before_a_fold_or_a_broadcast() -> Result<()> {
    let x = Dice(6).model(&[40, 50], DType::F32).to_array(DType::F32);
    let slope = || Ok::<_, arrayfuse::Error>(x.gradient(0)?.hypot(x.gradient(1)?));
    let folded = counts(|| slope()?.max(0)?.eval());
    assert!(folded.launches == 2 && folded.allocated_bytes < 2 * 8000, "{folded}");
    let tint = floats([0.2, 0.5, 0.3]);
    let tinted = counts(|| (slope()?.unsqueeze(2)? * tint).eval());
    assert_eq!((tinted.launches, tinted.allocated_bytes), (2, 8000 + 3 * 8000));
    Ok(())
}
