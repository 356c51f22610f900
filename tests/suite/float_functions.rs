//! Division that rounds down, sums of two exponentials, and the functions of a float's bits.

use std::f64::consts::LN_2;

use arrayfuse::{Array, BinaryOp, Complex32, DType, Result, UnaryOp, bf16, eval, f16, raw};

use crate::support::{assert_error, assert_values, counts, derivative, derivatives, floats, sized};

const INF: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;

#[test]
fn integers_are_divided_as_in_numpy() {
    let a = Array::from([7i8, -7, 7, -7, -6, -128, -128, 127, -5, 0]);
    let b = Array::from([2i8, 2, -2, -2, 3, -1, 127, -128, 0, -3]);
    assert_values(a.floor_div(&b), &[3i8, -4, -4, 3, -2, -128, -2, -1, 0, 0]);
    assert_values(a.rem_floor(&b), &[1i8, 1, -1, -1, 0, 0, 126, -1, 0, 0]);

    let long = Array::from([i64::MIN, -1, i64::MAX]);
    assert_values(long.floor_div(10), &[i64::MIN / 10 - 1, -1, i64::MAX / 10]);
    assert_values(long.rem_floor(10), &[2i64, 9, 7]);
    assert_values(long.rem_floor(-10), &[-8i64, -1, -3]);
    assert_values(Array::from([u64::MAX]).floor_div(2), &[u64::MAX / 2]);
    assert_values(Array::from([true, false]).floor_div(true), &[1i8, 0]);
}

#[test]
fn floats_are_divided_as_in_numpy() {
    let a = floats([1.0, -7.5, 6.0, -0.0, 0.0, 1.0, -1.0, 1.0, 0.0, INF, NAN, -1e-30]);
    let b = floats([0.1, 2.0, -3.0, 5.0, -5.0, INF, INF, -0.0, 0.0, 2.0, 2.0, 1e30]);
    let quotients = [9.0, -4.0, -2.0, -0.0, -0.0, 0.0, -1.0, -INF, NAN, NAN, NAN, -1.0];
    let remainders = [1.0 % 0.1, 0.5, -0.0, 0.0, -0.0, 1.0, INF, NAN, NAN, NAN, NAN, 1e30];
    assert_values(a.floor_div(&b), &quotients);
    assert_values(a.rem_floor(&b), &remainders);
    // The dividend less the remainder, 2046.375, is no `F16`.
    let half = |x: f32| Array::from([f16::from_f32(x)]);
    assert_values(half(2047.0).floor_div(half(1.0625)), &[f16::from_f32(1926.0)]);
}

#[test]
fn sums_of_exponentials_keep_their_tails_and_their_limits() -> Result<()> {
    let x = Array::from([-700.0, -40.0, 0.0, 1.0, 40.0, 1e300]);
    let expected = [(-700f64).exp(), (-40f64).exp(), LN_2, 1f64.exp().ln_1p(), 40.0, 1e300];
    for found in [x.softplus(), x.logaddexp(0)] {
        assert!(found.allclose(Array::from(expected), 4.0 * f64::EPSILON, 0.0)?, "{found}");
    }
    assert_values(floats([-INF, -200.0, INF, NAN]).softplus(), &[0.0, 0.0, INF, NAN]);

    let a = floats([-INF, INF, INF, -INF, NAN, INF, 3e38]);
    let b = floats([-INF, INF, -INF, 2.0, 2.0, NAN, -3e38]);
    assert_values(a.logaddexp(&b), &[-INF, INF, INF, 2.0, NAN, NAN, 3e38]);
    let [by_a, by_b] = derivatives([a, b], |[a, b]| Ok(a.logaddexp(b)));
    assert_values(by_a, &[0.5, 0.5, 1.0, 0.0, NAN, NAN, 1.0]);
    assert_values(by_b, &[0.5, 0.5, 0.0, 1.0, NAN, NAN, 0.0]);
    assert_values(derivative(floats([-INF, 0.0, INF]), |x| Ok(x.softplus())), &[0f32, 0.5, 1.0]);
    Ok(())
}

