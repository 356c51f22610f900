//! The maps around transforms, where they are large or the transforms do not match.

use arrayfuse::{Array, DType::F32, Result, Rng, s};

type Step = fn(Array) -> Array;

/// Asserts that evaluating each step by itself changes no value.
fn check(work: impl Fn(Step) -> Result<Array>) -> Result<()> {
    assert!(work(|it| it)? == work(|it| it.eval().map(|()| it).unwrap())?);
    Ok(())
}

fn random(shape: [usize; 2]) -> Result<Array> {
    let x = Rng::new(1).normal(shape, F32)?;
    x.eval().map(|()| x)
}

/// A GPU evaluates these in loops, both where a line fits a block and where it does not.
#[test]
fn long_expressions() -> Result<()> {
    let long = |x: Array| (0..24).fold(x.clone(), |y, _| y * 0.5 + &x);
    for len in [74, 20_000] {
        let x = random([2, len])?;
        check(|step| {
            let spectrum = step(step(long(x.clone())).rfft(1)?);
            Ok(long(step(step(long(spectrum)).irfft(len, 1)?)))
        })?;
    }
    Ok(())
}

/// Together, the three phases have more parameters than one launch may.
#[test]
fn many_views_in_every_phase() -> Result<()> {
    let x = random([4, 200])?;
    let add_views =
        |y: Array| (0..90).try_fold(y, |y, i| x.slice(s![.., i..i + 6]).map(|it| y + it));
    check(|step| {
        let spectrum = step(step(add_views(Array::zeros([4, 6], F32)?)?).fft(1)?);
        add_views(step(step(add_views(spectrum)?).ifft(1)?))
    })
}

#[test]
fn a_real_transform_next_to_a_complex_one() -> Result<()> {
    let x = random([3, 12])?;
    check(|step| step(step(x.fft(1)?).real() * &x).rfft(1))?;
    check(|step| step(step(x.irfft(22, 1)?) + 1.0).fft(1))
}
