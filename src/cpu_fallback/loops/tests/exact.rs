//! Operations with one right answer, whatever the dtype: integers, order, casts and select.

use std::cmp::Ordering;

use super::*;

#[test]
fn integer_functions_match_wide_arithmetic() {
    for &op in unary_ops() {
        for dtype in computed(Kind::Bool..=Kind::Integer).filter(|&dtype| op.takes(dtype)) {
            check_unary(op, &values(dtype, 500), |a, got| {
                let a = a.to_integer().unwrap();
                let exact = match op {
                    UnaryOp::Neg => -a,
                    UnaryOp::Not if dtype == DType::Bool => 1 - a,
                    UnaryOp::Not => !a,
                    UnaryOp::Abs => a.abs(),
                    UnaryOp::Sign => a.signum(),
                    UnaryOp::Square => a.wrapping_mul(a),
                    UnaryOp::Relu => a.max(0),
                    _ => panic!("no reference for {op:?}"),
                };
                got == Scalar::integer(exact, dtype)
            });
        }
    }
}

fn wide_binary(op: BinaryOp, a: i128, b: i128, width: i128) -> Option<i128> {
    let count = if (0..width).contains(&b) { b } else { width };
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b).unwrap_or(0),
        BinaryOp::FloorDiv => (a * b.signum()).checked_div_euclid(b.abs()).unwrap_or(0),
        BinaryOp::Rem => a.checked_rem(b).unwrap_or(0),
        BinaryOp::RemEuclid => a.checked_rem_euclid(b).unwrap_or(0),
        BinaryOp::Pow if b < 0 && a.abs() != 1 => 0,
        BinaryOp::Pow => {
            let (high, low) = ((b.unsigned_abs() >> 32) as u32, b.unsigned_abs() as u32);
            let carried = a.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow(high);
            carried.wrapping_mul(a.wrapping_pow(low))
        }
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::Shr => a >> count,
        _ => return None,
    })
}

#[test]
fn integer_arithmetic_matches_wide_arithmetic() {
    for dtype in computed(Kind::Bool..=Kind::Integer) {
        let (a, b) = pairs(dtype, 2000);
        for &op in binary_ops(dtype).filter(|&op| !ORDERING.contains(op)) {
            check_binary(op, &a, &b, |operands, got| {
                let [a, b] = operands.map(|operand| operand.to_integer().unwrap());
                got == Scalar::integer(
                    wide_binary(op, a, b, 8 * dtype.size() as i128).unwrap(),
                    dtype,
                )
            });
        }
    }
}

#[test]
fn one_divisor_divides_as_wide_arithmetic_does() {
    for dtype in computed(Kind::Integer..=Kind::Integer) {
        let whole = |numbers: &mut dyn Iterator<Item = i128>| -> Vec<_> {
            numbers.map(|n| Scalar::integer(n, dtype)).collect()
        };
        let bytes = whole(&mut (-128..128));
        let small = whole(&mut (0..70).chain((1 << 31) - 70..1 << 31));
        // All but the last of these could be divided as 32-bit numbers.
        let nearly_small = whole(&mut ((1 << 31) - 70..=1 << 31));
        let (any, divisors) = (values(dtype, 100), [&values(dtype, 60)[..], &bytes].concat());
        for a in [&bytes, &small, &nearly_small, &any] {
            for op in [BinaryOp::Div, BinaryOp::FloorDiv, BinaryOp::Rem, BinaryOp::RemEuclid] {
                for (level, b) in
                    Level::available().flat_map(|it| divisors.iter().map(move |b| (it, b)))
                {
                    let exact = |a: &Scalar| {
                        let exact = wide_binary(op, a.to_integer()?, b.to_integer()?, 0)?;
                        Some(Scalar::integer(exact, dtype))
                    };
                    let got = run_binary(level, op, a, &[*b]).into_iter().map(Some);
                    assert!(got.eq(a.iter().map(exact)), "{level:?}: {op:?} by {b:?}");
                }
            }
        }
    }
}

pub(super) const ORDERING: [BinaryOp; 8] = {
    use BinaryOp::*;
    [Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, Minimum, Maximum]
};

fn compare(a: Scalar, b: Scalar) -> Option<Ordering> {
    let ([a_re, a_im], [b_re, b_im]) = (parts(a), parts(b));
    match a.to_integer() {
        Some(a) => a.partial_cmp(&b.to_integer()?),
        None => Some(a_re.partial_cmp(&b_re)?.then(a_im.partial_cmp(&b_im)?)),
    }
}

