//! Rank filters, recursive filters and connected regions.

mod label;
mod rank;
mod recursive;

use arrayfuse::{Array, Connectivity, DType, Device, Dim, Pad, Program, Result, s};

use crate::support::{Dice, assert_values, floats};

#[test]
fn filters_run_in_a_program() -> Result<()> {
    let program = Program::builder().parameter("x", DType::F32, [Dim::range(1, 8)]).build(|p| {
        let x = &p["x"];
        Ok(vec![
            x.median_filter(27, Pad::Wrap)?,
            x.lfilter(floats([1.]), floats([1., -1.]), 0)?,
            x.unsqueeze(0)?.label(Connectivity::Four)?,
        ])
    })?;
    let x = Array::from([4f32, 0., 2.]);
    let outputs = program.compile(&Device::current())?.eval(&[("x", &x)])?;
    assert_values(&outputs[0], &[2f32, 2., 2.]);
    assert_values(&outputs[1], &[4f32, 4., 6.]);
    assert_values(&outputs[2], &[1, 0, 2]);
    Ok(())
}

fn each_filter(x: Array) -> Result<[Array; 3]> {
    Ok([
        x.median_filter([3, 9], Pad::Edge)?,
        x.lfilter(floats([1.]), floats([1., -0.5, 0.25]), -1)?,
        x.label(Connectivity::Four)?,
    ])
}

/// The rounds share a plan, in which only the offset moves.
#[test]
fn filters_follow_a_plane_that_a_loop_moves() -> Result<()> {
    let dice = &mut Dice(9);
    let stack = Array::from_vec((0..4 * 30).map(|_| dice.below(2) == 1).collect(), [4, 5, 6])?;
    let whole = each_filter(stack.clone())?;
    for plane in 0..4 {
        for (part, whole) in each_filter(stack.slice(s![plane])?)?.iter().zip(&whole) {
            assert_eq!(*part, whole.slice(s![plane])?, "plane {plane}");
        }
    }
    Ok(())
}

#[test]
fn filters_take_lazy_inputs_of_every_kind() -> Result<()> {
    let dice = &mut Dice(10);
    let x = Array::from_vec((0..30).map(|_| dice.below(2) == 1).collect(), [5, 6])?;
    let inputs = [
        x.roll(2, 1)?,
        x.pad(&[(1, 0), (0, 2)], Pad::Wrap)?,
        Array::concat(&[&x, &x], 0)?,
        Array::ones([5, 6], DType::Bool)?,
    ];
    for lazy in inputs {
        let results = each_filter(lazy.clone())?;
        arrayfuse::eval(&results)?;
        let stored = Array::from_vec(lazy.to_vec::<bool>()?, lazy.shape())?;
        assert_eq!(results, each_filter(stored)?);
    }
    Ok(())
}
