//! Runs every loop, at every level that this machine has, against scalar references.

mod complex;
mod exact;
mod real;

use num_complex::c64;

use super::{Level, Loop, Uniform};
use crate::dtype::{DType, Kind, Number, Scalar};
use crate::kernel::{BinaryOp, UnaryOp, testing::values::value_of};

/// Runs a loop on buffers that are aligned to an element and no more, and checks that it writes
/// nothing outside its results.
fn run(body: Loop, operands: &[&[Scalar]], result: DType) -> Vec<Scalar> {
    const FILLER: u64 = 0xa5a5_a5a5_a5a5_a5a5;
    let len = operands.iter().map(|operand| operand.len()).max().unwrap();
    let buffer = |count: usize| vec![FILLER; 2 * count + 32];
    let start = |dtype: DType| dtype.real().size();

    let mut pointers = [std::ptr::null(); 3];
    let mut inputs: Vec<_> = operands.iter().map(|operand| buffer(operand.len())).collect();
    for ((input, operand), pointer) in inputs.iter_mut().zip(operands).zip(&mut pointers) {
        let dtype = operand[0].dtype();
        let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(input)[start(dtype)..];
        for (place, element) in bytes.chunks_mut(dtype.size()).zip(*operand) {
            place.copy_from_slice(element.bytes());
        }
        *pointer = bytes.as_ptr();
    }

    let mut output = buffer(len);
    let (before, rest) = bytemuck::cast_slice_mut::<_, u8>(&mut output).split_at_mut(start(result));
    // SAFETY: the buffers are distinct, aligned and long enough.
    unsafe { body(rest.as_mut_ptr(), pointers, len) };
    let (written, after) = rest.split_at(len * result.size());
    assert!(before.iter().chain(after).all(|&byte| byte == FILLER as u8), "wrote out of bounds");
    written.chunks(result.size()).map(|bytes| Scalar::from_bytes(result, bytes)).collect()
}

fn run_unary(level: Level, op: UnaryOp, a: &[Scalar]) -> Vec<Scalar> {
    let dtype = a[0].dtype();
    run(level.unary(op, dtype), &[a], op.result_dtype(dtype))
}

fn run_binary(level: Level, op: BinaryOp, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
    let uniform = match (a.len(), b.len()) {
        (1, 2..) => Uniform::Left,
        (2.., 1) => Uniform::Right,
        _ => Uniform::Neither,
    };
    let dtype = a[0].dtype();
    run(level.binary(op, dtype, uniform), &[a, b], op.result_dtype(dtype))
}

fn float(x: f64, dtype: DType) -> Scalar {
    Scalar::rounded(Number::Float(x), dtype)
}

fn complex(re: f64, im: f64, dtype: DType) -> Scalar {
    Scalar::rounded(Number::Complex(c64(re, im)), dtype)
}

/// The real and the imaginary part.
fn parts(scalar: Scalar) -> [f64; 2] {
    let value = value_of(scalar);
    [value.re, value.im]
}

/// How many values of a float dtype lie between two of them. All NaNs are one value, and a wrong
/// sign, even of zero, is infinitely far.
fn ulps_apart(a: f64, b: f64, dtype: DType) -> u64 {
    if a.is_nan() || b.is_nan() {
        if a.is_nan() && b.is_nan() { 0 } else { u64::MAX }
    } else if a.is_sign_negative() != b.is_sign_negative() {
        u64::MAX
    } else if dtype.real() == DType::F32 {
        (a as f32).to_bits().abs_diff((b as f32).to_bits()).into()
    } else {
        a.to_bits().abs_diff(b.to_bits())
    }
}

/// Whether the bits are the same, NaN payloads aside.
fn same(a: Scalar, b: Scalar) -> bool {
    let same_parts = || (0..2).all(|i| ulps_apart(parts(a)[i], parts(b)[i], DType::F64) == 0);
    a == b || (a.dtype().kind() >= Kind::Float && same_parts())
}

/// A seeded generator of test values.
struct Samples(u64);

impl Samples {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(1);
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes())
    }

    /// Uniform between -1 and 1.
    fn signed_unit(&mut self) -> f64 {
        self.bits() as i64 as f64 / 2f64.powi(63)
    }

    /// Spread over all magnitudes, and dense where functions change their method or cancel.
    fn real(&mut self) -> f64 {
        let (unit, scale) = (self.signed_unit(), (40.0 * self.signed_unit()).exp2());
        match self.bits() % 9 {
            0 => f64::from_bits(self.bits()),
            1 => f32::from_bits(self.bits() as u32).into(),
            2 => unit,
            3 => unit * 6.0,
            4 => unit * 160.0,
            5 => unit * 1100.0,
            6 => unit * scale,
            7 => 1.0 + unit * scale.min(scale.recip()),
            _ => (unit * scale).round() * std::f64::consts::FRAC_PI_2,
        }
    }

    fn one(&mut self, dtype: DType) -> Scalar {
        match dtype.kind() {
            Kind::Bool => Scalar::new(self.bits() & 1 == 1),
            Kind::Integer => {
                Scalar::integer((self.bits() as i64 >> (self.bits() % 64)).into(), dtype)
            }
            Kind::Float | Kind::Complex => complex(self.real(), self.real(), dtype),
        }
    }
}

