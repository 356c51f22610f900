//! Forward transforms of a few points, which they `get` and `put` by their numbers. Each gets all of its points
//! before it puts any.

use std::{f64::consts::FRAC_1_SQRT_2, mem::MaybeUninit};

use num_complex::Complex;

use crate::cpu_fallback::simd::{Points, Precision, Vector};

/// The greatest prime that has a butterfly. Its cost grows with its square, and here is somewhat more than that of a
/// convolution, whose error is nearly twice as large.
pub(super) const MAX_RADIX: usize = 167;

#[inline(always)]
pub(super) fn two<V: Vector>(get: impl Fn(usize) -> Points<V>, put: impl Fn(usize, Points<V>)) {
    let (a, b) = (get(0), get(1));
    put(0, a + b);
    put(1, a - b);
}

#[inline(always)]
fn of_four<V: Vector>([a, b, c, d]: [Points<V>; 4]) -> [Points<V>; 4] {
    let ([second, fourth], even, odd) = ((a - c).with_turned(b - d), a + c, b + d);
    [even + odd, second, even - odd, fourth]
}

#[inline(always)]
pub(super) fn four<V: Vector>(get: impl Fn(usize) -> Points<V>, put: impl Fn(usize, Points<V>)) {
    let [a, b, c, d] = of_four([get(0), get(1), get(2), get(3)]);
    put(0, a);
    put(1, b);
    put(2, c);
    put(3, d);
}

#[inline(always)]
pub(super) fn eight<V: Vector>(get: impl Fn(usize) -> Points<V>, put: impl Fn(usize, Points<V>)) {
    let odd = of_four([get(1), get(3), get(5), get(7)]);
    // These two are turned by an eighth. The second needs a quarter more, as does the one between them.
    let first = odd[1].with_turned(odd[1])[0].scale(V::Real::of(FRAC_1_SQRT_2));
    let third = odd[3].with_turned(odd[3])[0].scale(V::Real::of(FRAC_1_SQRT_2));
    let even = of_four([get(0), get(2), get(4), get(6)]);
    let ([two, six], [three, seven]) = (even[2].with_turned(odd[2]), even[3].with_turned(third));
    put(0, even[0] + odd[0]);
    put(4, even[0] - odd[0]);
    put(1, even[1] + first);
    put(5, even[1] - first);
    put(2, two);
    put(6, six);
    put(3, three);
    put(7, seven);
}

/// Any odd number of points. Each is paired with its mirror image, whose root is the conjugate of its own.
///
/// `roots` has a row for each `k` from 1 to half the radix, of `exp(2πi jk / radix)` for each such `j`. There are at
/// most `HALF` of those.
#[inline(always)]
pub(super) fn odd<V: Vector, const HALF: usize>(
    radix: usize,
    roots: &[Complex<V::Real>],
    get: impl Fn(usize) -> Points<V>,
    put: impl Fn(usize, Points<V>),
) {
    let (half, first) = (radix / 2, get(0));
    let (mut pairs, mut total) = ([const { MaybeUninit::uninit() }; HALF], first);
    for (j, pair) in pairs[..half].iter_mut().enumerate() {
        let (a, b) = (get(j + 1), get(radix - 1 - j));
        total = total + pair.write((a + b, a - b)).0;
    }
    // SAFETY: these have just been written.
    let pairs = unsafe { pairs[..half].assume_init_ref() };
    put(0, total);
    for k in 0..half {
        let roots = &roots[k * half..][..half];
        let (mut even, mut odd) =
            (first + pairs[0].0.scale(roots[0].re), pairs[0].1.scale(roots[0].im));
        for j in 1..half {
            (even, odd) =
                (even + pairs[j].0.scale(roots[j].re), odd + pairs[j].1.scale(roots[j].im));
        }
        let [low, high] = even.with_turned(odd);
        put(k + 1, low);
        put(radix - 1 - k, high);
    }
}
