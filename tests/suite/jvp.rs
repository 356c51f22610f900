//! Derivatives along a direction. `derivative_rules` checks them through every rule.

use arrayfuse::{Array, Complex64, DType, Device, Dim, Program, Result, autodiff::jvp, s};

use crate::support::{assert_error, assert_values, floats};

#[test]
fn tangents_of_several_inputs_add_up() -> Result<()> {
    let [x, y, unused] = [[1.0, 2.0], [3.0, 5.0], [0.0; 2]].map(|x| floats(x).require_grad());
    let tangents = [floats([1.0, 10.0]), Array::scalar(2), floats([f32::NAN; 2])];
    assert_values(jvp(&(&x * &y), &[&x, &y, &unused], &tangents)?, &[5.0f32, 54.0]);
    assert_values(jvp(&(&x * &y), &[x.slice(s![1])?], &tangents[1..2])?, &[0.0f32, 10.0]);
    assert_values(jvp(&y.detach(), &[&x], &tangents[..1])?, &[0.0f32, 0.0]);
    Ok(())
}

#[test]
fn a_complex_tangent_is_not_conjugated() -> Result<()> {
    let z = Array::from([Complex64::new(1.0, 2.0)]).require_grad();
    let tangent = [Array::from([Complex64::I])];
    assert_values(jvp(&z.square(), &[&z], &tangent)?, &[Complex64::new(-4.0, 2.0)]);
    Ok(())
}

/// In each of these, the backward pass that is transposed has a NaN or an infinity of its own.
#[test]
fn no_nan_comes_from_the_dummy_cotangent() -> Result<()> {
    Device::cpu().scope(|| {
        let x = floats([-1.0, 0.0, 4.0]).require_grad();
        let along_ones = |y: Array| jvp(&y, &[&x], &[x.ones_like()]);
        assert_values(along_ones(x.greater(0).select(x.sqrt(), 0))?, &[0.0f32, 0.0, 0.25]);
        assert_values(along_ones((&x + 1).sqrt().slice(s![1])?)?, &[0.5f32]);
        assert_values(along_ones(x.floor() * f32::INFINITY + &x)?.is_finite(), &[true; 3]);
        let steep = floats([0.0; 3]).require_grad();
        assert_values(along_ones(steep.sqrt() + &x * 2)?, &[2.0f32; 3]);

        let x = floats([f32::INFINITY, 2.0]).require_grad();
        let change = jvp(&x.cumprod(0)?, &[&x], &[x.ones_like()])?;
        assert_values(change, &[1.0, f32::INFINITY]);
        Ok(())
    })
}

#[test]
fn it_works_in_a_program_and_on_empty_arrays() -> Result<()> {
    let program = Program::builder().parameter("x", DType::F32, [Dim::range(0, 2)]).build(|p| {
        let x = p["x"].require_grad();
        Ok(vec![jvp(&x.square(), &[&x], &[&x])?])
    })?;
    let compiled = program.compile(&Device::current())?;
    assert_values(&compiled.eval(&[("x", &floats([1.0, 3.0]))])?[0], &[2.0f32, 18.0]);
    assert_eq!(compiled.eval(&[("x", &floats([]))])?[0].shape(), [0]);
    Ok(())
}

#[test]
fn arguments_must_fit() {
    let x = floats([1.0, 2.0]).require_grad();
    assert_error!(jvp(&x, &[&x], &[&x, &x]), Shape, "jvp", "2 for 1");
    assert_error!(jvp(&x, &[&x], &[floats([1.0; 3])]), Shape, "jvp", "[3]");
    assert_error!(jvp(&x, &[&x], &[x.cast(DType::C32)]), DType, "jvp", "C32");
    assert_error!(jvp(&x, &[x.detach()], &[&x]), Autodiff, "jvp: input 0 is not tracked");
    assert_error!(jvp(&x.less(1), &[&x], &[&x]), Autodiff, "jvp: the output is Bool");
}
