//! Convolution against its definition, by each of its methods.

use arrayfuse::{
    Array, Complex64,
    DType::{self, *},
    Mode::{self, Full, Same, Valid},
    Pad, Result, Rng,
    autodiff::vjp,
    profile, s,
};

use crate::support::{Dice, Model, assert_error, assert_values, counted, counts};

/// Whole numbers, whose products and sums are exact.
fn whole(seed: u64, shape: &[usize], dtype: DType) -> Array {
    let mut dice = Dice(seed);
    Model::from_fn(shape, |_| {
        Complex64::new(dice.below(9) as f64 - 4.0, dice.below(5) as f64 - 2.0)
    })
    .to_array(dtype)
}

/// By the definition.
fn expected(signal: &Array, kernel: &Array, mode: Mode) -> Model {
    let (signal, kernel) = (Model::of(signal), Model::of(kernel));
    let batch = signal.shape.len() - kernel.shape.len();
    let (mut shape, mut starts) = (signal.shape.clone(), Vec::new());
    for (len, &k) in shape[batch..].iter_mut().zip(&kernel.shape) {
        let (start, results) = match mode {
            Full => (0, *len + k - 1),
            Same => ((k - 1) / 2, *len),
            _ => (k.min(*len) - 1, len.abs_diff(k) + 1),
        };
        starts.push(start);
        *len = results;
    }
    Model::from_fn(&shape, |result| {
        let mut at = result.to_vec();
        let terms = Model::from_fn(&kernel.shape, |tap| {
            (0..tap.len()).for_each(|axis| {
                at[batch + axis] = (result[batch + axis] + starts[axis]).wrapping_sub(tap[axis])
            });
            if at.iter().zip(&signal.shape).any(|(at, len)| at >= len) {
                return Complex64::ZERO;
            }
            let (a, b) = (signal.at(&at), kernel.at(tap));
            // A complex product would turn a real infinity into NaN.
            if a.im == 0.0 && b.im == 0.0 { (a.re * b.re).into() } else { a * b }
        });
        terms.values.into_iter().sum()
    })
}

/// The result, and the name of a kernel that only its method has: `fft`, `sum`, or neither for a stencil.
fn with_method(result: Array) -> Result<(Array, &'static str)> {
    let kernels = profile(|| result.eval())?.1.to_string();
    Ok((
        result,
        ["fft", "sum"].into_iter().find(|name| kernels.contains(name)).unwrap_or("stencil"),
    ))
}

#[track_caller]
fn assert_near(result: &Array, expected: &Model, case: &str) {
    let (found, limit) =
        (Model::of(result), if matches!(result.dtype(), F32 | C32) { 2e-3 } else { 1e-11 });
    assert_eq!(found.shape, expected.shape, "{case}");
    for (at, (a, b)) in found.values.iter().zip(&expected.values).enumerate() {
        assert!(
            (a - b).norm() <= limit || a == b || a.is_nan() && b.is_nan(),
            "{case}: {a} at {at}, not {b}"
        );
    }
}

#[test]
fn each_method_follows_the_definition() -> Result<()> {
    let cases: &[(&[usize], &[usize], DType, &str)] = &[
        (&[2, 9, 11], &[3, 2], F32, "stencil"),
        (&[3, 40], &[33], C32, "sum"),
        (&[2, 4000], &[500], F32, "fft"),
        (&[6, 5, 7], &[2, 3, 4], I32, "stencil"),
        (&[30], &[50], F64, "sum"),
        (&[2, 2, 7, 9], &[6, 5], I64, "sum"),
        (&[2, 1500], &[4000], C64, "fft"),
        (&[70, 130], &[13, 16], F64, "fft"),
        (&[20, 24, 19], &[7, 6, 8], F32, "fft"),
        (&[6000], &[900], I16, "fft"),
    ];
    for &(signal, kernel, dtype, method) in &cases[..counted(3, cases.len())] {
        let (x, h) = (whole(1, signal, dtype), whole(2, kernel, dtype));
        for &mode in counted(&[Full][..], &[Full, Same, Valid]) {
            let (case, (result, used)) =
                (format!("{signal:?} * {kernel:?}, {mode:?}"), with_method(x.convolve(&h, mode)?)?);
            assert!(mode != Full || used == method, "{case} used {used}");
            assert_eq!(result.dtype(), dtype);
            assert_near(&result, &expected(&x, &h, mode), &case);
        }
    }
    Ok(())
}

