//! A forked child finds none of libaf's tables locked.

use std::thread;

use af::*;

use crate::{
    alone::alone,
    support::{call, get, make},
};

/// Takes the locks on the arrays, the engines, the blocks and the indexers.
fn small_calls() -> Result<(), af_err> {
    let engine = get!(af_get_default_random_engine())?;
    let array = make!(af_random_uniform(1, &2, f32, engine))?;
    get!(af_get_elements(array.0))?;
    let (block, indexers) = (get!(af_alloc_device_v2(8))?, get!(af_create_indexers())?);
    call!(af_free_device_v2(block))?;
    call!(af_release_indexers(indexers))
}

#[test]
fn a_child_works_while_other_threads_made_small_calls() {
    alone(&[("ARRAYFUSE_DEVICE", "cpu")], || {
        for _ in 0..2 {
            thread::spawn(|| while small_calls().is_ok() {});
        }
        for _ in 0..300 {
            let mut status = -1;
            // SAFETY: the child leaves by `_exit`, and so never returns to the test.
            unsafe {
                match libc::fork() {
                    0 => {
                        libc::alarm(60);
                        libc::_exit(small_calls().is_err().into());
                    }
                    child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
                }
            }
            assert_eq!(status, 0, "a status of {} is a hang", libc::SIGALRM);
        }
    });
}
