//! Fourier transforms against the sums that define them, and what fuses with them.

use std::f64::consts::TAU;

use arrayfuse::{
    Array, Complex64,
    DType::{self, *},
    Order, Pad, Result, Rng, eval, s,
};

use crate::support::{Dice, Model, assert_error, assert_values, counted, counts, sized};

fn random(seed: u64, shape: &[usize], dtype: DType) -> Array {
    let mut dice = Dice(seed);
    Model::from_fn(shape, |_| Complex64::new(dice.real(), dice.real())).to_array(dtype)
}

/// Frequency `k` of a line of `len` points, by the definition.
fn frequency(k: usize, len: usize, point: &dyn Fn(usize) -> Complex64) -> Complex64 {
    (0..len).map(|j| point(j) * Complex64::cis(-TAU * (j * k % len) as f64 / len as f64)).sum()
}

fn dft(model: &Model, axis: usize, kept: usize) -> Model {
    model.along(axis, kept, |k, point| frequency(k, model.shape[axis], point))
}

/// The error may be a few roundings, in the mean of the squares.
#[track_caller]
fn assert_near(array: &Array, expected: &Model, case: &str) {
    let found = Model::of(array);
    assert_eq!(found.shape, expected.shape, "{case}");
    let pairs = found.values.iter().zip(&expected.values);
    let error: f64 = pairs.map(|(found, expected)| (found - expected).norm_sqr()).sum();
    let size: f64 = expected.values.iter().map(Complex64::norm_sqr).sum();
    let limit = if matches!(array.dtype(), F32 | C32) { 1e-6 } else { 1e-14 };
    assert!(error.sqrt() <= limit * size.sqrt(), "{case}: off by {:e}", (error / size).sqrt());
}

fn bits(array: &Array) -> Vec<[u64; 2]> {
    Model::of(array).values.iter().map(|it| [it.re.to_bits(), it.im.to_bits()]).collect()
}

/// Checks all four kinds along one axis.
fn check_axis(shape: &[usize], axis: usize, [real, complex]: [DType; 2]) -> Result<()> {
    let (len, case) = (shape[axis], format!("{complex} {shape:?} along {axis}"));
    let (z, x) = (random(1, shape, complex), random(2, shape, real));
    let (spectrum, half) = (z.fft(axis)?, x.rfft(axis)?);
    assert_near(&spectrum, &dft(&Model::of(&z), axis, len), &case);
    assert_near(&half, &dft(&Model::of(&x), axis, len / 2 + 1), &case);
    assert_near(&spectrum.ifft(axis)?, &Model::of(&z), &case);
    assert_near(&half.irfft(len, axis)?, &Model::of(&x), &case);
    Ok(())
}

#[test]
fn short_lines_follow_the_definition() -> Result<()> {
    let many = Vec::from_iter((1..=66).chain([100, 127, 243, 256, 509, 1000]));
    for (number, &len) in counted(&[1, 2, 12, 17, 64, 101][..], &many).iter().enumerate() {
        let precisions = [[F32, C32], [F64, C64]];
        for dtypes in counted(&precisions[number % 2..][..1], &precisions) {
            check_axis(&[3, len], 1, *dtypes)?;
        }
    }
    Ok(())
}

#[test]
fn any_axis_is_transformed() -> Result<()> {
    let shapes: [&[usize]; 5] = [&[70, 37], &[5, 24, 3], &[130, 2, 9], &[2, 3, 4, 5], &[600, 6]];
    for shape in &shapes[..counted(2, 5)] {
        for axis in 0..counted(2, shape.len()) {
            check_axis(shape, axis, [[F32, C32], [F64, C64]][(axis + shape.len()) % 2])?;
        }
    }
    Ok(())
}

/// Smooth, twice a prime, prime, and the square of a prime.
#[test]
fn long_lines_follow_the_definition_at_some_frequencies() -> Result<()> {
    let lengths = [81_920, 70_001, 2 * 40_009, 257 * 257, 3 * 5 * 7 * 11 * 13 * 17, 1 << 20];
    for &len in sized(&[20_480, 9_001][..], &lengths) {
        let (z, x) = (random(3, &[len, 2], C64), random(4, &[2, len], F64));
        let (spectrum, half) = (z.fft(0)?, x.rfft(1)?);
        for (input, output) in [(z.t(), spectrum.t()), (x.clone(), half.clone())] {
            let (input, output) = (Model::of(&input), Model::of(&output));
            for k in [0, 1, 17, len / 4, len / 2 - 1, len / 2, output.shape[1] - 1] {
                let expected = frequency(k, len, &|j| input.at(&[1, j]));
                let error = (output.at(&[1, k]) - expected).norm();
                assert!(error < 1e-12 * (len as f64).sqrt(), "{k} of {len} is off by {error:e}");
            }
        }
        assert_near(&spectrum.ifft(0)?, &Model::of(&z), &len.to_string());
        assert_near(&half.irfft(len, 1)?, &Model::of(&x), &len.to_string());
    }
    Ok(())
}

