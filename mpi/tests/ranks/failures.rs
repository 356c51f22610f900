//! A fault on one rank is an error on all, or ends the job. No rank waits for ever.

use std::fmt::Debug;

use arrayfuse::{Array, DType, linalg};
use arrayfuse_mpi::{
    Error, Grid, Result, World,
    mpi::{topology::SimpleCommunicator, traits::CommunicatorCollectives},
};

use crate::job::{Outcome, jobs, on_ranks, shared_folder, text};

#[track_caller]
pub fn assert_fails(outcome: Result<impl Debug>, expected_rank: usize, expected: &str) {
    let error = outcome.unwrap_err();
    let is_as_expected = matches!(&error, Error::Failed { rank, .. } if *rank == expected_rank);
    assert!(is_as_expected && error.to_string().contains(expected), "{error}");
}

/// An array like `x`, whose evaluation fails.
pub fn out_of_range(x: &Array) -> Outcome<Array> {
    Ok(x.gather(&Array::from_vec(vec![1 << 30; x.shape()[0]], x.shape()[0])?, 0)?)
}

type Call = Box<dyn Fn(&Array) -> Result<()>>;

/// Every collective call that evaluates its argument on all ranks. Each takes a `[4, 6]` array.
fn calls(world: &World) -> Outcome<Vec<(&'static str, Call)>> {
    let grid = Grid::with_blocks(world, [4 * world.size(), 6], [true; 2], [world.size(), 1])?;
    let line = Grid::new(world, [4 * world.size()], [true])?;
    let on_world = |call: fn(&World, &Array) -> Result<Array>| -> Call {
        let world = world.clone();
        Box::new(move |x| call(&world, x).map(drop))
    };
    let on = |grid: &Grid, call: fn(&Grid, &Array) -> Result<()>| -> Call {
        let grid = grid.clone();
        Box::new(move |x| call(&grid, x))
    };
    Ok(vec![
        ("all_sum", on_world(World::all_sum)),
        ("all_min", on_world(World::all_min)),
        ("all_max", on_world(World::all_max)),
        ("broadcast", on_world(|world, x| world.broadcast(x, world.size() - 1))),
        ("all_gather", on_world(|world, x| world.all_gather(x, 0))),
        ("all_to_all", on_world(|world, x| world.all_to_all(x, 1, 0))),
        ("gather", on(&grid, |grid, x| grid.gather(x).map(drop))),
        ("with_halo", on(&grid, |grid, x| grid.with_halo(x, 1).map(drop))),
        ("with_halo", on(&grid, |grid, x| grid.with_halo(x, 0).map(drop))),
        ("fft", on(&grid, |grid, x| grid.fft(x).map(drop))),
        ("ifft", on(&line, |grid, x| grid.ifft(x).map(drop))),
        ("save", on(&grid, |grid, x| grid.save(shared_folder().join("x.npy"), x))),
    ])
}

#[test]
fn an_evaluation_that_fails_on_one_rank_is_an_error_on_all() {
    on_ranks(&[1, 2, 3, 4], |world| {
        let (sound, last) = (Array::ones([4, 6], DType::F32)?, world.size() - 1);
        for (name, call) in calls(&world)? {
            // The second fault is one that only a read finds.
            let singular = linalg::solve(&Array::zeros([4, 4], DType::F32)?, &sound)?;
            for (bad, cause) in
                [(out_of_range(&sound)?, "index 1073741824"), (singular, "singular")]
            {
                let outcome = call(if world.rank() == last { &bad } else { &sound });
                assert_fails(outcome.clone(), last, &format!("{name} failed on rank {last}: "));
                assert_fails(outcome, last, cause);
            }
            call(&sound)?;
        }
        Ok(())
    });
}

#[test]
fn a_rank_with_another_shape_or_dtype_is_named() {
    on_ranks(&[3, 4], |world| {
        let sound = Array::ones([4, 6], DType::F32)?;
        let odd = [(sound.cast(DType::F64), "F64"), (Array::ones([4, 7], DType::F32)?, "7]")];
        for ((name, call), culprit) in calls(&world)?.into_iter().zip((0..world.size()).cycle()) {
            for (bad, sign) in &odd {
                let error = call(if world.rank() == culprit { bad } else { &sound }).unwrap_err();
                let (Error::Failed { rank, .. } | Error::Mismatch { rank, .. }) = error else {
                    panic!("{error}")
                };
                let message = error.to_string();
                assert!(
                    rank == culprit && message.contains(name) && message.contains(sign),
                    "{error}"
                );
            }
            call(&sound)?;
        }
        Ok(())
    });
}

