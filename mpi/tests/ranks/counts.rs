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

/// A pass over the block that is not in place needs a block of new memory, and a halo needs a few percent of that.
#[track_caller]
fn assert_passes(grid: &Grid, profile: &Profile, passes: usize) {
    let blocks =
        profile.allocated_bytes as f64 / (4 * grid.local_shape().iter().product::<usize>()) as f64;
    assert_eq!(blocks.floor(), passes as f64, "{grid:?}\n{profile}");
    assert_eq!(profile.plans, 0, "{grid:?}\n{profile}");
}

fn cross(wide: &Array) -> Outcome<Array> {
    let vertical = wide.slice(s![..-2, 1..-1])? + wide.slice(s![2.., 1..-1])?;
    Ok(0.25 * (vertical + wide.slice(s![1..-1, ..-2])? + wide.slice(s![1..-1, 2..])?))
}

#[test]
fn a_stencil_of_slices_reads_the_block_where_it_lies() {
    on_ranks(&[1, 2, 4], |world| {
        for grid in every_cut(&world, &[301, 402], &[true, false])? {
            assert_passes(&grid, &steady(&grid, |u| cross(&grid.with_halo(&u, 1)?))?, 1);
            let with_corners = |u| Ok(shrinking_step(&grid.with_halo(&u, 1)?)?);
            assert_passes(&grid, &steady(&grid, with_corners)?, 1);
        }
        let grid = Grid::new(&world, [301, 402], [false, false])?;
        let while_it_is_held = |mut u: Array| {
            let wide = grid.with_halo_padded(&u, 1, Pad::Edge)?;
            u = cross(&wide)? + 0.5 * &u;
            u.eval()?;
            Ok(u)
        };
        assert_passes(&grid, &steady(&grid, while_it_is_held)?, 1);

        let grid = Grid::new(&world, [61, 62, 63], [true, false, true])?;
        let star = |u: Array| {
            let wide = grid.with_halo(&u, 1)?;
            let depth = wide.slice(s![1..-1, 1..-1, ..-2])? + wide.slice(s![1..-1, 1..-1, 2..])?;
            Ok(cross(&wide.slice(s![.., .., 1..-1])?)? + 0.1 * depth)
        };
        assert_passes(&grid, &steady(&grid, star)?, 1);
        let with_corners = |u| Ok(shrinking_step(&grid.with_halo(&u, 1)?)?);
        assert_passes(&grid, &steady(&grid, with_corners)?, 1);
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
            assert_passes(&grid, &steady(&grid, |u| rolling_round(&grid, u, 1))?, 1);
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
        assert_passes(&grid, &profile, 1);
        Ok(())
    });
}
