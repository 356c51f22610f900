//! Many values that are added into few places.

use arrayfuse::{Array, DType, Device, Result, Rng, bf16, f16, s};

use crate::support::{
    Child, TUNED, assert_values, both_ways, counts, derivative, floats, is_simulated, sized,
};

/// `count` indices, most of which name one of the first few of `len` places.
fn crowded(count: usize, len: usize) -> Result<Array> {
    let uniform = Rng::new(5).uniform([count], DType::F64)?;
    let cube = &uniform * &uniform * &uniform;
    Ok((&cube * &cube * &cube * len).cast(DType::I64))
}

#[test]
fn half_types_are_added_in_single_precision() {
    both_ways(|step| {
        let firsts = step(Array::zeros([1000], DType::I32)?);
        let sum = step(Array::zeros([1], DType::BF16)?).scatter_add(&firsts, 1, 0)?;
        assert_values(step(sum), &[bf16::from_f32(1000.)]);
        let sums = step(Array::full([5000], f16::from_f32(2048.))?).scatter_add(&firsts, 1, 0)?;
        assert_values(step(sums).slice(s![..2])?, &[3048., 2048.].map(f16::from_f32));
        Ok(())
    });
}

#[test]
fn the_derivative_of_a_gather_counts_past_the_precision_of_its_dtype() -> Result<()> {
    // The simulator would take minutes over 20 million, so there the terms are not whole.
    let (count, term) = sized((100_000, 0.1), (20_000_000, 1.0));
    let firsts = Array::zeros([count], DType::I32)?;
    let slope = derivative(floats([1., 2.]), |x| (x.gather(&firsts, 0)? * term).sum(..));
    let tolerance = if is_simulated() { 1e-6 } else { 0.0 };
    assert!(slope.allclose(floats([count as f32 * term, 0.]), tolerance, 0.0)?, "{slope}");
    Ok(())
}

#[test]
fn four_million_values_in_sixteen_places_agree_with_a_wide_sum() -> Result<()> {
    let count = 1 << 22;
    let (places, values) = Device::cpu().scope(|| -> Result<_> {
        let mut rng = Rng::new(3);
        let places = (rng.uniform([count], DType::F64)? * 16).cast(DType::I32);
        // Equal terms round the same way each time, which is the worst case for a running sum.
        Ok((places.clone(), places.less(8).select(rng.uniform([count], DType::F32)?, 0.1f32)))
    })?;
    let mut exact = [0f64; 16];
    for (place, value) in places.to_vec::<i32>()?.into_iter().zip(values.to_vec::<f32>()?) {
        exact[place as usize] += f64::from(value);
    }
    let (places, values) = (places.to(&Device::current())?, values.to(&Device::current())?);
    let sums = Array::zeros([16], DType::F32)?.scatter_add(&places, values, 0)?;
    assert!(sums.cast(DType::F64).allclose(Array::from(exact), 1e-6, 0.0)?, "{sums}");
    Ok(())
}

/// The bits of sums of many shapes on the current device. The inputs are made on the CPU.
fn sum_bits(long: usize) -> Result<Vec<u64>> {
    let cases = [([1, long, 1], 5), ([2, 5000, 4], 300), ([1, 700, 36], 9), ([3, 200, 1], 60_000)];
    let (here, mut bits) = (Device::current(), Vec::new());
    for (dtype, ([outer, count, inner], len)) in TUNED
        .into_iter()
        .chain([DType::F16, DType::BF16])
        .flat_map(|it| cases.map(|case| (it, case)))
    {
        let [base, values, places] = Device::cpu().scope(|| -> Result<_> {
            let mut rng = Rng::new(4);
            let mut draw = |len| rng.normal([outer, len, inner], dtype)?.to(&here);
            Ok([draw(len)?, draw(count)?, crowded(count, len)?.to(&here)?])
        })?;
        let sums = base.scatter_add(&places, values, 1)?.to(&Device::cpu())?.cast(DType::C64);
        let sums = sums.to_vec::<arrayfuse::Complex64>()?;
        bits.extend(sums.iter().flat_map(|sum| [sum.re.to_bits(), sum.im.to_bits()]));
    }
    Ok(bits)
}

#[test]
fn sums_have_the_same_bits_on_every_device() -> Result<()> {
    let long = sized(9000, 300_000);
    assert!(sum_bits(long)? == Device::cpu().scope(|| sum_bits(long))?);
    Ok(())
}

/// One step of a hash.
fn mix(hash: u64, bits: u64) -> u64 {
    (hash ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(9)
}

#[test]
fn sums_have_the_same_bits_on_any_number_of_threads() {
    let printed = ["1", "2", "7"].map(|threads| {
        let child = Child::new(threads).env("ARRAYFUSE_THREADS", threads);
        child.env("ARRAYFUSE_DEVICE", "cpu").run(|| {
            eprint!("{}", sum_bits(300_000).unwrap().into_iter().fold(0, mix));
        })
    });
    assert!(printed.iter().all(|hash| *hash == printed[0]));
}

#[test]
fn threads_that_share_the_places_of_a_long_line_give_what_one_does() {
    let printed = ["1", "3"].map(|threads| {
        let child = Child::new(threads).env("ARRAYFUSE_THREADS", threads);
        child.env("ARRAYFUSE_DEVICE", "cpu").run(|| {
            let (count, len) = (200_000, 600_000);
            let places = crowded(count, len).unwrap() - 5;
            for dtype in [DType::F64, DType::I64] {
                let values = (Rng::new(1).normal([count], DType::F64).unwrap() * 1e3).cast(dtype);
                arrayfuse::eval(&[&places, &values]).unwrap();
                let base = Array::ones([len], dtype).unwrap();
                for result in
                    [base.scatter_add(&places, &values, 0), base.scatter(&places, &values, 0)]
                {
                    let found = result.unwrap().cast(DType::F64).to_vec::<f64>().unwrap();
                    eprint!("{} ", found.into_iter().map(f64::to_bits).fold(0, mix));
                }
            }
        })
    });
    assert_eq!(printed[0], printed[1]);
}

#[test]
fn a_sum_into_a_large_array_costs_only_its_values() -> Result<()> {
    for dtype in [DType::F32, DType::BF16] {
        let (mut x, places) = (Array::ones([1 << 18], dtype)?, Array::from([7, -1]).tile([50])?);
        arrayfuse::eval(&[&x, &places])?;
        x = x.scatter_add(&places, 1, 0)?;
        let profile = counts(|| x.eval());
        assert!(profile.allocated_bytes < 8 << 10, "{profile}");
        assert_values(x.gather(&Array::from([6, 7, -1]), 0)?.cast(DType::F32), &[1f32, 51., 51.]);
    }
    Ok(())
}
