//! The spectrum by which Bluestein's algorithm convolves, computed with more bits than an `f64` has.
//!
//! In `f64` it would bring the rounding errors of a third transform into every result. Integers of 64 bits, with one
//! exponent for the whole line, are precise enough and quick.

use std::mem;

use num_complex::{Complex, Complex64};

use super::room_for;
use crate::error::Result;

type Fixed = Complex<i64>;

/// The bits after the point in a root of unity.
const FRACTION: u32 = 61;
/// π, with so many bits after the point.
const PI: i128 = 0x6487_ed51_10b4_611a;
/// Parts of so many bits cannot overflow in a butterfly of five.
const SAFE_BITS: u32 = 60;

/// The transform of the chirp's conjugate, run on to both sides of 0 in a line of `padded`, and divided by that. No
/// prime factor of `padded` is over 5.
pub(super) fn filter(len: usize, padded: usize) -> Result<impl Iterator<Item = Complex64>> {
    let (mut line, mut next) = (room_for(padded)?, room_for(padded)?);
    line.resize(padded, Fixed::ZERO);
    next.resize(padded, Fixed::ZERO);
    let circle = Circle::new(2 * len);
    for j in 0..len {
        line[j] = circle.root(((j as u128).pow(2) % (2 * len) as u128) as usize).conj();
        line[(padded - j) % padded] = line[j];
    }

    let (mut done, mut exponent) = (1, -(FRACTION as i32));
    while let Some(radix) = [5, 3, 2].into_iter().find(|&it| (padded / done).is_multiple_of(it)) {
        let used = line.iter().fold(0, |bits, it| bits | it.re.abs() | it.im.abs());
        let shift = (i64::BITS - used.leading_zeros()).saturating_sub(SAFE_BITS);
        stockham_pass(&line, &mut next, done, radix, shift)?;
        mem::swap(&mut line, &mut next);
        (done, exponent) = (done * radix, exponent + shift as i32);
    }
    // The quotient keeps its low bits, so that it is rounded only once.
    let part =
        move |it: i64| libm::ldexp(((i128::from(it) << 60) / padded as i128) as f64, exponent - 60);
    Ok(line.into_iter().map(move |it| Complex64::new(part(it.re), part(it.im))))
}

/// Joins transforms of `done` points, `radix` at a time, and drops `shift` low bits.
fn stockham_pass(
    from: &[Fixed],
    to: &mut [Fixed],
    done: usize,
    radix: usize,
    shift: u32,
) -> Result<()> {
    let (span, stride) = (done * radix, from.len() / radix);
    let (circle, mut roots) = (Circle::new(span), room_for(span)?);
    roots.extend((0..span).map(|k| circle.root(k)));
    for (block, results) in to.chunks_mut(span).enumerate() {
        for ((k, result), j) in results.iter_mut().enumerate().zip((0..done).cycle()) {
            let (mut sum, mut power) = (Complex::ZERO, 0);
            for r in 0..radix {
                sum += product(from[block * done + j + r * stride], roots[power]);
                power = if power + k < span { power + k } else { power + k - span };
            }
            *result = rounded(sum, FRACTION + shift);
        }
    }
    Ok(())
}

fn product(a: Fixed, b: Fixed) -> Complex<i128> {
    let wide = |z: Fixed| Complex::new(i128::from(z.re), i128::from(z.im));
    wide(a) * wide(b)
}

fn rounded(z: Complex<i128>, bits: u32) -> Fixed {
    let part = |it: i128| ((it + (1 << (bits - 1))) >> bits) as i64;
    Complex::new(part(z.re), part(z.im))
}

/// The roots `exp(-2πi k / turn)`, each as a coarse one times a fine one.
struct Circle {
    coarse: Vec<Fixed>,
    fine: Vec<Fixed>,
}

impl Circle {
    fn new(turn: usize) -> Self {
        // Taylor's series, for an angle between -π and π.
        let root = |k: usize| {
            let nearest = if 2 * k > turn { k as i128 - turn as i128 } else { k as i128 };
            let angle = -2 * PI * nearest / turn as i128;
            let (mut sum, mut term) = (Complex::<i128>::ZERO, Complex::new(1i128 << FRACTION, 0));
            for order in 1..40 {
                sum += term;
                term = Complex::new(-term.im, term.re) * angle / (order << FRACTION);
            }
            Complex::new(sum.re as i64, sum.im as i64)
        };
        let step = turn.isqrt();
        Self {
            coarse: (0..turn).step_by(step).map(root).collect(),
            fine: (0..step).map(root).collect(),
        }
    }

    fn root(&self, k: usize) -> Fixed {
        let step = self.fine.len();
        rounded(product(self.coarse[k / step], self.fine[k % step]), FRACTION)
    }
}
