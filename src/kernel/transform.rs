//! Fourier transforms along one axis, with maps fused before, between and after them.

use std::f64::consts::FRAC_PI_4;

use num_complex::Complex64;

use super::{Instr, Kernel, Skeleton, Value};
use crate::{dtype::DType, layout::Shape};

/// The longest line that one kernel transforms twice.
pub(crate) const MAX_CHAINED_LEN: usize = 4096;

/// A discrete Fourier transform of lines of `n` points, with NumPy's signs and scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fourier {
    Forward,
    /// It divides by `n`.
    Inverse,
    /// From real points to the first `n / 2 + 1` frequencies. The imaginary part of the first is exactly zero, and
    /// so is that of the last if `n` is even.
    RealForward,
    /// The way back, which divides by `n`. Those two imaginary parts have no effect, even if they are NaN.
    RealInverse,
}

/// An expression with one or two [`Instr::Transform`]s along `axis`, whose length `n` in the kernel's shape is at
/// least 2. With two, it is at most [`MAX_CHAINED_LEN`], and both have one precision.
///
/// The transforms cut the expression into [phases](Kernel::phases). The first computes the first transform's
/// operand, and each later one starts from the transform before it and from no other. The last has all the stores.
///
/// Next to a real transform, a phase on the complex side has only `n / 2 + 1` positions along the axis. Its
/// accesses are valid there alone, and the stores are dense over the last phase's shape.
///
/// A transform's bits may depend on its kind and dtype, and on the counts of positions before, along and after the
/// axis. They may not depend on the expression, nor on a second transform. A NaN stays in its own line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transform {
    pub axis: usize,
}

/// The part of a kernel that runs before one of its transforms, or after the last.
pub(crate) struct Phase {
    /// A map with all of the kernel's accesses, scalars and instructions, of which it may need only some.
    /// [`Instr::Head`]`(0)` is the transform before it.
    pub map: Kernel,
    /// The transform that takes the map's only result. If there is none, the results are stored.
    pub next: Option<Fourier>,
}

impl Fourier {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Forward => "fft",
            Self::Inverse => "ifft",
            Self::RealForward => "rfft",
            Self::RealInverse => "irfft",
        }
    }

    pub(crate) const fn is_inverse(self) -> bool {
        matches!(self, Self::Inverse | Self::RealInverse)
    }

    pub(crate) const fn is_real(self) -> bool {
        matches!(self, Self::RealForward | Self::RealInverse)
    }

    /// The length of the complex transform that does its work. An even number of real points take half as many.
    pub(crate) const fn complex_len(self, n: usize) -> usize {
        if self.is_real() && n.is_multiple_of(2) { n / 2 } else { n }
    }

    /// The lengths of its operand's lines and of its result's, for `n` points.
    pub(crate) const fn lengths(self, n: usize) -> [usize; 2] {
        match self {
            Self::Forward | Self::Inverse => [n, n],
            Self::RealForward => [n, n / 2 + 1],
            Self::RealInverse => [n / 2 + 1, n],
        }
    }

    /// The dtypes of its operand and of its result, at the precision of `dtype`.
    pub(crate) const fn dtypes(self, dtype: DType) -> [DType; 2] {
        let complex = dtype.complex();
        match self {
            Self::Forward | Self::Inverse => [complex, complex],
            Self::RealForward => [complex.real(), complex],
            Self::RealInverse => [complex, complex.real()],
        }
    }

    /// The shapes of its operand and of its result, in a loop over `shape`.
    pub(crate) fn shapes(self, shape: Shape, axis: usize) -> [Shape; 2] {
        self.lengths(shape[axis]).map(|len| {
            let mut shape = shape;
            shape[axis] = len;
            shape
        })
    }
}

impl Kernel {
    /// Each transform's kind and its operand, in order.
    pub(crate) fn transforms(&self) -> impl Iterator<Item = (Fourier, Value)> + '_ {
        self.expr.instrs.iter().filter_map(|&(instr, _)| match instr {
            Instr::Transform(fourier, operand) => Some((fourier, operand)),
            _ => None,
        })
    }

    /// Those of a [`Transform`] along `axis`: one more than it has transforms.
    pub(crate) fn phases(&self, axis: usize) -> Vec<Phase> {
        let mut last = Self { skeleton: Skeleton::Map, ..self.clone() };
        for (instr, _) in &mut last.expr.instrs {
            if let Instr::Transform(..) = instr {
                *instr = Instr::Head(0);
            }
        }
        let mut phases = Vec::new();
        for (fourier, operand) in self.transforms() {
            let [before, after] = fourier.shapes(self.shape, axis);
            let mut map = Self { shape: before, ..last.clone() };
            map.expr.results = [operand].into_iter().collect();
            phases.push(Phase { map, next: Some(fourier) });
            last.shape = after;
        }
        phases.push(Phase { map: last, next: None });
        phases
    }
}

/// `exp(-2πi k / n)`, to within a rounding. The angle is brought into the first eighth of a turn in integers, where
/// that is exact.
pub(crate) fn root_of_unity(k: usize, n: usize) -> Complex64 {
    let (eighths, n) = (8 * (k % n) as u128, n as u128);
    let quarters = (eighths + n) / (2 * n);
    let angle = FRAC_PI_4 * ((eighths as i128 - (2 * n * quarters) as i128) as f64 / n as f64);
    let (sin, cos) = libm::sincos(angle);
    let [re, im] = [[cos, -sin], [-sin, -cos], [-cos, sin], [sin, cos]][quarters as usize % 4];
    Complex64::new(re, im)
}

/// Point `j` of the chirp `exp(-πi j² / n)`, by which Bluestein's algorithm turns a transform into a convolution.
pub(crate) fn chirp(j: usize, n: usize) -> Complex64 {
    root_of_unity((j as u128 * j as u128 % (2 * n as u128)) as usize, 2 * n)
}

/// The least length from `len` on that is a power of two times 1, 3, 5, 9 or 15, which both back ends transform
/// quickly. It is even, and at most a quarter longer, but for the shortest.
pub(crate) fn smooth_len(len: usize) -> usize {
    let with_factor = |odd: usize| odd * len.div_ceil(odd).max(2).next_power_of_two();
    [3, 5, 9, 15].map(with_factor).into_iter().fold(with_factor(1), usize::min)
}