#[test]
fn several_axes_and_any_layout() -> Result<()> {
    let x = random(5, &[6, 5, 16], F64);
    let views = [
        x.permute([2, 0, 1])?,
        x.slice(s![..;-1, 1.., ..;3])?,
        x.slice(s![..1])?.broadcast_to([4, 5, 16])?,
    ];
    for view in &views[..counted(1, 3)] {
        let (model, shape) = (Model::of(view), view.shape());
        let whole = (0..3).fold(model.clone(), |model, axis| dft(&model, axis, shape[axis]));
        assert_near(&view.fft(..)?, &whole, "all axes");
        // The last axis listed is the halved one.
        let half = dft(&dft(&model, 0, shape[0] / 2 + 1), 2, shape[2]);
        assert_near(&view.rfft([2, 0])?, &half, "two axes");
        assert_near(&view.rfft([2, 0])?.irfft(shape[0], [-1, 0])?, &model, "and back");
    }
    Ok(())
}

#[test]
fn the_real_inverse_ignores_imaginary_parts_that_cannot_be() -> Result<()> {
    let spectrum = |first: f64, last: f64| {
        Array::from([(4.0, first), (0.0, 2.0), (8.0, last)].map(|(re, im)| Complex64::new(re, im)))
    };
    assert_values(spectrum(9.0, -5.0).irfft(4, 0)?, &[3.0, -2.0, 3.0, 0.0]);
    assert_values(spectrum(f64::NAN, f64::INFINITY).irfft(4, 0)?, &[3.0, -2.0, 3.0, 0.0]);
    // At an odd length the last one counts.
    let expected = Array::from([4.0, -1.374129, -0.583487, 4.161196, -2.203580]);
    for first in [9.0, f64::NAN] {
        assert!(spectrum(first, -5.0).irfft(5, 0)?.allclose(&expected, 0.0, 1e-6)?);
    }
    Ok(())
}

#[test]
fn the_real_inverse_cuts_or_pads_its_frequencies() -> Result<()> {
    let spectrum = random(6, &[2, 5], C64);
    assert_eq!(bits(&spectrum.irfft(4, 1)?), bits(&spectrum.slice(s![.., ..3])?.irfft(4, 1)?));
    let padded = spectrum.pad(&[(0, 0), (0, 2)], Pad::Zero)?;
    padded.eval()?;
    assert_eq!(bits(&spectrum.irfft(12, 1)?), bits(&padded.irfft(12, 1)?));
    assert_eq!(bits(&spectrum.irfft(1, 1)?), bits(&spectrum.slice(s![.., ..1])?.real()));
    Ok(())
}

#[test]
fn a_nan_stays_in_its_line() -> Result<()> {
    for len in [12, 17] {
        let mut x = random(7, &[4, len], F32);
        x.assign(s![1, 3], f32::NAN)?;
        let is_spoiled = x.rfft(1)?.irfft(len, 1)?.is_nan().any(1)?;
        assert_values(is_spoiled, &[false, true, false, false]);
    }
    Ok(())
}

#[test]
fn dtypes_widen_as_little_as_they_can() -> Result<()> {
    for (dtype, complex, real) in [
        (F16, C32, F32),
        (BF16, C32, F32),
        (F32, C32, F32),
        (C32, C32, F32),
        (I8, C64, F64),
        (Bool, C64, F64),
        (F64, C64, F64),
    ] {
        let x = Array::ones([1, 4], dtype)?;
        let dtypes = [x.fft(1)?, x.ifft(0)?, x.fft(0..0)?, x.irfft(6, 1)?].map(|it| it.dtype());
        assert_eq!(dtypes, [complex, complex, complex, real], "{dtype}");
    }
    Ok(())
}

#[test]
fn empty_arrays_are_transformed() -> Result<()> {
    let empty = Array::zeros([0, 4], F32)?;
    for (result, shape) in [
        (empty.fft(..)?, [0, 4]),
        (empty.ifft(1)?, [0, 4]),
        (empty.rfft(1)?, [0, 3]),
        (empty.irfft(7, 1)?, [0, 7]),
        (empty.rfft(0)?, [1, 4]),
        (empty.irfft(2, 0)?, [2, 4]),
        (empty.fftshift(..)?, [0, 4]),
    ] {
        Model::from_fn(&shape, |_| Complex64::ZERO).assert_matches(&result, "empty");
    }
    assert_eq!(Array::fftfreq(0, 1.0, F32)?.shape(), [0]);
    assert_values(Array::rfftfreq(0, 1.0, F32)?, &[0f32]);
    Ok(())
}

