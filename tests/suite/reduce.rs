//! Reductions.

use arrayfuse::{Array, DType, Keep, Result, f16, s};

use crate::support::{Dice, Model, TUNED, assert_error, assert_values, counts, floats, sized};

const NAN: f32 = f32::NAN;

#[test]
fn matches_the_definition_over_any_axes_of_any_view() -> Result<()> {
    let x = Dice(15).model(&[5, 38, 67], DType::F32).to_array(DType::F32);
    for view in [
        x.clone(),
        x.permute([2, 0, 1])?,
        x.slice(s![..;-2, 1.., ..;3])?,
        x.slice(s![.., ..1])?.broadcast_to([5, 4, 67])?,
    ] {
        let model = Model::of(&view);
        for axes in [&[0usize][..], &[1], &[2], &[0, 1], &[2, 0], &[0, 1, 2], &[]] {
            let case = format!("strides {:?}, axes {axes:?}", view.strides());
            axes.iter()
                .fold(model.clone(), |model, &axis| model.sum(axis))
                .assert_matches(&view.sum(Keep(axes))?, &case);
            axes.iter()
                .fold(model.clone(), |model, &axis| model.max(axis))
                .assert_matches(&view.max(Keep(axes))?, &case);
        }
    }
    Ok(())
}

#[test]
fn long_short_and_thin_shapes() -> Result<()> {
    let long = sized(20_011, 300_007);
    for dtype in TUNED {
        for shape in [[long, 3], [3, long], [131, 257], [1, 1]] {
            let model = Dice(16).model(&shape, dtype);
            let x = model.to_array(dtype);
            for axis in 0..2 {
                model.sum(axis).assert_matches(
                    &x.sum(Keep(axis))?,
                    &format!("{dtype} {shape:?}, axis {axis}"),
                );
            }
            model.sum(0).sum(1).assert_matches(&x.sum(Keep(..))?, &format!("{dtype} {shape:?}"));
        }
    }
    Ok(())
}

#[test]
fn axes_can_be_given_in_many_ways() -> Result<()> {
    let x = Array::ones([2, 3, 4], DType::F32)?;
    for sum in [
        x.sum([1, 2])?,
        x.sum(1..3)?,
        x.sum(1..=2)?,
        x.sum(vec![-1isize, -2])?,
        x.sum(&[2usize, 1][..])?,
    ] {
        assert_values(sum, &[12f32, 12.]);
    }
    assert_eq!(x.sum(Keep(-1))?.shape(), [2, 3, 1]);
    assert_eq!(Array::ones([2; 8], DType::U8)?.sum(0..0)?, Array::ones([2; 8], DType::I64)?);
    assert_error!(x.sum([0, -3]), Axis, "twice");
    assert_error!(x.max(-4), Axis, "max", "-4", "rank 3");
    Ok(())
}

#[test]
fn result_dtypes() -> Result<()> {
    assert_values(Array::from([200u8, 200]).sum(..)?, &[400i64]);
    assert_values(Array::from([true, true]).sum(..)?, &[2i64]);
    assert_values(Array::from([u64::MAX, 2]).sum(..)?, &[1u64]);
    assert_values(Array::from([-100i8, 100, 3]).prod(..)?, &[-30_000i64]);
    assert_values(Array::ones([4096], DType::F16)?.sum(..)?, &[f16::from_f32(4096.0)]);
    for &dtype in DType::ALL {
        let x = Array::from([1u8, 0, 1]).cast(dtype);
        assert_eq!((x.min(..)?.dtype(), x.max(..)?.dtype()), (dtype, dtype));
        assert_values((x.max(..)?.cast(DType::U8) << 1) + x.min(..)?.cast(DType::U8), &[2u8]);
    }
    Ok(())
}

#[test]
fn nan_wins_and_the_first_extreme_is_found() -> Result<()> {
    let x = Array::from([[3., NAN, 1., NAN], [2., 5., 5., 2.]]);
    assert_values(x.min(1)?, &[NAN, 2.]);
    assert_values(x.max(0)?, &[3., NAN, 5., NAN]);
    assert_values(x.argmin(1)?, &[1i64, 0]);
    assert_values(x.argmax(-1)?, &[1i64, 1]);
    assert_values(x.argmax(0)?, &[0i64, 0, 1, 0]);
    assert_values(floats([0.0, -0.0]).argmin(0)?, &[0i64]);
    let plateau = Array::arange(100_000, DType::F32)?.minimum(70_001);
    assert_values(plateau.argmax(0)?, &[70_001i64]);
    Ok(())
}

#[test]
fn sums_are_as_good_as_pairwise() -> Result<()> {
    let n = sized(1 << 19, 1 << 24);
    let tenths = Array::full([n, 2], 0.1f32)?;
    tenths.eval()?;
    let exact = n as f64 * f64::from(0.1f32);
    assert!(tenths.sum(0)?.cast(DType::F64).allclose(exact, 1e-6, 0.0)?);
    assert!(tenths.sum(..)?.cast(DType::F64).allclose(2.0 * exact, 1e-6, 0.0)?);
    Ok(())
}

#[test]
fn the_head_is_fused() -> Result<()> {
    let x = Dice(17).model(&[100, 1000], DType::F32).to_array(DType::F32);
    let profile = counts(|| (&x - x.flip(0)?).square().sum(..)?.eval());
    assert_eq!(profile.launches, 1);
    assert!(profile.allocated_bytes < x.len(), "{profile}");
    Ok(())
}

#[test]
fn bits_do_not_depend_on_alignment() -> Result<()> {
    let x = Array::arange(5001, DType::F32)?.sin();
    x.eval()?;
    let (offset, aligned) = (x.slice(s![1..])?, x.slice(s![1..])? * 1.0);
    aligned.eval()?;
    assert_eq!(offset.sum(..)?, aligned.sum(..)?);
    Ok(())
}

#[test]
fn a_position_among_several_axes_is_row_major_whatever_the_strides() -> Result<()> {
    let x = Array::from([[[0, 9], [9, 1]], [[2, 3], [9, 0]]]).permute([2, 1, 0])?;
    assert_values(x.argmax(..)?, &[2i64]);
    assert_values(x.argmin([2, 0])?, &[0i64, 3]);
    assert_eq!(x.argmin(Keep([0, 2]))?.shape(), [1, 2, 1]);
    assert_values(x.argmax([0; 0])?, &[0i64; 8]);
    assert_values(Array::scalar(5).argmax(..)?, &[0i64]);

    let empty = Array::zeros([0, 2, 3], DType::F32)?;
    assert_eq!(empty.argmax([1, 2])?.shape(), [0]);
    assert_error!(empty.argmax(..), Shape, "argmax", "[0, 2, 3]");
    Ok(())
}
