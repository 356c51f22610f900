//! A real or a complex number in each lane, so that each solver is written once for both.

use std::ops::{Add, Mul, Sub};

use num_complex::Complex;

use crate::cpu_fallback::simd::{Points, Precision, Vector};

pub(super) type Mask<X> = <<X as Number>::Part as Vector>::Mask;

pub(super) trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + 'static
{
    type Part: Vector;
    /// What one lane holds.
    type Element: Copy;

    fn gather(element: impl Fn(usize) -> Self::Element) -> Self;

    fn element(self, lane: usize) -> Self::Element;

    fn from_real(real: Self::Part) -> Self;

    fn re(self) -> Self::Part;

    /// Applies a real function to each part.
    fn by_parts(self, other: Self, function: impl Fn(Self::Part, Self::Part) -> Self::Part)
    -> Self;

    fn conjugate(self) -> Self;

    /// `|re| + |im|`, by which pivots are chosen.
    fn size(self) -> Self::Part;

    /// The greater of `|re|` and `|im|`, which cannot overflow.
    fn reach(self) -> Self::Part;

    fn norm_sqr(self) -> Self::Part;

    fn over(self, divisor: Self) -> Self;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::from_real(Vector::splat(Precision::of(value)))
    }

    #[inline(always)]
    fn scaled(self, by: Self::Part) -> Self {
        self.by_parts(
            self,
            #[inline(always)]
            |part, _| part * by,
        )
    }

    #[inline(always)]
    fn over_real(self, by: Self::Part) -> Self {
        self.by_parts(
            self,
            #[inline(always)]
            |part, _| part / by,
        )
    }

    /// This where the mask holds, and `other` elsewhere.
    #[inline(always)]
    fn or_else(self, mask: Mask<Self>, other: Self) -> Self {
        self.by_parts(
            other,
            #[inline(always)]
            |ours, theirs| Vector::select(mask, ours, theirs),
        )
    }
}

#[inline(always)]
pub(super) fn greater<V: Vector>(a: V, b: V) -> V {
    V::select(a.less(b), b, a)
}

/// A power of two by which numbers up to `reach` can be divided exactly, to bring them near 1.
#[inline(always)]
pub(super) fn unit_for<V: Vector>(reach: V) -> V {
    greater(reach.binade(), V::splat(num_traits::Float::min_positive_value()))
}

impl<V: Vector> Number for V {
    type Part = V;
    type Element = V::Real;

    #[inline(always)]
    fn gather(element: impl Fn(usize) -> V::Real) -> Self {
        V::from_fn(element)
    }

    #[inline(always)]
    fn element(self, lane: usize) -> V::Real {
        self.lane(lane)
    }

    #[inline(always)]
    fn from_real(real: V) -> Self {
        real
    }

    #[inline(always)]
    fn re(self) -> V {
        self
    }

    #[inline(always)]
    fn by_parts(self, other: Self, function: impl Fn(V, V) -> V) -> Self {
        function(self, other)
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        self
    }

    #[inline(always)]
    fn size(self) -> V {
        self.abs()
    }

    #[inline(always)]
    fn reach(self) -> V {
        self.abs()
    }

    #[inline(always)]
    fn norm_sqr(self) -> V {
        self * self
    }

    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl<V: Vector> Number for Points<V> {
    type Part = V;
    type Element = Complex<V::Real>;

    #[inline(always)]
    fn gather(element: impl Fn(usize) -> Self::Element) -> Self {
        Self { re: V::from_fn(|lane| element(lane).re), im: V::from_fn(|lane| element(lane).im) }
    }

    #[inline(always)]
    fn element(self, lane: usize) -> Self::Element {
        Complex::new(self.re.lane(lane), self.im.lane(lane))
    }

    #[inline(always)]
    fn from_real(real: V) -> Self {
        Self::real(real)
    }

    #[inline(always)]
    fn re(self) -> V {
        self.re
    }

    #[inline(always)]
    fn by_parts(self, other: Self, function: impl Fn(V, V) -> V) -> Self {
        Self { re: function(self.re, other.re), im: function(self.im, other.im) }
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        self.conj()
    }

    #[inline(always)]
    fn size(self) -> V {
        self.re.abs() + self.im.abs()
    }

    #[inline(always)]
    fn reach(self) -> V {
        greater(self.re.abs(), self.im.abs())
    }

    #[inline(always)]
    fn norm_sqr(self) -> V {
        self.re * self.re + self.im * self.im
    }

    /// Both are scaled exactly first, so that no square leaves the range, and `x / x` is 1.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        let unit = unit_for(divisor.reach());
        // A result near the greatest number needs some room on the way.
        let scale = V::select(unit.less(self.reach()), V::of(0.25), V::of(1.0)) / unit;
        let divisor = divisor.scaled(scale);
        (self.scaled(scale) * divisor.conj()).over_real(divisor.norm_sqr())
    }
}

impl<V: Vector> Mul for Points<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }
}