#[test]
fn bad_calls_name_their_cause() -> Result<()> {
    let x = Array::ones([3, 4], F32)?;
    assert_error!(x.fft(2), Axis, "fft", "axis 2");
    assert_error!(x.ifft([1, -1]), Axis, "twice");
    assert_error!(x.rfft(0..0), Axis, "at least one axis");
    assert_error!(x.cast(C32).rfft(0), DType, "C32 is not real");
    assert_error!(x.irfft(0, 1), Shape, "length is 0");
    assert_error!(x.irfft(usize::MAX, 1), Shape, "limit");
    assert_error!(x.fftshift(-3), Axis, "fftshift");
    assert_error!(x.ifftshift([0, -2]), Axis, "twice");
    for spacing in [0.0, f64::INFINITY, f64::NAN] {
        assert_error!(Array::fftfreq(4, spacing, F32), Shape, "spacing");
    }
    assert_error!(Array::rfftfreq(4, 1.0, I32), DType, "I32");
    Ok(())
}

#[test]
fn frequencies_and_their_shifts() -> Result<()> {
    let odd = Array::fftfreq(5, 0.2, F64)?;
    assert_values(&odd, &[0.0, 1.0, 2.0, -2.0, -1.0]);
    assert_values(odd.fftshift(0)?, &[-2.0, -1.0, 0.0, 1.0, 2.0]);
    assert_eq!(odd.fftshift(0)?.ifftshift(0)?, odd);
    assert_values(Array::fftfreq(4, -0.5, F32)?, &[-0.0f32, -0.5, 1.0, 0.5]);
    assert_values(Array::rfftfreq(4, 0.5, F32)?, &[0.0f32, 0.5, 1.0]);
    assert_values(Array::rfftfreq(5, 0.2, F64)?, &[0.0, 1.0, 2.0]);
    assert_values(Array::from([[0, 1, 2], [3, 4, 5]]).fftshift([1, 0])?, &[5, 3, 4, 2, 0, 1]);
    Ok(())
}

type Fused = fn(&Array, &Array, &dyn Fn(Array) -> Array) -> Result<Vec<Array>>;

/// Each takes two real `[9, 48]` arrays, and passes what it makes on the way through a function.
const FUSED: &[(&str, usize, Fused)] = &[
    ("a filter", 1, |x, h, step| Ok(vec![step(step(x.fft(1)?) * h.slice(s![0])?).ifft(1)?])),
    ("a real filter", 1, |x, h, step| {
        let spectrum = step(step(x * h).rfft(1)?);
        Ok(vec![step(step(spectrum * h.slice(s![.., ..25])?).irfft(48, 1)?) + x])
    }),
    ("a square in space", 1, |x, h, step| {
        let field = step(step(Array::complex(x, h)).irfft(16, 0)?);
        Ok(vec![step(field.square()).rfft(0)?])
    }),
    ("a padded window, and two results", 1, |x, h, step| {
        let spectrum =
            step(step(x.pad(&[(0, 0), (3, 9)], Pad::Zero)? * h.slice(s![.., ..1])?).rfft(1)?);
        Ok(vec![spectrum.real().square(), spectrum])
    }),
    ("a filter of a plane", 3, |x, h, step| Ok(vec![step(step(x.fft(..)?) * h).ifft(..)?])),
    ("a spectrum that is also wanted", 2, |x, h, step| {
        let spectrum = step(x.fft(1)?);
        Ok(vec![step(&spectrum * h).ifft(1)?, spectrum])
    }),
    ("a spectrum that is needed after the inverse", 2, |x, h, step| {
        let spectrum = step(x.fft(1)?);
        Ok(vec![step(step(&spectrum * h).ifft(1)?) + spectrum])
    }),
    ("a part of a spectrum", 2, |x, _, step| Ok(vec![step(x.fft(1)?).irfft(48, 1)?])),
    ("a transposed input", 1, |x, h, step| {
        Ok(vec![step(step(x.to_order(Order::ColumnMajor)? + h).fft(0)?) * h])
    }),
];

#[test]
fn maps_fuse_with_transforms_and_change_no_bit() -> Result<()> {
    let (x, h) = (random(8, &[9, 48], F32), random(9, &[9, 48], F32));
    for (name, launches, fused) in &FUSED[..counted(4, FUSED.len())] {
        let results = fused(&x, &h, &|it| it)?;
        assert_eq!(counts(|| eval(&results)).launches, *launches, "{name}");
        let expected = fused(&x, &h, &|it| it.eval().map(|()| it).unwrap())?;
        assert!(results.iter().map(bits).eq(expected.iter().map(bits)), "{name}");
    }
    Ok(())
}

#[test]
fn long_lines_fuse_too_and_change_no_bit() -> Result<()> {
    let (x, len) = (Rng::new(1).normal([2, sized(10_000, 100_000)], F32)?, sized(10_000, 100_000));
    let power = |step: &dyn Fn(Array) -> Array| {
        let spectrum = step(step(&x * Array::arange(len, F32)?).rfft(1)?);
        Ok::<_, arrayfuse::Error>(spectrum.real().square() + spectrum.imag().square())
    };
    assert_eq!(bits(&power(&|it| it)?), bits(&power(&|it| it.eval().map(|()| it).unwrap())?));
    Ok(())
}