#[test]
fn signs_are_read_and_copied_from_zeros_and_nan() {
    let signs = floats([0.0, -0.0, NAN, -NAN, -INF, 1e-45]);
    assert_values(signs.sign_bit(), &[false, true, false, true, true, false]);
    let three = Array::scalar(-3f32);
    assert_values(three.copysign(&signs), &[3f32, -3.0, 3.0, -3.0, -3.0, 3.0]);
    assert_values(signs.copysign(-1).sign_bit(), &[true; 6]);
    assert_values(Array::from([-2, 0, 5]).sign_bit(), &[true, false, false]);
    assert_values(Array::from([-2, 0]).copysign(-0.0), &[-2.0, -0.0]);

    let operands = [floats([2.0, -2.0, 2.0, 0.0]), floats([-0.0, -1.0, 1.0, 1.0])];
    let [by_size, by_sign] = derivatives(operands, |[a, b]| Ok(a.copysign(b)));
    assert_values(by_size, &[-1f32, 1.0, 1.0, 0.0]);
    assert_values(by_sign, &[0f32; 4]);
}

#[test]
fn next_after_steps_through_zeros_and_infinities() {
    let sizes = [0.0, 5e-324, f64::MIN_POSITIVE, 1.0, f64::MAX, f64::INFINITY, f64::NAN];
    let values = Vec::from_iter(sizes.into_iter().flat_map(|size| [size, -size]));
    let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let (a, b): (Vec<f64>, Vec<f64>) = pairs().unzip();
    let (a, b) = (Array::from(a), Array::from(b));
    let double = Vec::from_iter(pairs().map(|(a, b)| libm::nextafter(a, b)));
    assert_values(a.next_after(&b), &double);
    let single = Vec::from_iter(pairs().map(|(a, b)| libm::nextafterf(a as f32, b as f32)));
    assert_values(a.cast(DType::F32).next_after(b.cast(DType::F32)), &single);
}

#[test]
fn half_types_have_their_own_neighbours_and_signs() -> Result<()> {
    const SIGN: u16 = 0x8000;
    let bits_of =
        |x: Array| raw::to_bytes(&x).map(|it| bytemuck::pod_collect_to_vec::<_, u16>(&it));
    for (dtype, infinity) in
        [(DType::F16, f16::INFINITY.to_bits()), (DType::BF16, bf16::INFINITY.to_bits())]
    {
        let array = |bits: &[u16]| raw::from_bytes(bytemuck::cast_slice(bits), bits.len(), dtype);
        // Every number in order, from -∞ to -0 and from +0 to ∞.
        let negative = Vec::from_iter((0..=infinity).rev().map(|bits| bits | SIGN));
        for line in [negative, Vec::from_iter(0..=infinity)] {
            let (lower, upper) = (&line[..line.len() - 1], &line[1..]);
            assert_eq!(bits_of(array(lower)?.next_after(INF))?, upper);
            assert_eq!(bits_of(array(upper)?.next_after(-INF))?, lower);
        }
        let every = Vec::from_iter((0..=u16::MAX).step_by(sized(97, 1)));
        let x = array(&every)?;
        assert_values(x.sign_bit(), &Vec::from_iter(every.iter().map(|&bits| bits >= SIGN)));
        let negated = Vec::from_iter(every.iter().map(|bits| bits | SIGN));
        assert_eq!(bits_of(x.copysign(-1))?, negated);
    }
    Ok(())
}

#[test]
fn formulas_fuse_keep_the_stride_order_and_refuse_in_their_own_name() -> Result<()> {
    let (x, row) = (Array::from([[1f32, -2.0, 3.0], [4.0, 5.0, -6.0]]).t(), floats([2.0, 3.0]));
    let results = [row.floor_div(&x), row.rem_floor(&x), row.logaddexp(&x), x.softplus()];
    assert!(results.iter().all(|result| result.strides() == x.strides()));
    assert_eq!(counts(|| eval(&results)).launches, 1);

    assert_error!(x.try_binary(BinaryOp::Logaddexp, floats([1.0; 5])), Shape, "logaddexp");
    assert_error!(x.try_binary(BinaryOp::FloorDiv, Complex32::I), DType, "floor_div", "C32");
    assert_error!(Array::from([1u8]).try_binary(BinaryOp::RemFloor, -3), DType, "rem_floor", "-3");
    assert_error!(Array::from([Complex32::I]).try_unary(UnaryOp::SignBit), DType, "sign_bit");
    Ok(())
}
