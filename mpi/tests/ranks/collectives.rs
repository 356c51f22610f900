//! Each collective gives what one process computes from all the ranks' arrays.

use arrayfuse::{Array, DType, Device, raw, s};
use arrayfuse_mpi::{
    World,
    mpi::topology::{Color, Communicator, SimpleCommunicator},
};

use crate::{
    job::{Outcome, jobs, on_ranks, text},
    values::{assert_same_bits, sample},
};

type Make<'a> = &'a dyn Fn(usize) -> Outcome<Array>;

/// `of` makes the matrix of any rank.
pub fn check_all(world: &World, of: Make, case: &str) -> Outcome {
    let (rank, size) = (world.rank(), world.size());
    let all = (0..size).map(of).collect::<Outcome<Vec<_>>>()?;
    let own = &all[rank];
    assert_same_bits(&world.broadcast(own, size - 1)?, &all[size - 1], case);
    assert_same_bits(&world.all_gather(own, -1)?, &Array::concat(&all, 1)?, case);
    let rows = |x: &Array| x.slice(s![share(x.shape()[0], world)]);
    let parts = all.iter().map(rows).collect::<Result<Vec<_>, _>>()?;
    assert_same_bits(&world.all_to_all(own, 0, 1)?, &Array::concat(&parts, 1)?, case);

    // Floats are added in the order that is spelled out here.
    let (sum, stacked) = (world.all_sum(own)?, Array::stack(&all, 0)?);
    let expected = stacked.sum(0)?;
    assert_eq!(sum.dtype(), expected.dtype(), "{case}");
    if own.dtype().is_float() || own.dtype().is_complex() {
        let term = |rank: usize| all[rank].cast(DType::C64);
        let exact = match size {
            1 => term(0),
            2 => term(0) + term(1),
            3 => (term(0) + term(1)) + term(2),
            _ => (term(0) + term(2)) + (term(1) + term(3)),
        };
        let exact = if own.dtype().is_complex() { exact } else { exact.real() };
        assert_same_bits(&sum, &exact.cast(sum.dtype()), case);
    } else {
        assert_same_bits(&sum, &expected, case);
    }
    assert_same_bits(&world.all_min(own)?, &stacked.min(0)?, case);
    assert_same_bits(&world.all_max(own)?, &stacked.max(0)?, case);
    Ok(())
}

/// This rank's share of `len` items, found by dealing them out one by one.
fn share(len: usize, world: &World) -> std::ops::Range<usize> {
    let dealt = |ranks: usize| (0..len).filter(|item| item % world.size() < ranks).count();
    dealt(world.rank())..dealt(world.rank() + 1)
}

#[test]
fn every_dtype() {
    on_ranks(&[1, 2, 3, 4], |world| {
        let check = |&dtype: &DType| {
            check_all(&world, &|rank| sample(rank, &[7, 5], dtype), &dtype.to_string())
        };
        DType::ALL.iter().try_for_each(check)
    });
}

#[test]
fn every_layout_even_if_it_differs_between_ranks() {
    on_ranks(&[3], |world| {
        let of = |rank: usize, shape: &[usize]| sample(rank, shape, DType::F32);
        let layouts: [Make; 6] = [
            &|rank| Ok(of(rank, &[5, 7])?.t()),
            &|rank| Ok(of(rank, &[14, 9])?.slice(s![..;-2, 2..7])?),
            &|rank| Ok(of(rank, &[10, 5])?.slice(s![3..])?),
            &|rank| Ok(of(rank, &[5])?.broadcast_to([7, 5])?),
            &|rank| Ok(of(rank, &[7, 5])?.square() + 1.0),
            &|rank| Ok(Array::full([7, 5], rank as f32)?),
        ];
        (0..layouts.len()).try_for_each(|first| {
            let mixed = |rank: usize| layouts[(first + rank) % layouts.len()](rank);
            check_all(&world, &mixed, &format!("from layout {first}"))
        })
    });
}

