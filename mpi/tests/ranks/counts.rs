//! What an exchange sends, and what it and a stencil cost.

use arrayfuse::{Array, DType, Pad, Profile, raw::Profiler, s};
use arrayfuse_mpi::Grid;

use crate::{
    halos::{rolling_step, shrinking_step},
    job::{Outcome, Traffic, on_ranks, on_ranks_with, traffic},
    values::{every_cut, sample},
};

#[test]
fn an_exchange_sends_only_the_halo_in_two_messages_an_axis() {
    const WIDTH: usize = 2;
    on_ranks(&[1, 2, 3, 4], |world| {
        for (shape, periodic) in [([13, 11, 9], [true; 3]), ([9, 13, 11], [false, true, false])] {
            for grid in every_cut(&world, &shape, &periodic)? {
                let local = sample(1, grid.local_shape(), DType::F32)?;
                traffic();
                grid.with_halo(&local, WIDTH)?.eval()?;

                let (mut expected, mut wide) = (Traffic::default(), grid.local_shape().to_vec());
                for axis in 0..3 {
                    let (start, len) = (grid.offset()[axis], wide[axis]);
                    if grid.blocks()[axis] > 1 {
                        let ends = [start == 0, start + len == shape[axis]];
                        let faces =
                            ends.iter().filter(|&&is_end| periodic[axis] || !is_end).count();
                        expected.messages += faces as u64;
                        expected.bytes +=
                            (faces * WIDTH * 4 * wide.iter().product::<usize>() / len) as u64;
                        // A GPU's rank may still fail once the bytes have come, so all vote again.
                        expected.votes += 1 + u64::from(world.device().is_cuda());
                    }
                    wide[axis] += 2 * WIDTH;
                }
                expected.votes = expected.votes.max(1);
                assert_eq!(traffic(), expected, "{grid:?}");
            }
        }
        Ok(())
    });
}

/// What the third of some rounds costs.
fn steady(grid: &Grid, round: impl Fn(Array) -> Outcome<Array>) -> Outcome<Profile> {
    let mut u = round(sample(1, grid.local_shape(), DType::F32)?)?;
    u = round(u)?;
    u.eval()?;
    let profiler = Profiler::start();
    round(u)?.eval()?;
    Ok(profiler.finish()?)
}

/// One launch goes over most of the block, and at most one block's memory is taken, with a little for the halo.
#[track_caller]
fn assert_one_pass(grid: &Grid, profile: &Profile) {
    let (table, block) = (profile.to_string(), grid.local_shape().iter().product::<usize>());
    // A row is like "0.014  1  map F32 [301, 402], 4 operations".
    let passes = |row: &str| {
        let lengths = row.split_once('[')?.1.split_once(']')?.0.split(", ");
        let len: usize = lengths.filter_map(|len| len.parse::<usize>().ok()).product();
        row.split_whitespace().nth(1)?.parse::<usize>().ok().filter(|_| len > block / 2)
    };
    assert_eq!(table.lines().filter_map(passes).sum::<usize>(), 1, "{grid:?}\n{table}");
    assert!(profile.allocated_bytes < 2 * 4 * block && profile.plans == 0, "{grid:?}\n{table}");
}

fn cross(wide: &Array) -> Outcome<Array> {
    let vertical = wide.slice(s![..-2, 1..-1])? + wide.slice(s![2.., 1..-1])?;
    Ok(0.25 * (vertical + wide.slice(s![1..-1, ..-2])? + wide.slice(s![1..-1, 2..])?))
}

/// The mean of the elements up to `reach` away along each axis.
fn far_star(grid: &Grid, u: &Array, reach: usize) -> Outcome<Array> {
    let (wide, mut taps) = (grid.with_halo(u, reach)?, Vec::new());
    for (axis, shift) in (0..u.ndim()).flat_map(|axis| (0..=2 * reach).map(move |it| (axis, it))) {
        let start = |other: usize| if other == axis { shift } else { reach };
        let range = |other: usize| (start(other)..start(other) + u.shape()[other]).into();
        taps.push(wide.slice(Vec::from_iter((0..u.ndim()).map(range)))?);
    }
    Ok(taps.iter().sum::<Array>() / taps.len() as f64)
}

#[test]
fn a_stencil_of_slices_reads_the_block_where_it_lies() {
    on_ranks(&[1, 2, 4], |world| {
        for grid in every_cut(&world, &[301, 402], &[true, false])? {
            assert_one_pass(&grid, &steady(&grid, |u| cross(&grid.with_halo(&u, 1)?))?);
            let with_corners = |u| Ok(shrinking_step(&grid.with_halo(&u, 1)?)?);
            assert_one_pass(&grid, &steady(&grid, with_corners)?);
        }
        let grid = Grid::new(&world, [301, 402], [false, false])?;
        let while_it_is_held = |mut u: Array| {
            let wide = grid.with_halo_padded(&u, 1, Pad::Edge)?;
            u = cross(&wide)? + 0.5 * &u;
            u.eval()?;
            Ok(u)
        };
        assert_one_pass(&grid, &steady(&grid, while_it_is_held)?);

        assert_one_pass(&grid, &steady(&grid, |u| far_star(&grid, &u, 4))?);

        let grid = Grid::new(&world, [61, 62, 63], [true, false, true])?;
        for reach in [1, 2] {
            assert_one_pass(&grid, &steady(&grid, |u| far_star(&grid, &u, reach))?);
        }
        let with_corners = |u| Ok(shrinking_step(&grid.with_halo(&u, 1)?)?);
        assert_one_pass(&grid, &steady(&grid, with_corners)?);
        Ok(())
    });
}

fn rolling_round(grid: &Grid, mut u: Array, steps: usize) -> Outcome<Array> {
    u = grid.with_halo(&u, steps)?;
    for _ in 0..steps {
        u = rolling_step(&u)?;
    }
    Ok(grid.without_halo(&u, steps)?)
}

#[test]
fn a_stencil_of_rolls_has_its_halo_written_in_place() {
    on_ranks(&[1, 2, 4], |world| {
        for grid in every_cut(&world, &[301, 402], &[true, true])? {
            assert_one_pass(&grid, &steady(&grid, |u| rolling_round(&grid, u, 1))?);
        }
        Ok(())
    });
}

#[test]
fn a_wide_halo_lets_the_steps_share_a_pass() {
    on_ranks_with(&["ARRAYFUSE_TILE_BYTES=49152"], &[2, 4], |world| {
        let grid = Grid::new(&world, [301, 402], [true, true])?;
        let profile = steady(&grid, |u| rolling_round(&grid, u, 4))?;
        assert!(profile.to_string().contains("stencil"), "{profile}");
        assert_one_pass(&grid, &profile);
        Ok(())
    });
}
