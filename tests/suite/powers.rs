//! Powers by small constants, which are made of products and roots.

use arrayfuse::{Array, Complex32, Complex64, DType, Order, Result, eval, explain};

use crate::support::{Dice, Model, assert_values, derivative, floats, sized};

/// Every whole and half exponent that is multiplied out, and the next ones on both sides.
fn exponents() -> impl Iterator<Item = f64> {
    (-9..=11).map(|halves| f64::from(halves) / 2.0)
}

/// The special values, and numbers of both signs from the least subnormal to the greatest.
fn bases() -> Vec<f32> {
    let (count, last) = (sized(1500, 100_000), f32::MAX.to_bits());
    let spread = (1..last).step_by((last / count) as usize).map(f32::from_bits);
    let special = [0.0, 1.0, f32::MAX, f32::INFINITY, f32::NAN];
    special.into_iter().chain(spread).flat_map(|x| [x, -x]).collect()
}

/// The instructions of the kernels that would compute `array`.
fn plan(array: &Array) -> String {
    explain(&[array]).unwrap().to_string()
}

#[test]
fn a_power_of_two_is_the_square() -> Result<()> {
    let mut dice = Dice(41);
    let values = Model::from_fn(&[500], |_| 90.0 * Complex64::new(dice.real(), dice.real()));
    for dtype in [DType::I32, DType::F16, DType::F32, DType::F64, DType::C32, DType::C64] {
        let x = values.to_array(dtype);
        x.eval()?;
        for power in [x.pow(2), x.pow(Array::full([500], 2i8)?)] {
            assert!(dtype.is_complex() || plan(&power) == plan(&x.square()), "{}", plan(&power));
            assert!(power == x.square(), "{dtype}");
        }
    }
    Ok(())
}

#[test]
fn only_small_exponents_are_multiplied_out() {
    let x = floats([2.0, 3.0]);
    let general: Vec<f64> = exponents().filter(|&n| plan(&x.pow(n)).contains("pow(")).collect();
    assert_eq!(general, [-4.5, -3.5, 4.5, 5.5]);
    assert_eq!(plan(&x.pow(0.3)), plan(&x.pow(70)));
}

#[test]
fn powers_are_within_four_ulps_and_have_their_special_values() -> Result<()> {
    let (bases, x) = (bases(), Array::from(bases()));
    let powers: Vec<Array> = exponents().map(|exponent| x.pow(exponent)).collect();
    eval(&powers)?;
    for (exponent, powers) in exponents().zip(powers) {
        for (&base, found) in bases.iter().zip(powers.to_vec::<f32>()?) {
            let exact = f64::from(base).powf(exponent);
            let nearest = exact as f32;
            let is_right = if base == 0.0 || !base.is_finite() || !nearest.is_finite() {
                format!("{found:?}") == format!("{nearest:?}")
            } else {
                let ulp = f64::from(nearest.abs().next_up() - nearest.abs());
                (f64::from(found) - exact).abs() <= 4.0 * ulp
                    && found.is_sign_negative() == nearest.is_sign_negative()
            };
            assert!(is_right, "{base:e} to the power {exponent}: {found:e}, not {exact:e}");
        }
    }
    Ok(())
}

#[test]
fn narrow_and_whole_dtypes() {
    // Rounding the square would overflow.
    let half = floats([300.0, 0.5]).cast(DType::F16);
    assert_eq!(half.pow(-2), floats([1.0 / 90_000.0, 4.0]).cast(DType::F16));
    let integers = [-7i8, 0, 3, 127];
    for n in 0..=6 {
        assert_values(Array::from(integers).pow(n), &integers.map(|x| x.wrapping_pow(n)));
    }
    assert_values(Array::from([4, 9]).pow(1.5), &[8f64, 27.]);
    assert_values(Array::from([true, false]).pow(3), &[1i64, 0]);
}

#[test]
fn a_complex_power_of_a_half_is_the_root() {
    let z = Array::from([Complex64::new(-4.0, 0.0), Complex64::new(3.0, 4.0) * 2f64.powi(1000)]);
    assert_eq!(z.pow(0.5), z.sqrt());
    assert_eq!(z.pow(-0.5), z.rsqrt());
    assert_values(Array::from([Complex32::new(-4., -0.)]).pow(0.5), &[Complex32::new(0., -2.)]);
}

#[test]
fn the_result_lies_as_any_other_would() -> Result<()> {
    let x = Array::from([[1f32, 4., 9.], [16., 25., 36.]]).to_order(Order::ColumnMajor)?;
    assert_eq!(x.pow(1.5).strides(), x.strides());
    let stretched = floats([1., 4.]).pow(Array::full([3, 2], 1.5f32)?);
    assert_eq!((stretched.shape(), stretched.strides()), (&[3, 2][..], &[2, 1][..]));
    assert_values(stretched, &[1f32, 8.].repeat(3));
    Ok(())
}

#[test]
fn derivatives_are_those_of_a_power() -> Result<()> {
    let bases = [0.0, 0.25, 4.0, 2f32.powi(-20), f32::INFINITY];
    let slope = |exponent: f64| derivative(floats(bases), |x| Ok(x.pow(exponent)));
    let slopes: Vec<Array> = exponents().map(slope).collect();
    eval(&slopes)?;
    for (n, found) in exponents().zip(slopes) {
        let exact = |x: f32| if n == 0.0 { 0.0 } else { n * f64::from(x).powf(n - 1.0) };
        assert!(found.allclose(floats(bases.map(|x| exact(x) as f32)), 1e-6, 0.0)?, "{n}: {found}");
    }
    assert!(!plan(&slope(-1.5)).contains("pow("));
    Ok(())
}
