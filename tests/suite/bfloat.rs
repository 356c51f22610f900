//! `BF16`, which NumPy lacks. Its results are held to those of `F32`, rounded.
//!
//! The operations that `differential` draws meet it there as well.

use arrayfuse::{
    Array, BinaryOp, Connectivity, DType, Error, Mode, Pad, Result, Side, UnaryOp, bf16, eval, s,
    sparse::Csr,
};

use crate::support::{Dice, sized};

/// `expected` in the dtype that it must have when its operands are `BF16`.
fn narrowed(expected: Array) -> Array {
    if expected.dtype() == DType::F32 { expected.cast(DType::BF16) } else { expected }
}

#[test]
fn each_function_of_each_value_is_rounded_once() -> Result<()> {
    let x = Array::from_iter((0..=u16::MAX).step_by(sized(97, 1)).map(bf16::from_bits));
    let mut dice = Dice(5);
    let y = Array::from_iter((0..x.len()).map(|_| bf16::from_f64(8.0 * dice.real())));
    let results = |x: Array, y: Array| {
        let unary = UnaryOp::ALL.iter().map(|&op| (op.name(), x.try_unary(op)));
        // A number's neighbours are its own dtype's.
        let binary = BinaryOp::ALL.iter().filter(|&&op| op != BinaryOp::NextAfter);
        let all = unary.chain(binary.map(|&op| (op.name(), x.try_binary(op, &y))));
        Vec::from_iter(all.filter(|(_, result)| !matches!(result, Err(Error::DType { .. }))))
    };
    let wide = results(x.cast(DType::F32), y.cast(DType::F32));
    let narrow = results(x, y);
    assert_eq!(narrow.len(), wide.len());

    let (mut names, mut verdicts) = (Vec::new(), Vec::new());
    for ((name, found), (_, expected)) in narrow.into_iter().zip(wide) {
        let (found, expected) = (found?, narrowed(expected?));
        assert_eq!(found.dtype(), expected.dtype(), "{name}");
        let signs_agree = found.real().sign_bit().equal(expected.real().sign_bit());
        verdicts.push(found.equal(&expected) & signs_agree | found.is_nan() & expected.is_nan());
        names.push(name);
    }
    eval(&verdicts)?;
    for (name, verdict) in names.into_iter().zip(verdicts) {
        assert_eq!(verdict.to_vec::<bool>()?.iter().position(|&agrees| !agrees), None, "{name}");
    }
    Ok(())
}

#[test]
fn searches_filters_and_products_are_within_a_rounding() -> Result<()> {
    type Case = fn(&Array, &Array) -> Result<Array>;
    // Each takes an image and a rising line.
    let cases: [Case; 15] = [
        |x, _| x.repeat(3, 1),
        |x, _| x.logsumexp(0),
        |x, _| x.fftshift(..),
        |x, _| Ok(x.top_k(4, 1)?.0),
        |x, _| x.quantiles([0.1, 0.5], 1),
        |x, line| line.searchsorted(x, Side::Right),
        |x, line| x.interp(line, line.flip(0)?),
        |x, _| x.histogram(4, -2..2),
        |x, _| x.histogram_weighted(x.abs(), 4, -2..2),
        |x, line| x.convolve(line, Mode::Same),
        |x, _| x.median_filter([3, 3], Pad::Reflect),
        |x, _| x.rank_filter(20, [5, 7], Pad::Wrap),
        |x, _| x.relu().label(Connectivity::Four),
        |x, line| x.lfilter(line, line.slice(s![..2])?, 1),
        |x, _| Csr::from_dense(x.relu())?.matmul(x.t()),
    ];
    let image = (Dice(6).model(&[9, 40], DType::F32).to_array(DType::F32) * 0.375).flip(1)?;
    let line = Array::from([-2f32, -0.5, 0.25, 1.0]);
    let narrow = [&image, &line].map(|operand| operand.cast(DType::BF16));
    for (number, case) in cases.into_iter().enumerate() {
        let (found, expected) = (case(&narrow[0], &narrow[1])?, narrowed(case(&image, &line)?));
        assert_eq!(
            (found.dtype(), found.shape()),
            (expected.dtype(), expected.shape()),
            "{number}"
        );
        assert!(found.allclose(&expected, 1.0 / 128.0, 1e-5)?, "{number}: {found}, not {expected}");
    }
    Ok(())
}