#[test]
fn even_and_long_kernels_are_centred_as_in_scipy() -> Result<()> {
    let (x, even) =
        (Array::from([1.0, 2.0, 3.0, 4.0, 5.0]), Array::from([1.0, 10.0, 100.0, 1000.0]));
    assert_values(
        x.convolve(&even, Full)?,
        &[1.0, 12.0, 123.0, 1234.0, 2345.0, 3450.0, 4500.0, 5000.0],
    );
    assert_values(x.convolve(&even, Same)?, &[12.0, 123.0, 1234.0, 2345.0, 3450.0]);
    assert_values(x.convolve(&even, Valid)?, &[1234.0, 2345.0]);
    assert_values(x.correlate(&even, Same)?, &[2100.0, 3210.0, 4321.0, 5432.0, 543.0]);

    let (short, long) = (Array::from([1.0, 2.0]), Array::from([1.0, 10.0, 100.0, 1000.0, 10000.0]));
    assert_values(short.convolve(&long, Same)?, &[120.0, 1200.0]);
    assert_values(short.convolve(&long, Valid)?, &[12.0, 120.0, 1200.0, 12000.0]);
    assert_values(Array::from([3.0]).convolve(Array::from([2.0, 5.0]), Same)?, &[6.0]);
    let batch = Array::from([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_values(batch.convolve(Array::from([1.0, 1.0]), Same)?, &[1.0, 3.0, 5.0, 4.0, 9.0, 11.0]);
    Ok(())
}

#[test]
fn correlation_conjugates_its_kernel() -> Result<()> {
    let z = Array::from([Complex64::new(1.0, 2.0), Complex64::new(0.0, 3.0)]);
    assert_values(z.correlate(&z, Valid)?, &[Complex64::new(14.0, 0.0)]);
    Ok(())
}

#[test]
fn what_is_not_finite_reaches_only_its_windows() -> Result<()> {
    let mut x = whole(3, &[2, 4000], F32);
    for (at, value) in
        [(100, f32::NAN), (1500, f32::INFINITY), (3000, f32::NEG_INFINITY), (3002, f32::INFINITY)]
    {
        x.assign(s![0, at], value)?;
    }
    for (taps, method) in [(500, "fft"), (5, "stencil")] {
        let positive = whole(4, &[taps], F32).abs() + 1;
        for kernel in [-&positive, positive] {
            let (result, used) = with_method(x.convolve(&kernel, Full)?)?;
            assert_eq!(used, method);
            assert_near(&result, &expected(&x, &kernel, Full), method);
        }
        let mixed = whole(4, &[taps], F32);
        assert_eq!(
            x.convolve(&mixed, Full)?.is_finite(),
            expected(&x, &mixed, Full).to_array(F32).is_finite()
        );
    }
    let (mut z, kernel) = (whole(5, &[70, 130], C32), whole(6, &[13, 16], C32));
    z.assign(s![30, 127], f32::INFINITY)?;
    assert_eq!(
        z.convolve(&kernel, Same)?.is_finite(),
        expected(&z, &kernel, Same).to_array(C32).is_finite()
    );
    Ok(())
}

#[test]
fn transforms_overflow_only_where_the_results_do() -> Result<()> {
    for (value, weight) in [(1e36f32, 1e-3f32), (f32::MAX, 1e-36), (1e-38, 1e37)] {
        let (x, kernel) = (Array::full([2, 4000], value)?, Array::full([500], weight)?);
        let (result, used) = with_method(x.convolve(&kernel, Full)?)?;
        assert_eq!(used, "fft");
        assert!(
            result.slice(s![.., 499..4000])?.allclose(value * weight * 500.0, 1e-5, 0.0)?,
            "{value}"
        );
    }
    Ok(())
}

#[test]
fn memory_follows_the_operands_and_not_their_product() -> Result<()> {
    let (rows, long) = (whole(8, &[500, 4], F32), whole(9, &[20_001], F32));
    let (result, cost) = profile(|| {
        let result = rows.convolve(&long, Same)?;
        result.eval().map(|()| result)
    })?;
    assert!(cost.peak_bytes <= 4 * 500 * 4 * 4, "{cost}");
    assert_eq!(result, rows.convolve(long.slice(s![9997..10_004])?, Same)?);
    Ok(())
}

#[test]
fn integers_are_exact_and_wrap() -> Result<()> {
    let mut dice = Dice(4);
    let mut random = |len| {
        Vec::from_iter((0..len).map(|_| (dice.real() * 9e18) as i64 ^ dice.below(1 << 20) as i64))
    };
    let (x, h) = (random(9000), random(3000));
    let mut full = vec![0i64; x.len() + h.len() - 1];
    for (i, a) in x.iter().enumerate() {
        full[i..]
            .iter_mut()
            .zip(&h)
            .for_each(|(sum, b)| *sum = sum.wrapping_add(a.wrapping_mul(*b)));
    }
    let [x, h, full] = [x, h, full].map(|items| Array::from_slice(&items, [items.len()]).unwrap());
    for &dtype in counted(&[U8][..], &[I64, U64, I32, U8]) {
        let (result, used) = with_method(x.cast(dtype).convolve(h.cast(dtype), Full)?)?;
        assert!(used == "fft" && result == full.cast(dtype), "{dtype} by {used}");
    }
    Ok(())
}

#[test]
fn bools_dilate_and_halves_are_rounded_once() -> Result<()> {
    for &taps in counted(&[3][..], &[3, 40, 900]) {
        let at = Array::arange(5000, I32)?;
        let dilated = at.equal(1000).convolve(Array::ones([taps], Bool)?, Same)?;
        assert_eq!(
            dilated,
            at.greater_equal(1000 - (taps - 1) / 2) & at.less_equal(1000 + taps / 2)
        );
    }
    let sum =
        Array::from([2048.0f32, 1.0, 1.0]).cast(F16).convolve(Array::ones([3], F16)?, Valid)?;
    assert_eq!((sum.dtype(), sum.cast(F32).to_vec::<f32>()?), (F16, vec![2050.0]));
    Ok(())
}

#[test]
fn a_small_kernel_fuses_with_its_boundary_and_what_follows() -> Result<()> {
    let (image, kernel) = (whole(5, &[40, 50], F32), whole(6, &[3, 3], F32));
    let periodic = (image.pad(&[(1, 1); 2], Pad::Wrap)?.convolve(&kernel, Valid)? * 2.0).abs();
    assert_eq!(counts(|| periodic.eval()).launches, 1);
    assert_eq!(counts(|| (image.correlate(&kernel, Same)? + &image).eval()).launches, 1);
    let taps = whole(7, &[7], F32);
    assert_eq!(counts(|| (image.convolve(&taps, Same)? + &image).eval()).launches, 1);
    Ok(())
}

/// A convolution is linear in each operand, so its derivatives are correlations.
#[test]
fn each_method_has_its_derivatives() -> Result<()> {
    for &(len, taps) in counted(&[(40, 33)][..], &[(40, 3), (40, 33), (9000, 700)]) {
        let mut rng = Rng::new(7);
        let inputs = [len, taps].map(|len| rng.normal([len], F64).unwrap().require_grad());
        let ([x, h], cotangent) = (&inputs, rng.normal([len + taps - 1], F64)?);
        let derivatives = vjp(&x.convolve(h, Full)?, &cotangent, &inputs)?;
        for (derivative, other) in derivatives.iter().zip([h, x]) {
            assert_near(derivative, &expected(&cotangent, &other.flip(0)?, Valid), "a derivative");
        }
    }
    Ok(())
}

#[test]
fn empty_signals_and_bad_calls() -> Result<()> {
    let (ones, kernel) =
        (|shape: &[usize]| Array::ones(shape, F32).unwrap(), Array::ones([200], F32)?);
    assert_eq!(ones(&[0, 9000]).convolve(&kernel, Full)?.to_vec::<f32>()?.len(), 0);
    assert_eq!(ones(&[0, 9000]).convolve(&kernel, Valid)?.shape(), [0, 8801]);
    assert_eq!(ones(&[3, 0]).convolve(&kernel, Full)?.shape(), [3, 0]);
    assert_error!(kernel.convolve(ones(&[0]), Full), Shape, "kernel is empty");
    assert_error!(kernel.correlate(ones(&[2, 2]), Same), Shape, "correlate", "1 to 3 axes");
    assert_error!(kernel.convolve(ones(&[]), Same), Shape, "1 to 3 axes");
    assert_error!(ones(&[2; 4]).convolve(ones(&[2; 4]), Same), Shape, "1 to 3 axes");
    assert_error!(ones(&[2, 5]).convolve(ones(&[3, 3]), Valid), Shape, "Mode::Valid", "[2, 5]");
    Ok(())
}
