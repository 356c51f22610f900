//! Running sums and products that know how far another order of the same terms may stray.

use arrayfuse::{Complex64, DType};

use crate::differential::{
    claim::Claim,
    number::{Format, Kind, Number, kind},
};

#[derive(Default)]
pub struct Sum {
    integer: i128,
    /// The finite parts of the terms, and what adding them has rounded away.
    total: Complex64,
    lost: Complex64,
    /// The other parts.
    wild: Complex64,
    magnitude: f64,
    /// Without any, a small sum is exact in every order.
    pub has_fractions: bool,
    count: usize,
}

impl Sum {
    pub fn of(terms: impl IntoIterator<Item = Number>) -> Self {
        let mut sum = Self::default();
        terms.into_iter().for_each(|term| sum.add(term));
        sum
    }

    pub fn add(&mut self, term: Number) {
        let z = match term {
            Number::Int(n) => return self.integer = self.integer.wrapping_add(n),
            Number::Float(z) => z,
        };
        let finite = |part: f64| if part.is_finite() { part } else { 0.0 };
        let tame = Complex64::new(finite(z.re), finite(z.im));
        let next = self.total + tame;
        let taken = next - self.total;
        self.lost += (self.total - (next - taken)) + (tame - taken);
        self.total = next;
        self.wild += z - tame;
        self.magnitude += tame.l1_norm();
        self.count += 1;
        self.has_fractions |= !Self::is_whole(term);
    }

    pub fn is_whole(x: Number) -> bool {
        [x.complex().re, x.complex().im].iter().all(|&part| part as i64 as f64 == part)
    }

    pub fn value(&self) -> Complex64 {
        self.total + self.lost + self.wild
    }

    /// As accurate as pairwise summation, with runs of up to 32 terms at the leaves.
    pub fn pairwise(&self, dtype: DType) -> Claim {
        self.claim(dtype, self.count.min(32 + self.count.max(1).ilog2() as usize))
    }

    /// For an order in which no term is rounded more than `roundings` times.
    pub fn claim(&self, dtype: DType, roundings: usize) -> Claim {
        let format = Format::accumulator(dtype);
        if kind(dtype) < Kind::Float {
            Claim::Exact(Number::Int(self.integer).cast(dtype))
        } else if self.magnitude > 0.5 * format.max() {
            Claim::Open
        } else if !self.has_fractions && format.ulp(2.0 * self.magnitude) <= 1.0 {
            Claim::near(self.value(), 0.0)
        } else {
            Claim::near(self.value(), roundings as f64 * format.ulp(self.magnitude))
        }
    }
}

/// A float product is `value` times 2 to the power `exponent`, so no order of it leaves the range.
pub struct Product {
    dtype: DType,
    value: Number,
    exponent: i32,
    count: usize,
}

impl Product {
    pub fn new(dtype: DType) -> Self {
        Self { dtype, value: Number::Int(1).cast(dtype), exponent: 0, count: 0 }
    }

    pub fn multiply(&mut self, factor: Number) {
        let factor = self.normalised(factor.cast(self.dtype));
        self.value = self.normalised(times(self.value, factor, self.dtype));
        self.count += 1;
    }

    /// Moves the number's exponent to the product's.
    fn normalised(&mut self, x: Number) -> Number {
        let Number::Float(z) = x else { return x };
        let exponent = libm::frexp(z.re.abs().max(z.im.abs())).1;
        self.exponent += exponent;
        Number::Float(scaled(z, -exponent))
    }

    pub fn claim(&self) -> Claim {
        let Number::Float(mantissa) = self.value else {
            return Claim::Exact(self.value.cast(self.dtype));
        };
        let z = scaled(mantissa, self.exponent);
        // The parts of a complex infinity depend on the order, and no slack is known at the very
        // end of the range of `f64`.
        let is_at_the_end = (1023..=1025).contains(&self.exponent);
        if is_at_the_end || self.dtype.is_complex() && !z.norm().is_finite() {
            return Claim::Open;
        }
        Claim::near(z, 4.0 * self.count as f64 * Format::accumulator(self.dtype).ulp(z.norm()))
    }
}

fn scaled(z: Complex64, exponent: i32) -> Complex64 {
    Complex64::new(libm::scalbn(z.re, exponent), libm::scalbn(z.im, exponent))
}

/// Not rounded to `dtype`.
pub fn times(a: Number, b: Number, dtype: DType) -> Number {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => Number::Int(a.wrapping_mul(b)),
        _ if dtype.is_complex() => Number::Float(a.complex() * b.complex()),
        _ => Number::real(a.complex().re * b.complex().re),
    }
}