#[test]
fn empty_arrays_and_large_ones() {
    on_ranks(&[2, 3, 4], |world| {
        [[0, 3], [3, 0], [1, 1], [251, 151]].iter().try_for_each(|shape| {
            check_all(&world, &|rank| sample(rank, shape, DType::F64), &format!("{shape:?}"))
        })
    });
}

#[test]
fn lengths_may_differ_along_the_joined_axis() {
    on_ranks(&[3], |world| {
        let of = |rank: usize| sample(rank, &[2, 3 * rank, 4], DType::I16);
        let all = (0..3).map(of).collect::<Outcome<Vec<_>>>()?;
        let (own, whole) = (&all[world.rank()], Array::concat(&all, 1)?);
        assert_same_bits(&world.all_gather(own, 1)?, &whole, "all_gather");
        let transposed = world.all_to_all(own, 2, 1)?;
        assert_same_bits(&transposed, &whole.slice(s![.., .., share(4, &world)])?, "there");
        let part = |x: &Array| x.slice(s![.., share(x.shape()[1], &world)]);
        assert_same_bits(&world.all_to_all(&transposed, 1, 2)?, &part(&whole)?, "and back");
        let parts = all.iter().map(part).collect::<Result<Vec<_>, _>>()?;
        assert_same_bits(&world.all_to_all(own, 1, 1)?, &Array::concat(&parts, 1)?, "one axis");
        Ok(())
    });
}

#[test]
fn sums_are_exact_where_the_terms_dtype_is_not_and_nan_spreads() {
    on_ranks(&[3], |world| {
        let own = |values: [f32; 3]| Array::scalar(values[world.rank()]);
        assert_eq!(world.all_sum(&own([1e8, 1.0, -1e8]))?.item::<f32>()?, 1.0);
        assert!(world.all_max(&own([1.0, f32::NAN, 2.0]))?.item::<f32>()?.is_nan());
        assert!(world.all_min(&own([1.0, 2.0, f32::NAN]))?.item::<f32>()?.is_nan());
        assert_eq!(world.all_sum(&Array::scalar(200u8))?.cast(DType::I32).item::<i32>()?, 600);
        Ok(())
    });
}

#[test]
fn sums_have_the_same_bits_on_every_rank_and_in_every_run() {
    let runs = jobs(&[], &[3, 3, 4, 4], |world| {
        // A rank on the CPU must agree with those on a GPU.
        let device = if world.rank() == 1 { Device::cpu() } else { world.device() };
        let mut bytes = Vec::new();
        for len in [100, 50_000] {
            let x = sample(world.rank(), &[len], DType::F64)? * 1e3f64.powi(world.rank() as i32);
            bytes.extend(raw::to_bytes(&world.all_sum(&x.to(&device)?)?)?);
        }
        // One write, so that the ranks' lines do not mix.
        let line = format!("<{}>", xxhash_rust::xxh3::xxh3_64(&bytes));
        eprint!("{line}");
        Ok(())
    });
    for (pair, size) in runs.chunks(2).zip([3, 4]) {
        let printed = text(&pair[0].stderr) + &text(&pair[1].stderr);
        let first = &printed[printed.find('<').unwrap()..=printed.find('>').unwrap()];
        assert_eq!(printed.matches(first).count(), 2 * size, "{printed}");
    }
}

#[test]
fn a_world_can_be_part_of_the_job() {
    on_ranks(&[4], |all| {
        for _ in 0..20 {
            let color = Color::with_value(all.rank() as i32 % 2);
            let half = World::from(SimpleCommunicator::world().split_by_color(color).unwrap());
            assert_eq!((half.rank(), half.size()), (all.rank() / 2, 2));
            assert_eq!(half.device(), all.device());
            let sum = half.all_sum(&Array::scalar(all.rank() as i64))?;
            assert_eq!(sum.item::<i64>()?, [2, 4][all.rank() % 2]);
        }
        Ok(())
    });
}
