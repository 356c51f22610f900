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

pub struct Product {
    dtype: DType,
    value: Number,
    /// The products of the magnitudes above 1, and of those below.
    growth: f64,
    decay: f64,
    count: usize,
}

impl Product {
    pub fn new(dtype: DType) -> Self {
        Self { dtype, value: Number::Int(1).cast(dtype), growth: 1.0, decay: 1.0, count: 0 }
    }

    pub fn multiply(&mut self, factor: Number) {
        self.value = times(self.value, factor, self.dtype);
        let size = factor.complex().norm();
        if self.dtype.is_complex() && !size.is_finite() {
            self.growth = f64::INFINITY;
        } else if size.is_finite() && size > 0.0 {
            *(if size > 1.0 { &mut self.growth } else { &mut self.decay }) *= size;
        }
        self.count += 1;
    }

    pub fn claim(&self) -> Claim {
        let format = Format::accumulator(self.dtype);
        match self.value {
            Number::Int(_) => Claim::Exact(self.value.cast(self.dtype)),
            _ if self.growth > 0.25 * format.max() || self.decay < format.least_normal() => {
                Claim::Open
            }
            Number::Float(z) => Claim::near(z, 4.0 * self.count as f64 * format.ulp(z.norm())),
        }
    }
}

/// Not rounded to `dtype`.
pub fn times(a: Number, b: Number, dtype: DType) -> Number {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) => Number::Int(a.wrapping_mul(b)),
        _ if dtype.is_complex() => Number::Float(a.complex() * b.complex()),
        _ => Number::real(a.complex().re * b.complex().re),
    }
}