/// The values at which a dtype's operations have their corner cases.
fn special_values(dtype: DType) -> Vec<Scalar> {
    let signed =
        |magnitudes: &[f64]| -> Vec<f64> { magnitudes.iter().flat_map(|&x| [x, -x]).collect() };
    match dtype.kind() {
        Kind::Bool => vec![Scalar::new(false), Scalar::new(true)],
        Kind::Integer => {
            // The last is just past a tie between two `BF16`s, by less than `f64` can hold.
            let powers = [1 << 7, 1 << 15, 1 << 31, 1 << 63, (1 << 60) + (1 << 52) + 1];
            let magnitudes = [0, 1, 2, 3, 7, 8, 16, 32, 39, 64].into_iter().chain(powers);
            magnitudes.flat_map(|n| [n, -n, n - 1]).map(|n| Scalar::integer(n, dtype)).collect()
        }
        Kind::Float => {
            let ordinary = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 255.5, 256.0, 65519.9, 65520.0];
            let overflows = [88.72, 89.4, 103.9, 709.78, 710.4, 745.1];
            let integer_ends = [31, 32, 63, 64].map(|bits| 2f64.powi(bits));
            let single = [1e-45, f32::MIN_POSITIVE, f32::MAX].map(f64::from);
            let double = [5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
            let past_a_tie = [1.0 + 2f64.powi(-11) + 2f64.powi(-30)];
            let all = [&ordinary[..], &overflows, &integer_ends, &single, &double, &past_a_tie];
            signed(&all.concat()).into_iter().map(|x| float(x, dtype)).collect()
        }
        Kind::Complex => {
            let parts = signed(&[0.0, 1.0, f64::INFINITY, f64::NAN]);
            parts
                .iter()
                .flat_map(|&re| parts.iter().map(move |&im| complex(re, im, dtype)))
                .collect()
        }
    }
}

/// The special values, then `count` random ones.
fn values(dtype: DType, count: usize) -> Vec<Scalar> {
    let mut samples = Samples(0);
    special_values(dtype).into_iter().chain((0..count).map(|_| samples.one(dtype))).collect()
}

/// Every pair of special values, then `count` random pairs.
fn pairs(dtype: DType, count: usize) -> (Vec<Scalar>, Vec<Scalar>) {
    let (special, mut samples) = (special_values(dtype), Samples(1 << 32));
    let all = special.iter().flat_map(|&a| special.iter().map(move |&b| (a, b)));
    all.chain((0..count).map(|_| (samples.one(dtype), samples.one(dtype)))).unzip()
}

/// The operations of one operand that have loops.
fn unary_ops() -> impl Iterator<Item = &'static UnaryOp> {
    UnaryOp::ALL.iter().filter(|op| !op.is_composed())
}

/// The operations of two operands that have loops for `dtype`.
fn binary_ops(dtype: DType) -> impl Iterator<Item = &'static BinaryOp> {
    BinaryOp::ALL.iter().filter(move |op| op.takes(dtype) && !op.is_composed(dtype))
}

/// The dtypes of these kinds that have loops of their own.
fn computed(kinds: std::ops::RangeInclusive<Kind>) -> impl Iterator<Item = DType> {
    DType::ALL
        .iter()
        .copied()
        .filter(move |dtype| !dtype.is_half() && kinds.contains(&dtype.kind()))
}

/// Checks every result of every level.
fn check_unary(op: UnaryOp, a: &[Scalar], right: impl Fn(Scalar, Scalar) -> bool) {
    for level in Level::available() {
        for (&a, got) in a.iter().zip(run_unary(level, op, a)) {
            let (dtype, shown) = (a.dtype(), [a, got].map(Scalar::to_number));
            assert!(
                right(a, got),
                "{level:?}, {dtype}: {op:?} of {:?} is {:?}",
                shown[0],
                shown[1]
            );
        }
    }
}

/// Checks every result of every level.
fn check_binary(
    op: BinaryOp,
    a: &[Scalar],
    b: &[Scalar],
    right: impl Fn([Scalar; 2], Scalar) -> bool,
) {
    for level in Level::available() {
        for ((&a, &b), got) in a.iter().zip(b).zip(run_binary(level, op, a, b)) {
            let (dtype, shown) = (a.dtype(), [a, b, got].map(Scalar::to_number));
            assert!(
                right([a, b], got),
                "{level:?}, {dtype}: {op:?} of {:?} is {:?}",
                &shown[..2],
                shown[2]
            );
        }
    }
}

/// Long enough for the widest unrolled loop, a remainder, and more than one piece of scratch.
const BLOCK: usize = 1100;

#[test]
fn every_unary_loop_gives_the_same_bits_alone_and_in_a_block() {
    for &op in unary_ops() {
        for dtype in computed(op.kinds()) {
            let a = values(dtype, 300);
            for level in Level::available() {
                for (&a, in_block) in a.iter().zip(run_unary(level, op, &a)) {
                    assert!(
                        same(run_unary(level, op, &[a])[0], in_block),
                        "{level:?}: {op:?} of {a:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn every_binary_loop_gives_the_same_bits_alone_and_with_a_uniform_operand() {
    for dtype in computed(Kind::Bool..=Kind::Complex) {
        for &op in binary_ops(dtype) {
            let block = values(dtype, BLOCK);
            for level in Level::available() {
                let agree = |got: &[Scalar], a: &[Scalar], b: &[Scalar]| {
                    let agrees =
                        run_binary(level, op, a, b).iter().zip(got).all(|(&x, &y)| same(x, y));
                    assert!(agrees, "{level:?}, {dtype}: {op:?} of {} and {}", a.len(), b.len());
                };
                for one in [block[0], block[7], block[BLOCK]] {
                    let repeated = vec![one; block.len()];
                    let whole = run_binary(level, op, &block, &repeated);
                    agree(&whole, &block, &[one]);
                    agree(&run_binary(level, op, &repeated, &block), &[one], &block);
                    (0..100).for_each(|i| agree(&whole[i..], &block[i..=i], &[one]));
                }
            }
        }
    }
}
