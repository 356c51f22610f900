//! Derivatives keep their relative accuracy over the whole range: in the tails, where a formula
//! could cancel, and where one of its steps could overflow.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use arrayfuse::{Array, Complex64, DType, Result, autodiff::vjp, bf16, eval, f16, s};

use crate::support::{Model, assert_values, counts, derivative, derivatives, floats, sized};

/// The relative error that is allowed, in epsilons of the dtype.
const EPSILONS: f64 = 12.0;

/// A float dtype's epsilon, least positive value and greatest value.
fn limits(dtype: DType) -> [f64; 3] {
    match dtype {
        DType::F32 | DType::C32 => [f32::EPSILON, f32::from_bits(1), f32::MAX].map(f64::from),
        _ => [f64::EPSILON, f64::from_bits(1), f64::MAX],
    }
}

/// Numbers of both signs: of every magnitude, densely where the exponentials fade, and near 1.
fn reals(dtype: DType) -> Vec<f64> {
    let [epsilon, least, greatest] = limits(dtype);
    let growth = (greatest.ln() - least.ln()) / 400.0;
    let anywhere = (0..400).map(|step| (least.ln() + growth * f64::from(step)).exp());
    let fading = (1..300).map(|step| 0.0123 * 1.037f64.powi(step));
    let near_one = [1.0, 3.0, 1e2, 1e4, 1e6].map(|steps| steps * epsilon);
    let near_one = near_one.into_iter().flat_map(|gap| [1.0 - gap, 1.0 + gap]);
    anywhere.chain(fading).chain(near_one).chain([0.9 * greatest]).flat_map(|x| [x, -x]).collect()
}

/// The derivative of the sum of `y` by `x`, which can be differentiated again.
fn by(y: &Array, x: &Array) -> Array {
    vjp(y, &y.ones_like(), &[x]).unwrap().remove(0)
}

/// Compares `found` with `expected` of each position, wherever that is well within the range.
#[track_caller]
fn assert_accurate(name: &str, found: &Array, expected: impl Fn(usize) -> (String, Complex64)) {
    let [epsilon, least, greatest] = limits(found.dtype());
    let mut compared = 0;
    for (position, found) in Model::of(found).values.into_iter().enumerate() {
        let (at, expected) = expected(position);
        if expected.norm() < greatest / 4.0 {
            let allowed = EPSILONS * epsilon * expected.norm() + 64.0 * least;
            let error = (found - expected).norm();
            assert!(error <= allowed, "{name} at {at}: {found:e}, not {expected:e}");
            compared += 1;
        }
    }
    assert!(3 * compared >= found.len(), "{name} was compared at only {compared} points");
}

type Function = fn(&Array) -> Array;

