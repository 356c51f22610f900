//! Rolling, padding, joining, tiling and masking.

use arrayfuse::{Array, DType, Pad, Result, s};

use crate::support::{Dice, assert_error, assert_values, counts};

#[test]
fn roll_wraps_any_shift() -> Result<()> {
    let x = Array::from([1, 2, 3, 4]);
    assert_values(x.roll(1, 0)?, &[4, 1, 2, 3]);
    assert_values(x.roll(-5, 0)?, &[2, 3, 4, 1]);
    assert_values(x.roll(usize::MAX, 0)?, &[2, 3, 4, 1]);
    assert_values(x.roll(1, 0)?.flip(0)?, &[3, 2, 1, 4]);
    Ok(())
}

#[test]
fn pad_continues_an_axis_as_far_as_asked() -> Result<()> {
    let x = Array::from([1, 2, 3]);
    assert_values(x.pad(&[(2, 1)], Pad::Zero)?, &[0, 0, 1, 2, 3, 0]);
    assert_values(x.pad(&[(2, 1)], Pad::Edge)?, &[1, 1, 1, 2, 3, 3]);
    assert_values(x.pad(&[(4, 4)], Pad::Wrap)?, &[3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1]);
    assert_values(x.pad(&[(2, 1)], Pad::Zero)?.slice(s![0])?, &[0]);

    let empty = Array::zeros([0, 1], DType::I32)?;
    assert_values(empty.pad(&[(1, 1), (0, 0)], Pad::Zero)?, &[0, 0]);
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

#[test]
fn concat_and_stack_promote_and_fill_every_part() -> Result<()> {
    let (a, b) = (Array::from([[1u8, 2], [3, 4]]), Array::from([[-1i8], [-2]]));
    assert_values(
        Array::concat(&[&a, &b, &a.slice(s![.., ..0])?, &a.t()], -1)?,
        &[1i16, 2, -1, 1, 3, 3, 4, -2, 2, 4],
    );
    assert_values(Array::stack(&[&a, &(&a * 10)], 1)?, &[1u8, 2, 10, 20, 3, 4, 30, 40]);
    let scalars: Vec<Array> = (0..300).map(Array::scalar).collect();
    assert_eq!(Array::stack(&scalars, 0)?, Array::arange(300, DType::I32)?);
    assert_error!(Array::concat(&[&a, &b], 0), Shape, "[2, 2] and [2, 1]");
    assert_error!(Array::stack(&[&a, &b], 0), Shape, "stack");
    assert_error!(Array::concat(&scalars[..0], 0), Shape, "empty");
    assert_error!(Array::concat(&scalars, 0), Axis);
    Ok(())
}

#[test]
fn pieces_are_computed_straight_into_place() {
    let x = Dice(29).model(&[20, 33], DType::F32).to_array(DType::F32);
    let profile = counts(|| Array::concat(&[x.sin(), x.flip(1)? * 2.0], 1)?.eval());
    assert_eq!((profile.launches, profile.allocated_bytes), (1, 2 * 4 * x.len()));
}

#[test]
fn tile_follows_numpy() -> Result<()> {
    let r = Array::from([[1, 2]]) + 1;
    assert_eq!(Array::from([1, 2]).tile([2, 2])?, Array::from([[1, 2, 1, 2], [1, 2, 1, 2]]));
    assert_eq!(Array::from([[1], [2]]).tile([2])?, Array::from([[1, 1], [2, 2]]));
    assert_values(r.tile([3, 0, 1])?, &[0; 0]);
    assert_error!(r.tile([1, usize::MAX]), Shape, "limit");
    Ok(())
}

#[test]
fn triangles_and_differences() -> Result<()> {
    let x = Array::from([[1., 2., f32::NAN], [4., 5., 6.]]);
    assert_values(x.tril(0)?, &[1f32, 0., 0., 4., 5., 0.]);
    assert_values(x.t().triu(-1)?, &[1f32, 4., 2., 5., 0., 6.]);
    assert_eq!(Array::from([1, 2]).tril(0)?, Array::from([[1, 0], [1, 2]]));
    assert_values(Array::from([true, true, false]).diff(0)?, &[false, true]);
    assert_eq!(x.slice(s![..0])?.diff(0)?.shape(), [0, 3]);
    Ok(())
}

#[test]
fn repeat_copies_each_element_along_any_axis_of_any_rank() -> Result<()> {
    let x = Array::from([[1, 2, 3], [4, 5, 6]]);
    assert_values(x.repeat(2, 0)?, &[1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6]);
    assert_values(x.t().repeat(2, -1)?, &[1, 1, 4, 4, 2, 2, 5, 5, 3, 3, 6, 6]);
    let deep = x.t().reshape([1, 1, 3, 1, 1, 1, 2, 1])?.repeat(2, 2)?;
    assert_eq!(deep.shape(), [1, 1, 6, 1, 1, 1, 2, 1]);
    assert_values(deep, &[1, 4, 1, 4, 2, 5, 2, 5, 3, 6, 3, 6]);

    assert_eq!(x.repeat(0, 1)?.shape(), [2, 0]);
    assert_eq!(x.repeat(0, 1)?.repeat(usize::MAX, 1)?.shape(), [2, 0]);
    assert_error!(x.repeat(2, 2), Axis, "repeat");
    assert_error!(x.repeat(usize::MAX, 0), Shape, "repeat", "2^58");

    let cost = crate::support::counts(|| (x.square().repeat(3, 1)? + 1).eval());
    assert_eq!(cost.launches, 1);
    Ok(())
}
