//! A halo is a part of the padded whole, and so stencils give the bits of one process.

use arrayfuse::{Array, DType, Pad, SliceItem, s};
use arrayfuse_mpi::{Grid, World};

use crate::{
    job::{Outcome, on_ranks, on_ranks_with},
    values::{assert_same_bits, every_cut, own_part, sample},
};

fn padded(whole: &Array, periodic: &[bool], width: usize, mode: Pad) -> Outcome<Array> {
    let mut padded = whole.clone();
    for (axis, &is_periodic) in periodic.iter().enumerate() {
        let mut widths = vec![(0, 0); whole.ndim()];
        widths[axis] = (width, width);
        padded = padded.pad(&widths, if is_periodic { Pad::Wrap } else { mode })?;
    }
    Ok(padded)
}

/// `shape` may have more axes than the grid, which has one for each flag.
pub fn check(world: &World, shape: &[usize], periodic: &[bool], cases: &[(usize, Pad)]) -> Outcome {
    let whole = sample(1, shape, DType::I16)?;
    for grid in every_cut(world, &shape[..periodic.len()], periodic)? {
        for &(width, mode) in cases {
            let case = (&grid, width, mode);
            let expected = own_part(&grid, &padded(&whole, periodic, width, mode)?, 2 * width)?;
            let wide = grid.with_halo_padded(&own_part(&grid, &whole, 0)?, width, mode)?;
            assert_same_bits(&wide, &expected, case);

            // Again, for a block that lies inside an old halo. That array must not change.
            let old = sample(2, wide.shape(), DType::I16)?;
            let mut framed = old.clone();
            let inside = grid.local_shape().iter().map(|len| (width..width + len).into());
            framed.assign(Vec::<SliceItem>::from_iter(inside), own_part(&grid, &whole, 0)?)?;
            let before = arrayfuse::raw::to_bytes(&framed)?;
            let wide = grid.with_halo_padded(&grid.without_halo(&framed, width)?, width, mode)?;
            assert_same_bits(&wide, &expected, case);
            assert_eq!(arrayfuse::raw::to_bytes(&framed)?, before);
        }
    }
    Ok(())
}

const MODES: [Pad; 4] = [Pad::Zero, Pad::Edge, Pad::Reflect, Pad::Wrap];

#[test]
fn along_one_axis_at_any_width() {
    on_ranks(&[1, 2, 3, 4], |world| {
        let cases = [0, 1, 2, 3, 7, 16].map(|width| MODES.map(|mode| (width, mode))).concat();
        check(&world, &[7], &[false], &cases)?;
        check(&world, &[4], &[true], &[(1, Pad::Edge), (9, Pad::Zero)])
    });
}

#[test]
fn with_corners_in_two_and_three_dimensions() {
    on_ranks(&[1, 2, 3, 4], |world| {
        check(&world, &[7, 5], &[false, false], &[(1, Pad::Zero), (3, Pad::Reflect)])?;
        check(&world, &[7, 5, 2], &[true, false], &[(4, Pad::Edge)])?;
        check(&world, &[3, 4, 5], &[true, false, true], &[(2, Pad::Zero)])
    });
}

#[test]
fn scatter_takes_the_values_of_rank_0_and_gather_undoes_it() {
    on_ranks(&[1, 2, 3, 4], |world| {
        let whole = sample(0, &[5, 7, 2], DType::C32)?;
        for grid in every_cut(&world, &[5, 7], &[false, true])? {
            let local = grid.scatter(&sample(world.rank(), &[5, 7, 2], DType::C32)?)?;
            assert_same_bits(&local, &own_part(&grid, &whole, 0)?, &grid);
            assert_same_bits(&grid.block_of(&whole)?, &local, &grid);
            assert_same_bits(&grid.gather(&local)?, &whole, &grid);
        }
        Ok(())
    });
}

/// A nonlinear step that reads every neighbour, corners too, and so is 2 shorter along each axis.
pub fn shrinking_step(wide: &Array) -> arrayfuse::Result<Array> {
    let mut terms = Vec::new();
    for tap in 0..3usize.pow(wide.ndim() as u32) {
        let shift = |axis: usize| tap / 3usize.pow(axis as u32) % 3;
        let range = |axis: usize| (shift(axis)..wide.shape()[axis] - 2 + shift(axis)).into();
        let neighbour = wide.slice(Vec::from_iter((0..wide.ndim()).map(range)))?;
        terms.push(neighbour * (1.0 / (tap + 2) as f64));
    }
    let sum: Array = terms.into_iter().sum();
    Ok(&sum / (1.0 + sum.square()))
}

#[test]
fn stencils_of_slices_give_the_bits_of_one_process() {
    on_ranks(&[1, 2, 3, 4], |world| {
        let grids: [(&[usize], &[bool]); 3] =
            [(&[23], &[false]), (&[13, 11], &[false, true]), (&[5, 7, 6], &[true, false, false])];
        for (shape, periodic) in grids {
            let grid = Grid::new(&world, shape, periodic)?;
            let mut whole = sample(3, shape, DType::F32)?;
            let mut local = grid.scatter(&whole)?;
            for _ in 0..3 {
                whole = shrinking_step(&padded(&whole, periodic, 1, Pad::Edge)?)?;
                local = shrinking_step(&grid.with_halo_padded(&local, 1, Pad::Edge)?)?;
            }
            assert_same_bits(&grid.gather(&local)?, &whole, &grid);
        }
        Ok(())
    });
}

pub fn rolling_step(u: &Array) -> arrayfuse::Result<Array> {
    let around = u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)?;
    Ok(u + 0.2 * (around - 4.0 * u) - 0.1 * u.square())
}

fn take_many_steps_an_exchange(world: &World, shape: [usize; 2]) -> Outcome {
    const WIDTH: usize = 4;
    let start = sample(4, &shape, DType::F32)?;
    let whole = (0..3 * WIDTH).try_fold(start.clone(), |u, _| rolling_step(&u))?;
    for grid in every_cut(world, &shape, &[true, true])? {
        let mut local = grid.scatter(&start)?;
        for _ in 0..3 {
            let wide = grid.with_halo(&local, WIDTH)?;
            let wide = (0..WIDTH).try_fold(wide, |u, _| rolling_step(&u))?;
            local = grid.without_halo(&wide, WIDTH)?;
        }
        assert_same_bits(&grid.gather(&local)?, &whole, &grid);
    }
    Ok(())
}

#[test]
fn so_do_many_steps_an_exchange_on_blocks_thinner_than_the_halo() {
    on_ranks(&[1, 2, 3, 4], |world| take_many_steps_an_exchange(&world, [11, 7]));
}

#[test]
fn and_steps_that_are_blocked_in_time() {
    on_ranks_with(&["ARRAYFUSE_TILE_BYTES=16384"], &[2, 4], |world| {
        take_many_steps_an_exchange(&world, [101, 67])
    });
}

#[test]
fn a_block_of_a_formula_costs_only_its_own_memory() {
    on_ranks(&[4], |world| {
        let grid = Grid::new(&world, [64, 64], [true, true])?;
        let x = Array::arange(64, DType::F32)?;
        let whole = &x * x.slice(s![.., NewAxis])?
            + arrayfuse::Rng::new(1).uniform([64, 64], DType::F32)?;
        let profiler = arrayfuse::raw::Profiler::start();
        let local = grid.block_of(&whole)?;
        assert_eq!(profiler.finish()?.allocated_bytes, 64 * 64);
        assert_same_bits(&grid.gather(&local)?, &whole, &grid);
        Ok(())
    });
}
