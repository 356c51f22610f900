//! Tests for the CPU alone.

use std::thread;

use arrayfuse::{Array, DType, Device};

use crate::job::{on_ranks, on_ranks_with};

fn threads() -> usize {
    Device::cpu().description().split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn the_ranks_of_a_host_divide_its_cores() {
    on_ranks_with(&["-u", "ARRAYFUSE_THREADS"], &[1, 2, 3], |world| {
        assert_eq!(threads(), (thread::available_parallelism()?.get() / world.size()).max(1));
        Ok(())
    });
}

#[test]
fn unless_the_user_has_chosen() {
    on_ranks_with(&["ARRAYFUSE_THREADS=3"], &[2], |_| {
        assert_eq!(threads(), 3);
        Ok(())
    });
}

#[test]
#[ignore = "needs 10 GB of memory"]
fn messages_may_pass_2_to_the_31_bytes() {
    const LEN: usize = (1 << 29) + 1000;
    on_ranks(&[2], |world| {
        let long = || Array::arange(LEN, DType::U32);
        let is_whole = |x: Array| x.equal(long()?).all(..)?.item::<bool>();
        assert!(is_whole(world.broadcast(&long()?, 1)?)?);

        let own = || {
            if world.rank() == 0 {
                Array::arange(7, DType::U32)
            } else {
                Ok(Array::arange(LEN - 7, DType::U32)? + 7u32)
            }
        };
        assert!(is_whole(world.all_gather(&own()?, 0)?)?);

        // Rank 1 has the one row, which goes to rank 0.
        let row = if world.rank() == 0 {
            Array::zeros([1, 0], DType::U32)?
        } else {
            long()?.unsqueeze(0)?
        };
        let moved = world.all_to_all(&row, 0, 1)?;
        assert_eq!(moved.shape(), [1 - world.rank(), LEN]);
        assert!(is_whole(moved)?);
        Ok(())
    });
}
