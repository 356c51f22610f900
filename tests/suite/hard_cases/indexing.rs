//! Faults of offsets and indices.

use arrayfuse::{Array, DType, Mode, Pad, Result, Side, eval, explain, f16, linalg, profile, s};

use super::indices;
use crate::support::{assert_error, assert_values, both_ways, floats, sized};

fn tens() -> Array {
    floats([10., 20., 30.])
}

/// The ones are evaluated either way, and all of the `arange` would take 16 GiB, so it runs once.
#[test]
fn offsets_of_32_bits() -> Result<()> {
    const VAST: usize = (1 << 31) + 5;
    // Too slow to interpret: the CUDA back end's own tests force 64-bit offsets on small arrays.
    let n = sized((1 << 16) + 5, VAST);
    let mut ones = Array::ones([n], DType::U8)?;
    ones.eval()?;
    assert_values(ones.sum(..)?, &[n as i64]);
    ones.assign(s![-2], 7)?;
    assert_values(ones.slice(s![-3..])?, &[1u8, 7, 1]);

    let (last, read) = profile(|| Array::arange(VAST, DType::I64)?.slice(s![-1])?.item::<i64>())?;
    assert_eq!((last, read.allocated_bytes), (2_147_483_652, 8));
    Ok(())
}

#[test]
fn negative_indices() {
    both_ways(|step| {
        assert_values(step(tens().gather(&indices([-1, -3]), 0)?), &[30f32, 10.]);
        let ramp = step(Array::arange(300, DType::F32)?);
        assert_values(step(ramp.gather(&Array::from([-1i8, -128]), 0)?), &[299f32, 172.]);
        assert_values(step(ramp.gather(&Array::from([255u8]), 0)?), &[255f32]);
        let too_large = step(tens().gather(&Array::from([u64::MAX]), 0)?);
        assert_error!(too_large.to_vec::<f32>(), Index, "18446744073709551615", "length 3");
        Ok(())
    });
}

#[test]
fn a_bad_index_kills_the_context() {
    both_ways(|step| {
        let x = tens();
        for index in [3, -4, 1 << 32, i64::MIN] {
            let bad = step(x.gather(&indices([index]), 0)?);
            let made_from_it = [bad.sin(), bad.sum(..)?, bad.slice(s![..0])?, bad.imag()];
            for affected in [bad.clone(), bad.clone()].into_iter().chain(made_from_it) {
                let read = step(affected).to_vec::<f32>();
                assert_error!(read, Index, &index.to_string(), "length 3");
            }
            assert!(bad.to_string().contains("out of range") && bad != bad.clone());
            assert_values(step(&x + 1), &[11f32, 21., 31.]);
        }
        Ok(())
    });
}

#[test]
fn duplicates_in_a_scatter() {
    both_ways(|step| {
        let zeros = step(Array::zeros([3], DType::F32)?);
        let (places, values) = (indices([0, 0, -1, 2]), floats([1., 2., 3., 4.]));
        assert_values(step(zeros.scatter_add(&places, &values, 0)?), &[3f32, 0., 7.]);
        assert_values(step(zeros.scatter(&places, &values, 0)?), &[2f32, 0., 4.]);
        let (zero, thrice) = (step(Array::zeros([1], DType::F32)?), indices([0; 3]));
        assert_values(step(zero.scatter_add(&thrice, floats([1e8, 1., -1e8]), 0)?), &[0f32]);
        let coarse = f16::from_f32(2048.);
        let rounded_once = f16::from_f32(2051.);
        assert_values(step(Array::from([coarse]).scatter_add(&thrice, 1, 0)?), &[rounded_once]);
        Ok(())
    });
}

#[test]
fn an_empty_mask() {
    both_ways(|step| {
        let mask = Array::from([false; 3]);
        let (kept, positions) = (step(floats([1., 2., 3.]).filter(&mask)?), step(mask.nonzero()?));
        assert_eq!([kept.shape(), positions.shape()], [[0]; 2]);
        assert_values(step(kept.sum(..)?), &[0f32]);
        assert_values(step(floats([0., f32::NAN, -0., 2.]).nonzero()?), &[1i64, 3]);
        Ok(())
    });
}

#[test]
fn gathers_and_a_length_of_0() {
    both_ways(|step| {
        let empty = step(Array::zeros([0, 3], DType::F32)?);
        for still_empty in [empty.gather(&indices([]), 0)?, empty.roll(1, 0)?].map(step) {
            assert_eq!(still_empty.shape(), [0, 3]);
            assert_values(still_empty, &[0f32; 0]);
        }
        let first = indices([0]);
        assert_error!(step(empty.gather(&first, 0)?).eval(), Index, "length 0");
        assert_error!(step(empty.t().gather(&indices([7]), 0)?).eval(), Index, "7");
        assert_error!(empty.pad(&[(1, 1), (0, 0)], Pad::Edge), Shape, "axis 0");

        explain(&[empty.gather(&first, 0)?, empty.scatter(&first, 1, 0)?])?;
        let hidden = step(tens().gather(&indices([7]), 0)?).slice(s![..0])?;
        assert_error!(step(hidden.pad(&[(1, 1)], Pad::Zero)?).eval(), Index, "7");
        Ok(())
    });
}

#[test]
fn fusion_hides_or_spreads_a_bad_index() {
    both_ways(|step| {
        let bad = step(tens().gather(&indices([0, 7]), 0)?);
        assert_error!(step(bad.slice(s![..1])?).to_vec::<f32>(), Index, "7");
        let masked = step(Array::from([true, false]).select(&bad, 0.0));
        assert_error!(masked.to_vec::<f32>(), Index, "7");
        let good = step(floats([1., 2.]) + 1);
        assert_error!(eval(&[&bad, &good]), Index, "7");
        assert_values(good, &[2f32, 3.]);
        Ok(())
    });
}

#[test]
fn a_short_cut_for_an_empty_operand_hides_a_bad_index() {
    both_ways(|step| {
        let (bad, none) = (step(tens().gather(&indices([7]), 0)?), floats([]));
        let (no_bad, one) = (bad.slice(s![..0])?, floats([1.]));
        let results = [
            linalg::det(no_bad.reshape([0, 0])?)?,
            linalg::solve(one.reshape([1, 1])?, no_bad.reshape([1, 0])?)?,
            linalg::solve(bad.reshape([1, 1])?, none.reshape([1, 0])?)?,
            none.convolve(&bad, Mode::Full)?,
            none.lfilter(&bad, &one, 0)?,
            none.lfilter(&one, &bad, 0)?,
            no_bad.searchsorted(&one, Side::Left)?.cast(DType::F32),
        ];
        results.into_iter().for_each(|it| assert_error!(step(it).to_vec::<f32>(), Index, "7"));
        Ok(())
    });
}

#[test]
fn ranges_and_long_pads() {
    both_ways(|step| {
        let x = step(Array::arange(6, DType::F32)?);
        assert_values(step(x.slice(s![1..5;-2])?), &[4f32, 2.]);
        assert_error!(x.slice(s![..100]), Index, "100", "6");
        let mirrored = step(floats([1., 2., 3.]).pad(&[(5, 4)], Pad::Reflect)?);
        assert_values(mirrored, &[2f32, 1., 2., 3.].repeat(3));
        assert_values(step(floats([7.]).pad(&[(2, 2)], Pad::Reflect)?), &[7f32; 5]);
        Ok(())
    });
}
