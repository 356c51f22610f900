//! Random numbers.

use std::hash::{BuildHasher, RandomState};

use arrayfuse::{Array, Complex64, DType, Device, Result, Rng, s};

use crate::support::{assert_error, assert_values, counts, sized};

#[test]
fn the_first_number_is_philoxs_known_answer() -> Result<()> {
    // Random123's answer for a counter and a key of zero is 6627e8d5 e169c58d bc57ac4c 9b00dbd8.
    let fraction = |bits: u64| (bits >> 11) as f64 / 2f64.powi(53);
    let expected = Complex64::new(fraction(0xe169_c58d_6627_e8d5), fraction(0x9b00_dbd8_bc57_ac4c));
    assert_values(Rng::new(0).uniform([], DType::C64)?, &[expected]);
    Ok(())
}

#[test]
fn a_seed_gives_one_stream_on_every_device_and_through_every_view() -> Result<()> {
    let n = sized(5000, 2_000_000);
    let draws = || -> Result<Vec<Array>> {
        let mut rng = Rng::new(u64::MAX - 5);
        let mut arrays = vec![rng.integers(-7..1i64 << 40, [n])?];
        for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64, DType::C32] {
            arrays.push(rng.uniform([n], dtype)?);
        }
        Ok(arrays)
    };
    for (here, on_cpu) in draws()?.into_iter().zip(Device::cpu().scope(draws)?) {
        on_cpu.eval()?;
        // A short view is computed by one thread, and the whole by many.
        assert!(here.slice(s![-99..;-3])? == on_cpu.slice(s![-99..;-3])? && here == on_cpu);
    }
    let mut rng = Rng::new(1);
    let mut fork = rng.clone();
    let first = rng.uniform([9], DType::F32)?;
    assert!(first == fork.uniform([9], DType::F32)? && first != rng.uniform([9], DType::F32)?);
    assert!(first != Rng::new(2).uniform([9], DType::F32)?);
    Ok(())
}

/// Asserts that the share of true elements is `p`, within 4.5 standard errors.
#[track_caller]
fn assert_share(events: Array, p: f64) {
    let share = events.mean(..).unwrap().item::<f64>().unwrap();
    assert!(
        (share - p).abs() <= 4.5 * (p * (1.0 - p) / events.len() as f64).sqrt(),
        "{share}, not {p}"
    );
}

#[test]
fn distributions_have_the_right_shape() -> Result<()> {
    let (mut rng, n) = (Rng::new(3), sized(20_000, 1_000_000));
    for dtype in [DType::BF16, DType::F32, DType::F64] {
        let u = rng.uniform([n], dtype)?;
        assert_share(u.greater_equal(0) & u.less(1), 1.0);
        assert_share(u.less(0.25), 0.25);
    }
    for dtype in [DType::F32, DType::F64] {
        let z = rng.normal([n], dtype)?;
        assert_share(z.is_finite(), 1.0);
        for (threshold, p) in [(-2.0, 0.022_750), (0.0, 0.5), (1.0, 0.841_345), (3.0, 0.998_650)] {
            assert_share(z.less(threshold), p);
        }
        assert_share(z.less(0) & z.roll(1, 0)?.less(0), 0.25);
    }
    assert_share(rng.normal([n], DType::C32)?.abs().greater(1), (-1f64).exp());

    let dice = rng.integers(1..7, [n])?;
    assert_values(dice.unique()?, &[1i64, 2, 3, 4, 5, 6]);
    assert_share(dice.equal(6), 1.0 / 6.0);
    // A remainder of 64 bits would give the lowest third of this range half of the draws.
    assert_share(rng.integers(i64::MIN..1 << 62, [n])?.less(-(1i64 << 62)), 1.0 / 3.0);
    Ok(())
}

#[test]
fn samples_fuse_and_take_no_memory() -> Result<()> {
    let (mut rng, table) = (Rng::new(4), Array::from([1f32, 2., 3.]));
    let total = (rng.normal([10_000], DType::F32)?
        * table.gather(&rng.integers(0..3, [10_000])?, 0)?)
    .sum(..)?;
    let profile = counts(|| total.eval());
    assert!(profile.launches == 1 && profile.allocated_bytes < 1000, "{profile}");
    Ok(())
}

#[test]
fn bad_requests_use_up_no_draw() -> Result<()> {
    let mut rng = Rng::new(5);
    assert_error!(rng.uniform([2], DType::I32), DType, "integers");
    assert_error!(rng.normal([1; 9], DType::F32), Shape, "rank 9");
    assert_error!(rng.integers(3..3, [2]), Shape, "empty");
    assert_error!(rng.integers(0.0..1.0, [2]), DType);
    assert_error!(rng.integers(0..u64::MAX, [2]), DType);
    assert_eq!(rng, Rng::new(5));
    Ok(())
}

#[test]
fn a_key_draws_what_its_value_would_as_a_seed() -> Result<()> {
    let draws = |mut rng: Rng| -> Result<[Array; 3]> {
        Ok([
            rng.uniform([2, 3], DType::F32)?,
            rng.integers(0..99, [7])?,
            rng.normal([], DType::F64)?,
        ])
    };
    let keys = Array::from([3i32, -5]);
    assert_eq!(draws(Rng::keyed(&keys.slice(s![1])?)?)?, draws(Rng::new(-5i64 as u64))?);
    assert_eq!(draws(Rng::keyed(&Array::scalar(u64::MAX))?)?, draws(Rng::new(u64::MAX))?);

    let on_cpu = keys.to(&Device::cpu())?.max(..)?;
    let sample = Rng::keyed(&on_cpu)?.uniform([2, 3], DType::F32)?;
    assert!(sample.device() == Device::cpu() && sample == draws(Rng::new(3))?[0]);

    assert_error!(Rng::keyed(&keys), Shape, "keyed", "[2]");
    assert_error!(Rng::keyed(&Array::scalar(1.0)), DType, "keyed", "F64");
    Ok(())
}

#[test]
fn keys_are_compared_by_identity() -> Result<()> {
    let keys = Array::from([7u64, 7]);
    let keyed = |at: usize| Rng::keyed(&keys.slice(s![at])?);
    let hasher = RandomState::new();
    assert!(keyed(0)? == keyed(0)? && hasher.hash_one(keyed(0)?) == hasher.hash_one(keyed(0)?));
    assert!(keyed(0)? != keyed(1)? && keyed(0)? != Rng::new(7));
    let mut advanced = keyed(0)?;
    drop(advanced.uniform([1], DType::F32)?);
    assert!(advanced != keyed(0)? && advanced == advanced.clone());
    Ok(())
}
