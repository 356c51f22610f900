//! Rolling and padding.

use arrayfuse::{Array, DType, Pad, Result, s};

use crate::support::{Dice, assert_error, assert_values, counts};

#[test]
fn roll_wraps_any_shift() -> Result<()> {
    let x = Array::from([1, 2, 3, 4]);
    assert_values(x.roll(1, 0)?, &[4, 1, 2, 3]);
    assert_values(x.roll(-5, 0)?, &[2, 3, 4, 1]);
    assert_values(x.roll(usize::MAX, 0)?, &[2, 3, 4, 1]);
    assert_values(x.roll(1, 0)?.flip(0)?, &[3, 2, 1, 4]);
    assert_eq!(Array::zeros([0, 3], DType::F32)?.roll(1, 0)?.shape(), [0, 3]);
    Ok(())
}

#[test]
fn pad_continues_an_axis_as_far_as_asked() -> Result<()> {
    let x = Array::from([1, 2, 3]);
    assert_values(x.pad(&[(2, 1)], Pad::Zero)?, &[0, 0, 1, 2, 3, 0]);
    assert_values(x.pad(&[(2, 1)], Pad::Edge)?, &[1, 1, 1, 2, 3, 3]);
    assert_values(x.pad(&[(4, 4)], Pad::Wrap)?, &[3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]);
    assert_values(x.pad(&[(5, 4)], Pad::Reflect)?, &[2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]);
    assert_values(Array::from([7]).pad(&[(2, 2)], Pad::Reflect)?, &[7; 5]);
    assert_values(x.pad(&[(2, 1)], Pad::Zero)?.slice(s![0])?, &[0]);

    let empty = Array::zeros([0, 1], DType::I32)?;
    assert_values(empty.pad(&[(1, 1), (0, 0)], Pad::Zero)?, &[0, 0]);
    assert_error!(empty.pad(&[(1, 1), (0, 0)], Pad::Edge), Shape, "axis 0");
    assert_error!(x.pad(&[], Pad::Zero), Shape, "[3]");
    assert_error!(x.pad(&[(usize::MAX, 1)], Pad::Zero), Shape, "limit");
    Ok(())
}

#[test]
fn stencils_are_one_launch() -> Result<()> {
    let model = Dice(19).model(&[33, 70], DType::F32);
    let u = model.to_array(DType::F32);
    let rolled = |shift: i64, axis: usize| {
        model.take(axis, &(0..model.shape[axis] as i64).map(|at| at - shift).collect::<Vec<_>>())
    };
    let expected = [rolled(1, 0), rolled(-1, 0), rolled(1, 1), rolled(-1, 1)]
        .iter()
        .fold(model.map(|x| x * -4.0), |sum, x| sum.zip(x, |a, b| a + b));

    let by_roll = u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)? - 4.0 * &u;
    let p = u.pad(&[(1, 1), (1, 1)], Pad::Wrap)?;
    let by_pad = p.slice(s![..-2, 1..-1])?
        + p.slice(s![2.., 1..-1])?
        + p.slice(s![1..-1, ..-2])?
        + p.slice(s![1..-1, 2..])?
        - 4.0 * &u;
    for laplacian in [by_roll, by_pad] {
        let profile = counts(|| laplacian.eval());
        assert_eq!((profile.launches, profile.allocated_bytes), (1, 4 * u.len()));
        expected.assert_matches(&laplacian, "five-point stencil");
    }
    assert_eq!(counts(|| (u.roll(1, 0)?.roll(1, 1)? + &u).eval()).launches, 1);
    Ok(())
}