#[test]
fn so_is_one_that_makes_another_call() {
    on_ranks(&[3], |world| {
        let (x, is_odd) = (Array::ones([2, 3], DType::F32)?, world.rank() == 0);
        let outcome = if is_odd { world.all_max(&x) } else { world.broadcast(&x, 1) };
        assert_eq!(
            outcome.unwrap_err().to_string(),
            "the ranks disagree: rank 0 called all_max on F32 [2, 3], \
             but rank 1 called broadcast on F32 [2, 3] from rank 1"
        );
        let is_blamed = |error: Error| matches!(error, Error::Mismatch { rank: 0, .. });
        assert!(is_blamed(world.broadcast(&x, is_odd.into()).unwrap_err()));
        assert!(is_blamed(world.all_gather(&x, usize::from(is_odd)).unwrap_err()));
        assert!(is_blamed(Grid::new(&world, [6], [is_odd]).unwrap_err()));
        let grid = Grid::new(&world, [6], [true])?;
        assert!(is_blamed(grid.with_halo(&x, 1 + usize::from(is_odd)).unwrap_err()));
        assert!(is_blamed(grid.save(shared_folder().join(is_odd.to_string()), &x).unwrap_err()));
        Ok(())
    });
}

#[test]
fn bad_arguments_are_refused() {
    on_ranks(&[3], |world| {
        let x = Array::ones([2, 3], DType::F32)?;
        assert_fails(world.broadcast(&x, 3), 0, "there is no rank 3 among 3");
        assert_fails(world.all_gather(&x, -3), 0, "axis -3 is out of range for shape [2, 3]");
        assert_fails(world.all_to_all(&x, world.rank(), 0), 2, "axis 2 is out of range");
        assert_fails(world.all_sum(&(x.require_grad() * 2.0)), 0, "detach the array first");
        assert_fails(Grid::new(&world, [2, 2], [true; 2]), 0, "cannot be cut into 3 blocks");
        assert_fails(Grid::new(&world, [9, 0], [true; 2]), 0, "cannot be cut into 3 blocks");
        assert_fails(Grid::new(&world, [9; 4], [true; 4]), 0, "a grid has 1 to 3 axes");
        assert_fails(Grid::new(&world, [9, 9], [true]), 0, "a periodic flag for each axis");
        assert_fails(Grid::with_blocks(&world, [9, 9], [true; 2], [2, 2]), 0, "into 3 blocks");
        let grid = Grid::new(&world, [6], [true])?;
        assert_fails(grid.with_halo(&x, usize::MAX), 0, "elements");
        assert_fails(grid.scatter(&x), 0, "shape [2, 3], but the grid needs [6]");
        assert_fails(grid.block_of(&x), world.rank(), "the grid needs [6]");
        assert_fails(grid.without_halo(&x, 1), world.rank(), "the grid needs [4]");
        Ok(())
    });
}

#[test]
fn a_rank_that_returns_early_is_missed_on_every_world() {
    on_ranks(&[2, 4], |world| {
        let second = World::init()?;
        if world.rank() == 1 {
            return Ok(());
        }
        // The one that was dropped last is asked first.
        for world in [&world, &second, &world] {
            let error = world.all_sum(&Array::scalar(1)).unwrap_err();
            assert!(matches!(error, Error::Left { rank: 1, .. }), "{error}");
        }
        Ok(())
    });
}

#[test]
fn dropping_a_world_waits_for_no_one() {
    on_ranks(&[3], |world| {
        let second = World::from(SimpleCommunicator::world());
        let kept = (world.rank() != 0).then_some(second);
        SimpleCommunicator::world().barrier();
        drop(kept);
        assert_eq!(world.all_sum(&Array::scalar(1i64))?.item::<i64>()?, 3);
        Ok(())
    });
}

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    for job in jobs(&[], &[2, 4], |world| {
        assert_ne!(world.rank(), 1, "this rank is meant to panic");
        // No rank could be told of it here.
        SimpleCommunicator::world().barrier();
        Ok(())
    }) {
        assert_eq!(job.status.code(), Some(101));
        assert!(text(&job.stderr).contains("this rank is meant to panic"));
    }
}

#[test]
fn an_error_from_main_is_printed_and_ends_the_job_whatever_the_others_wait_for() {
    for job in jobs(&[], &[3, 3], |world| {
        if world.rank() == 1 {
            // This is what returning an error from `main` comes to.
            drop(world);
            eprintln!("the real cause");
            std::process::exit(7);
        }
        Ok(World::init().map(drop)?)
    }) {
        assert_eq!(job.status.code(), Some(7));
        assert!(text(&job.stderr).contains("the real cause"));
    }
}

#[test]
fn a_world_that_is_never_dropped_is_left_at_the_exit() {
    on_ranks(&[3], |world| {
        if world.rank() == 2 {
            std::mem::forget(world);
        } else {
            let error = world.all_sum(&Array::scalar(1)).unwrap_err();
            assert!(matches!(error, Error::Left { rank: 2, .. }), "{error}");
        }
        Ok(())
    });
}

#[test]
fn worlds_come_and_go_on_the_thread_that_started_mpi() {
    on_ranks(&[1], |world| {
        let elsewhere = std::thread::spawn(|| World::init().unwrap_err().to_string());
        assert!(elsewhere.join().unwrap().contains("another thread has started it"));
        drop(world);
        // More than some MPIs have communicators.
        for _ in 0..3000 {
            assert_eq!(World::init()?.size(), 1);
        }
        Ok(())
    });
}