/// A name, a function, and closed forms of its first two derivatives.
type Case<T> = (&'static str, Function, fn(T) -> [T; 2]);

fn check<T>(cases: &[Case<T>], x: &Array, from: fn(Complex64) -> T) -> Result<()>
where
    T: Into<Complex64>,
{
    x.eval()?;
    let (points, x) = (Model::of(x).values, x.require_grad());
    let orders = |&(_, function, _): &Case<T>| {
        let first = by(&function(&x), &x);
        [first.clone(), by(&first, &x)]
    };
    let found: Vec<[Array; 2]> = cases.iter().map(orders).collect();
    eval(found.as_flattened())?;
    for ((name, _, closed_forms), found) in cases.iter().zip(&found) {
        for (order, found) in found.iter().enumerate() {
            let name = format!("derivative {} of {name} in {}", order + 1, x.dtype());
            assert_accurate(&name, found, |position| {
                let expected = closed_forms(from(points[position])).map(Into::into);
                (format!("{:e}", points[position]), expected[order].conj())
            });
        }
    }
    Ok(())
}

/// The derivatives of an inverse function, whose second is `sign * x` times the cube of its first.
fn of_arc<T: Copy + std::ops::Mul<Output = T>>(signed_x: T, first: T) -> [T; 2] {
    [first, signed_x * first * first * first]
}

fn of_tanh(x: f64) -> [f64; 2] {
    [1.0, -2.0 * x.tanh()].map(|factor| factor / x.cosh() / x.cosh())
}

fn sigmoid(x: f64) -> f64 {
    x.min(0.0).exp() / (1.0 + (-x.abs()).exp())
}

fn of_erf(x: f64) -> [f64; 2] {
    let half_way = (-0.5 * x * x).exp();
    let correction = if half_way == 0.0 { 1.0 } else { 1.0 - x.mul_add(x, -x * x) };
    [1.0, -2.0 * x].map(|factor| factor * FRAC_2_SQRT_PI * correction * half_way * half_way)
}

#[test]
fn real_functions() -> Result<()> {
    let cases: [Case<f64>; 30] = [
        ("sqrt", Array::sqrt, |x| [0.5 / x.sqrt(), -0.25 / x.sqrt() / x]),
        ("rsqrt", Array::rsqrt, |x| [-0.5 / x.sqrt() / x, 0.75 / x.sqrt() / x / x]),
        ("cbrt", Array::cbrt, |x| [1.0 / 3.0, -2.0 / 9.0 / x].map(|c| c / x.cbrt().powi(2))),
        ("recip", Array::recip, |x| [-1.0 / x / x, 2.0 / x / x / x]),
        ("1 / x", |x| 1.0 / x, |x| [-1.0 / x / x, 2.0 / x / x / x]),
        ("x^-1.5", |x| x.pow(-1.5), |x| [-1.5 / x.sqrt() / x / x, 3.75 / x.sqrt() / x / x / x]),
        ("x^1.5", |x| x.pow(1.5), |x| [1.5 * x.sqrt(), 0.75 / x.sqrt()]),
        ("exp", Array::exp, |x| [x.exp(); 2]),
        ("exp2", Array::exp2, |x| [LN_2, LN_2 * LN_2].map(|c| c * x.exp2())),
        ("expm1", Array::expm1, |x| [x.exp(); 2]),
        ("ln", Array::ln, |x| [1.0 / x, -1.0 / x / x]),
        ("ln_1p", Array::ln_1p, |x| [1.0 / (1.0 + x), -1.0 / (1.0 + x) / (1.0 + x)]),
        ("log2", Array::log2, |x| [LOG2_E / x, -LOG2_E / x / x]),
        ("log10", Array::log10, |x| [LOG10_E / x, -LOG10_E / x / x]),
        ("sin", Array::sin, |x| [x.cos(), -x.sin()]),
        ("cos", Array::cos, |x| [-x.sin(), -x.cos()]),
        ("tan", Array::tan, |x| [1.0, 2.0 * x.tan()].map(|c| c / x.cos() / x.cos())),
        ("asin", Array::asin, |x| of_arc(x, 1.0 / ((1.0 - x) * (1.0 + x)).sqrt())),
        ("acos", Array::acos, |x| of_arc(x, -1.0 / ((1.0 - x) * (1.0 + x)).sqrt())),
        ("atan", Array::atan, |x| {
            let h = x.hypot(1.0);
            [1.0 / h / h, -2.0 * (x / h) / h / h / h]
        }),
        ("sinh", Array::sinh, |x| [x.cosh(), x.sinh()]),
        ("cosh", Array::cosh, |x| [x.sinh(), x.cosh()]),
        ("tanh", Array::tanh, of_tanh),
        ("sigmoid", Array::sigmoid, |x| [of_tanh(x / 2.0)[0] / 4.0, of_tanh(x / 2.0)[1] / 8.0]),
        ("softplus", Array::softplus, |x| [sigmoid(x), of_tanh(x / 2.0)[0] / 4.0]),
        ("asinh", Array::asinh, |x| of_arc(-x, 1.0 / x.hypot(1.0))),
        (
            "acosh",
            |x| x.abs().acosh(),
            |x| of_arc(-x, x.signum() / (x.abs() - 1.0).sqrt() / (x.abs() + 1.0).sqrt()),
        ),
        ("atanh", Array::atanh, |x| {
            let first = if x.abs() < 1.0 { 1.0 / ((1.0 - x) * (1.0 + x)) } else { f64::NAN };
            [first, 2.0 * x * first * first]
        }),
        ("erf", Array::erf, of_erf),
        ("erfc", Array::erfc, |x| of_erf(x).map(|value| -value)),
    ];
    for &dtype in sized(&[DType::F32][..], &[DType::F32, DType::F64]) {
        check(&cases, &Array::from(reals(dtype)).cast(dtype), |z| z.re)?;
    }
    Ok(())
}

#[test]
fn complex_functions() -> Result<()> {
    const I: Complex64 = Complex64::I;
    fn of_atanh(z: Complex64) -> [Complex64; 2] {
        let first = ((1.0 - z) * (1.0 + z)).inv();
        [first, 2.0 * z * first * first]
    }
    fn of_tanh(z: Complex64) -> [Complex64; 2] {
        if z.re.abs() > 100.0 {
            return [Complex64::ZERO; 2];
        }
        let secant = z.cosh().inv();
        [secant * secant, -2.0 * z.sinh() * secant * secant * secant]
    }
    fn of_asin(z: Complex64) -> [Complex64; 2] {
        of_arc(z, ((1.0 - z).sqrt() * (1.0 + z).sqrt()).inv())
    }
    /// From the derivatives of `f` to those of `f(iz) / i`.
    fn turned([first, second]: [Complex64; 2]) -> [Complex64; 2] {
        [first, I * second]
    }
    let cases: [Case<Complex64>; 13] = [
        ("sqrt", Array::sqrt, |z| [0.5 / z.sqrt(), -0.25 / z.sqrt() / z]),
        ("rsqrt", Array::rsqrt, |z| [-0.5 / z.sqrt() / z, 0.75 / z.sqrt() / z / z]),
        ("recip", Array::recip, |z| [-1.0 / z / z, 2.0 / z / z / z]),
        ("ln_1p", Array::ln_1p, |z| [1.0 / (1.0 + z), -1.0 / (1.0 + z) / (1.0 + z)]),
        ("log10", Array::log10, |z| [LOG10_E / z, -LOG10_E / z / z]),
        ("tanh", Array::tanh, of_tanh),
        ("tan", Array::tan, |z| turned(of_tanh(I * z))),
        ("atanh", Array::atanh, of_atanh),
        ("atan", Array::atan, |z| turned(of_atanh(I * z))),
        ("asin", Array::asin, of_asin),
        ("acos", Array::acos, |z| of_asin(z).map(|value| -value)),
        ("asinh", Array::asinh, |z| turned(of_asin(I * z))),
        ("acosh", Array::acosh, |z| of_arc(-z, ((z - 1.0).sqrt() * (z + 1.0).sqrt()).inv())),
    ];
    let sizes =
        [1e-30, 1e-12, 1e-5, 0.3, 0.999_99, 1.0, FRAC_PI_2, 9.0, 40.0, 200.0, 1e10, 3e19, 1e36];
    let parts = || sizes.into_iter().flat_map(|size| [size, -size]);
    let points = parts().flat_map(|re| parts().map(move |im| Complex64::new(re, im)));
    check(&cases, &Array::from_iter(points).cast(DType::C32), |z| z)
}

#[test]
fn functions_of_a_point_in_the_plane() -> Result<()> {
    let sizes = [1e-44f32, 3e-39, 1e-25, 1e-6, 1.0, 1.000_001, 7e3, 1e25, 3e38];
    let sides = || sizes.into_iter().flat_map(|size| [size, -size]);
    let points: Vec<[f32; 2]> = sides().flat_map(|a| sides().map(move |b| [a, b])).collect();
    let [a, b] = [0, 1].map(|n| Array::from_iter(points.iter().map(|p| p[n])).require_grad());
    // By `a`, by `b`, twice by `a`, by both, and twice by `b`.
    type ClosedForms = fn(f64, f64, f64) -> [f64; 5];
    let cases: [(_, _, ClosedForms); 2] = [
        ("hypot", a.hypot(&b), |a, b, r| {
            [a / r, b / r, b * b / r.powi(3), -a * b / r.powi(3), a * a / r.powi(3)]
        }),
        ("atan2", a.atan2(&b), |a, b, r| {
            let [r2, r4] = [r.powi(2), r.powi(4)];
            [b / r2, -a / r2, -2.0 * a * b / r4, (a - b) * (a + b) / r4, 2.0 * a * b / r4]
        }),
    ];
    for (name, y, closed_forms) in cases {
        let [by_a, by_b] = [&a, &b].map(|side| by(&y, side));
        let found = [by_a.clone(), by_b.clone(), by(&by_a, &a), by(&by_a, &b), by(&by_b, &b)];
        eval(&found)?;
        for (which, found) in found.iter().enumerate() {
            assert_accurate(&format!("derivative {which} of {name}"), found, |position| {
                let [a, b] = points[position].map(f64::from);
                (format!("{a:e}, {b:e}"), closed_forms(a, b, a.hypot(b))[which].into())
            });
        }
    }
    Ok(())
}

#[test]
fn logaddexp_of_operands_whose_difference_is_rounded() -> Result<()> {
    let sizes = [0.0f32, 3e-6, 0.1, 0.7, 17.3, 40.1, 80.3, 1e4, 3e38];
    let sides = || sizes.into_iter().flat_map(|size| [size, -size]);
    let points: Vec<[f32; 2]> = sides().flat_map(|a| sides().map(move |b| [a, b])).collect();
    let [a, b] = [0, 1].map(|n| Array::from_iter(points.iter().map(|p| p[n])).require_grad());
    let [by_a, by_b] = [&a, &b].map(|side| by(&a.logaddexp(&b), side));
    let found = [by(&by_a, &a), by(&by_a, &b), by_a, by_b];
    eval(&found)?;
    for (which, found) in found.iter().enumerate() {
        assert_accurate(&format!("derivative {which} of logaddexp"), found, |position| {
            let [a, b] = points[position].map(f64::from);
            let [of_a, of_b] = [a - b, b - a].map(sigmoid);
            (format!("{a:e}, {b:e}"), [of_a * of_b, -of_a * of_b, of_a, of_b][which].into())
        });
    }
    Ok(())
}

#[test]
fn powers_whose_exponent_less_one_is_rounded() -> Result<()> {
    let bases = [1e-37f32, 1e-20, 0.3, 2.0, 1e20, 3e38];
    let exponents = [1e-9f32, 0.1, 1.0 / 3.0, -0.3, 0.9];
    let pairs: Vec<[f32; 2]> = bases.iter().flat_map(|&a| exponents.map(|b| [a, b])).collect();
    let operands = [0, 1].map(|n| Array::from_iter(pairs.iter().map(|pair| pair[n])));
    let found = derivatives(operands, |[a, b]| Ok(a.pow(b)));
    for (which, found) in found.iter().enumerate() {
        assert_accurate(&format!("derivative {which} of pow"), found, |position| {
            let [a, b] = pairs[position].map(f64::from);
            (format!("{a:e}, {b:e}"), (a.powf(b) * [b / a, a.ln()][which]).into())
        });
    }
    let even = 2f32.powi(25);
    assert_values(derivative(floats([-1.]), |x| Ok(x.pow(even))), &[-even]);
    Ok(())
}

#[test]
fn ln_gamma_near_its_minimum_and_far_from_it() {
    // The argument, and the digamma and trigamma functions there, from 50 digits.
    let cases: [[f64; 3]; 13] = [
        [1e-100, -1e100, 1e200],
        [0.25, -4.2274535333762655, 17.19732915450711],
        [1.0, -0.5772156649015329, 1.6449340668482264],
        [1.4616321449683622, -9.241265521729427e-17, 0.9676722454476212],
        [1.4616321449683625, 1.2245374622004068e-16, 0.9676722454476211],
        [1.46, -0.0015805619870834522, 0.9691196215098878],
        [1.5, 0.03648997397857652, 0.9348022005446793],
        [2.0, 0.42278433509846713, 0.6449340668482264],
        [7.5, 1.9467574842460869, 0.1426158966967038],
        [1000000.0, 13.815510057964191, 1.0000005000001667e-06],
        [1e100, 230.25850929940458, 1e-100],
        [-0.25, 2.9141391202135276, 18.541879647671607],
        [-20.25, 6.174235633614484, 19.69102535100871],
    ];
    let x = Array::from(cases.map(|case| case[0])).require_grad();
    let first = by(&x.ln_gamma(), &x);
    for (order, found) in [(1, first.clone()), (2, by(&first, &x))] {
        assert_accurate(&format!("derivative {order} of ln_gamma"), &found, |position| {
            (cases[position][0].to_string(), cases[position][order].into())
        });
    }
}

#[test]
fn saturated_activations() {
    let slope = |x: f32, function: Function| {
        derivative(floats([x]), |x| Ok(function(x))).item::<f32>().unwrap()
    };
    assert!((slope(10., Array::tanh) / 8.244_614e-9 - 1.).abs() < 1e-6);
    assert!((slope(20., Array::sigmoid) / 2.061_153_6e-9 - 1.).abs() < 1e-6);
    assert_eq!([slope(f32::INFINITY, Array::tanh), slope(0., Array::tanh)], [0., 1.]);

    let x = floats([0.]).require_grad();
    assert_values((0..3).fold(x.tanh(), |y, _| by(&y, &x)), &[-2f32]);
}

#[test]
fn the_derivative_of_an_activation_repeats_no_product() -> Result<()> {
    let x = Array::from(vec![0.5f32; 64]).reshape([8, 8])?;
    let bias = Array::from(vec![0.25f32; 8]).require_grad();
    let layer = (x.matmul(&x)? + &bias).tanh();
    assert_eq!(counts(|| layer.eval()).launches, 1);
    let by_bias = bias.grad(&layer.backward()?).unwrap();
    assert_eq!(counts(|| by_bias.eval()).launches, 1);
    Ok(())
}

#[test]
fn a_cotangent_brings_a_rule_back_into_range() {
    let functions: [(Function, f32); 3] =
        [(Array::recip, -1.), (Array::rsqrt, -0.5), (|x| 1.0 / x, -1.)];
    let x = [2f32.powi(-100), 2f32.powi(100)];
    for (function, exponent) in functions {
        let found = derivative(floats(x), |x| Ok(function(x).ln()));
        assert_values(found, &x.map(|x| exponent / x));
    }
    let dividend = floats([-3e38]);
    assert_values(derivative(floats([2e38]), |b| Ok(dividend.rem_euclid(b))), &[2f32]);
}

#[test]
fn the_shares_of_a_half_cotangent_are_added_in_f32() {
    let one = Array::from([bf16::ONE; 40]);
    let expected = |first: f32| {
        Vec::from_iter((0..40).map(|at| bf16::from_f32(if at == 0 { first } else { 0. })))
    };
    let whole = derivative(one.clone(), |x| Ok((0..600).map(|_| x).sum::<Array>()));
    assert_values(whole, &[bf16::from_f32(600.); 40]);
    let sliced = derivative(one, |x| (0..300).map(|_| x.slice(s![..1])).sum::<Result<Array>>());
    assert_values(sliced, &expected(300.));

    // Each share is beyond `F16`, and their sum is not.
    let [inputs, weights] =
        [[300., -300., 1.], [300., 300., 1.]].map(|x| floats(x).cast(DType::F16));
    let scale = Array::from([f16::from_f32(0.25)]);
    assert_values(derivative(scale, |scale| Ok(scale * &inputs * &weights)), &[f16::ONE]);
}

#[test]
fn statistics_of_huge_and_tiny_values() -> Result<()> {
    let scales = [2f64.powi(-700), 2f64.powi(-500), 1.0, 2f64.powi(500), 2f64.powi(1020)];
    let rows = || Array::from(scales.map(|scale| [3.0 * scale, 5.0 * scale]));
    assert_values(derivative(rows(), |x| x.mean(1)), &[0.5; 10]);
    assert_values(derivative(rows(), |x| x.std(1, 0)), &[-0.5, 0.5].repeat(5));
    assert_values(derivative(rows(), |x| x.var(1, 0)), scales.map(|s| [-s, s]).as_flattened());
    for scale in scales {
        let x = Array::from([-scale, 0.0, scale]).require_grad();
        let middle = by(&x.std(.., 1)?, &x).slice(s![1])?;
        assert!((by(&middle, &x) * scale).allclose(
            Array::from([-1.0, 2.0, -1.0]) / 6,
            1e-14,
            0.0
        )?);
    }
    let sides = Array::from(scales.map(|scale| [3.0 * scale, 4.0 * scale]));
    assert!(derivative(sides, |x| x.norm(1)).allclose(Array::from([0.6, 0.8]), 1e-15, 0.0)?);
    Ok(())
}
