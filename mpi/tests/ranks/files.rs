//! One file for all the ranks.

use std::{fs, os::unix::fs::symlink};

use arrayfuse::{Array, DType, npy};
use arrayfuse_mpi::{Grid, World};

use crate::{
    failures::{assert_fails, out_of_range},
    job::{Outcome, on_ranks, shared_folder},
    values::{assert_same_bits, every_cut, own_part, sample},
};

/// Rank 0 does something to the files, and the others wait.
fn on_rank_0(world: &World, work: impl FnOnce() -> Outcome) -> Outcome {
    world.all_sum(&Array::scalar(0))?.eval()?;
    if world.rank() == 0 {
        work()?;
    }
    Ok(world.all_sum(&Array::scalar(0))?.eval()?)
}

#[test]
fn a_saved_grid_is_the_file_of_one_process_and_loads_in_any_blocks() {
    on_ranks(&[1, 2, 3, 4], |world| {
        let (path, alone) = (shared_folder().join("u.npy"), shared_folder().join("alone.npy"));
        let cases: [(&[usize], usize, DType); 4] = [
            (&[11], 1, DType::Bool),
            (&[7, 5], 2, DType::F16),
            (&[7, 5, 3], 2, DType::C64),
            (&[4, 5, 6], 3, DType::F32),
        ];
        for (shape, rank, dtype) in cases {
            let whole = sample(6, shape, dtype)?;
            on_rank_0(&world, || Ok(npy::save(&alone, &whole)?))?;
            for grid in every_cut(&world, &shape[..rank], &vec![false; rank])? {
                let local = own_part(&grid, &whole, 0)?;
                grid.save(&path, &local)?;
                assert!(fs::read(&path)? == fs::read(&alone)?, "{grid:?}");
                assert_same_bits(&grid.load(&alone)?, &local, &grid);
            }
        }
        Ok(())
    });
}

#[test]
fn a_big_endian_file_in_fortran_order_loads() {
    on_ranks(&[4], |world| {
        let path = shared_folder().join("fortran.npy");
        let header = b"{'descr': '>i2', 'fortran_order': True, 'shape': (5, 3), }\n";
        let data = Vec::from_iter((0..15i16).flat_map(i16::to_be_bytes));
        let file = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header, &data].concat();
        on_rank_0(&world, || Ok(fs::write(&path, file)?))?;
        let grid = Grid::with_blocks(&world, [5, 3], [false; 2], [2, 2])?;
        let whole = Array::arange(15, DType::I16)?.reshape([3, 5])?.t();
        assert_same_bits(&grid.gather(&grid.load(&path)?)?, &whole, "");
        Ok(())
    });
}

#[test]
fn links_are_kept() {
    on_ranks(&[2], |world| {
        let [file, hard, soft] = ["file", "hard", "soft"].map(|name| shared_folder().join(name));
        on_rank_0(&world, || {
            fs::write(&file, "old")?;
            fs::hard_link(&file, &hard)?;
            Ok(symlink(&file, &soft)?)
        })?;
        let (grid, whole) = (Grid::new(&world, [9], [false])?, sample(7, &[9], DType::F64)?);
        grid.save(&soft, &grid.block_of(&whole)?)?;
        assert!(soft.is_symlink());
        assert_same_bits(&npy::load(&hard)?, &whole, "");
        assert_eq!(fs::read_dir(shared_folder())?.count(), 3);
        Ok(())
    });
}

/// Makes this process's writes past `bytes` fail, as on a full disk.
fn limit_files_to(bytes: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: both calls take only numbers, and a live limit.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
    }
}

#[test]
fn a_failed_save_leaves_the_old_file_whole_and_nothing_beside_it() {
    on_ranks(&[3], |world| {
        let (path, grid) = (shared_folder().join("u.npy"), Grid::new(&world, [3000], [false])?);
        let [old, new] = [8, 9].map(|seed| sample(seed, &[1000], DType::F32).unwrap());
        grid.save(&path, &old)?;
        let saved = fs::read(&path)?;
        let is_as_it_was = || {
            on_rank_0(&world, || {
                assert_eq!(fs::read_dir(shared_folder())?.count(), 1);
                assert!(fs::read(&path)? == saved);
                Ok(())
            })
        };

        // Rank 2 fails halfway through its block, and rank 0 when it makes the draft.
        for rank in [2, 0] {
            limit_files_to(if world.rank() == rank { 10_000 } else { libc::RLIM_INFINITY });
            assert_fails(grid.save(&path, &new), rank, "File too large");
            limit_files_to(libc::RLIM_INFINITY);
            is_as_it_was()?;
        }
        let spoiled = if world.rank() == 1 { out_of_range(&new)? } else { new.clone() };
        assert_fails(grid.save(&path, &spoiled), 1, "is out of range");
        assert_fails(grid.save(&path, &new.cast(DType::BF16)), 0, "NumPy has no BF16");
        assert_fails(grid.save(shared_folder().join("missing/u.npy"), &new), 0, "missing/u.npy");
        assert_fails(grid.save(shared_folder(), &new), 0, "only an ordinary file");
        is_as_it_was()
    });
}

#[test]
fn a_file_that_does_not_fit_is_refused() {
    on_ranks(&[2], |world| {
        let (path, grid) = (shared_folder().join("u.npy"), Grid::new(&world, [6, 4], [false; 2])?);
        assert_fails(grid.load(&path), 0, "No such file");
        on_rank_0(&world, || Ok(npy::save(&path, &Array::ones([4, 6], DType::F32)?)?))?;
        assert_fails(
            grid.load(&path),
            0,
            "u.npy: the array has shape [4, 6], but the grid needs [6, 4]",
        );
        on_rank_0(&world, || Ok(fs::File::options().write(true).open(&path)?.set_len(200)?))?;
        assert_fails(grid.load(&path), 0, "truncated data");
        Ok(())
    });
}