#[test]
fn comparisons_and_extremes_follow_one_order() {
    use Ordering::*;
    for dtype in computed(Kind::Bool..=Kind::Complex) {
        let (a, b) = pairs(dtype, 500);
        for op in ORDERING {
            check_binary(op, &a, &b, |[a, b], got| {
                let order = compare(a, b);
                let extreme = |wanted| match order {
                    None => same(got, if compare(a, a).is_none() { a } else { b }),
                    Some(Equal) if dtype.is_float() => {
                        got == if parts(a)[0].total_cmp(&parts(b)[0]) == wanted { a } else { b }
                    }
                    Some(order) => got == if order == wanted || order == Equal { a } else { b },
                };
                let holds = match op {
                    BinaryOp::Minimum => return extreme(Less),
                    BinaryOp::Maximum => return extreme(Greater),
                    BinaryOp::Equal => order == Some(Equal),
                    BinaryOp::NotEqual => order != Some(Equal),
                    BinaryOp::Less => order == Some(Less),
                    BinaryOp::LessEqual => matches!(order, Some(Less | Equal)),
                    BinaryOp::Greater => order == Some(Greater),
                    _ => matches!(order, Some(Greater | Equal)),
                };
                got == Scalar::new(holds)
            });
        }
    }
}

fn check_cast(a: &[Scalar], to: DType) {
    for level in Level::available() {
        for (a, got) in a.iter().zip(run(level.cast(a[0].dtype(), to), &[a], to)) {
            let (from, number) = (a.dtype(), a.to_number());
            assert!(
                same(got, Scalar::rounded(number, to)),
                "{level:?}: {from} {number:?} to {got:?}"
            );
        }
    }
}

#[test]
fn casts_match_the_rounding_of_scalars() {
    for &from in DType::ALL {
        let a = values(from, BLOCK + 1);
        DType::ALL.iter().for_each(|&to| check_cast(&a, to));
    }
}

#[test]
fn casts_to_wide_integers_are_right_on_both_sides_of_their_quick_method() {
    for (from, bits) in
        [DType::F32, DType::F64].into_iter().flat_map(|it| (0..66).map(move |n| (it, n)))
    {
        for sign in [1.0, -1.0] {
            let rising = (-40..8).map(|step| sign * (2f64.powi(bits) + 0.25 * f64::from(step)));
            let a: Vec<_> = rising.map(|x| float(x, from)).collect();
            for (a, to) in
                [&a[..40], &a].into_iter().flat_map(|a| [(a, DType::I64), (a, DType::U64)])
            {
                check_cast(a, to);
            }
        }
    }
}

#[test]
fn every_half_value_widens_and_every_tie_narrows_to_even() {
    for half in [DType::F16, DType::BF16] {
        let all: Vec<_> =
            (0..=u16::MAX).map(|bits| Scalar::from_bytes(half, &bits.to_le_bytes())).collect();
        check_cast(&all, DType::F32);
        let ties =
            all.windows(2).map(|pair| (0.5 * (parts(pair[0])[0] + parts(pair[1])[0])) as f32);
        let around: Vec<_> =
            ties.flat_map(|x| [x.next_down(), x, x.next_up()]).map(Scalar::new).collect();
        check_cast(&around, half);
    }
}

#[test]
fn select_takes_whole_elements() {
    for &dtype in DType::ALL {
        let (then, otherwise) = pairs(dtype, 300);
        let condition = &values(DType::Bool, then.len())[..then.len()];
        for (level, form) in
            Level::available().flat_map(|level| [0, 1, 2, 3].map(|form| (level, form)))
        {
            let [then, otherwise] = [(&then, 1), (&otherwise, 2)]
                .map(|(choice, bit)| if form & bit == 0 { &choice[..] } else { &choice[7..8] });
            let chosen = |i: usize| {
                let choice = if condition[i] == Scalar::new(true) { then } else { otherwise };
                choice[i % choice.len()]
            };
            let found = run(level.select(dtype)[form], &[condition, then, otherwise], dtype);
            assert!(found.into_iter().eq((0..condition.len()).map(chosen)), "{level:?}, {dtype}");
        }
    }
}
