//! An index check that is skipped, because of what the graph believes of the indices' range.

use arrayfuse::{Array, BinaryOp, DType, Device, Pad, Result, raw, s};

use crate::support::{Dice, Step, assert_error, both_ways, floats};

const INTEGERS: [DType; 8] = {
    use DType::*;
    [I8, I16, I32, I64, U8, U16, U32, U64]
};

/// Three numbers that are close together, and often at the end of some dtype's range.
fn leaf(dice: &mut Dice, dtype: DType) -> Result<Array> {
    let centre = dice.pick(&[0i64, 1, 3, 100, 127, 255, 2049, 65_535, (1 << 24) + 1, 1 << 31]);
    let sign = dice.pick(&[1, 1, -1]);
    let items = [(); 3].map(|()| sign * centre + dice.below(3) as i64 - 1);
    let array = match dice.below(4) {
        0 if dtype != DType::Bool => {
            return Array::arange(300, dtype)?
                .slice(s![dice.pick(&[0, 126, 254])..])?
                .slice(s![..3]);
        }
        1 => Array::full([3], items[0])?,
        2 => floats([f32::NAN, -0.5, f32::INFINITY]).clamp(items[0] as f64 + 0.5, items[1] as f64),
        _ => Array::from(items),
    };
    Ok(array.cast(dtype))
}

/// Three elements of `dtype`, made by the operations through which bounds are carried.
fn expression(dice: &mut Dice, dtype: DType, depth: usize, step: Step) -> Result<Array> {
    use BinaryOp::*;
    let Some(depth) = depth.checked_sub(1) else { return leaf(dice, dtype).map(step) };
    let mut a = expression(dice, dtype, depth, step)?;
    let b = expression(dice, dtype, depth / 2, step)?;
    let result = match dice.below(20) {
        0 => a.less(&b).select(&b, &a),
        1 => a.pad(&[(1, 0)], Pad::Zero)?.slice(s![..3])?,
        2 => Array::concat(&[a, b], 0)?.slice(s![1..4])?,
        3 => a.assign(s![1], b.slice(s![0])?).map(|()| a)?,
        4 => a.sort(0)?.gather(&b.argsort(0)?, 0)?,
        5 => (a.argmax(0)? + b.argsort(0)?).cast(dtype),
        6 => dice.pick(&[a.floor(), a.ceil(), a.round(), a.trunc()]),
        7..12 => {
            let others = [&INTEGERS[..], &[DType::Bool, DType::F16, DType::BF16, DType::F32]];
            let other = dice.pick(&others.concat());
            step(expression(dice, other, depth, step)?.cast(dtype))
        }
        _ => {
            let op = dice
                .pick(&[Add, Sub, Mul, Div, FloorDiv, Rem, RemEuclid, BitAnd, Minimum, Maximum]);
            a.try_binary(op, b).unwrap_or(a).cast(dtype)
        }
    };
    Ok(step(result.cast(dtype)))
}

/// Bounds are the graph's, and the same on every device, so this spares a GPU the compiles.
#[test]
fn bounds_are_never_too_tight() {
    Device::cpu().scope(|| {
        both_ways(|step| {
            for seed in 0..3000 {
                let dtype = INTEGERS[seed as usize % INTEGERS.len()];
                let indices = || expression(&mut Dice(seed), dtype, 3, step);
                let values = indices()?.cast(DType::F64).to_vec::<f64>()?;
                // The longest axis that they do not fit, short of where `F64` would round.
                let reach = values.iter().fold(0f64, |reach, &i| reach.max(i).max(-i - 1.0));
                let table = floats([1.]).broadcast_to([reach.min(1e15) as usize])?;
                let outcome = table.gather(&indices()?, 0)?.eval();
                assert!(outcome.is_err(), "seed {seed}: {values:?} in {:?}", table.shape());
            }
            Ok(())
        });
    });
}

#[test]
fn bounds_outlive_a_write() -> Result<()> {
    Device::cpu().scope(|| {
        let (table, mut indices) = (floats([1., 2.]), Array::from([0i32, 1]));
        table.gather(&indices, 0)?.eval()?;
        // SAFETY: the lock lends out two `i32`s in host memory.
        unsafe { raw::lock(&mut indices)?.as_ptr().cast::<i32>().write(9) };
        assert_error!(table.gather(&indices, 0)?.eval(), Index, "9");
        Ok(())
    })
}
