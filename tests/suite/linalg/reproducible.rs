//! Results have the same bits in each run, for any count of threads, and wherever they are called from.

use std::{
    cell::Cell,
    hash::{DefaultHasher, Hash, Hasher},
    thread,
};

use arrayfuse::{DType, Result, linalg, raw};

use super::{definite, random};
use crate::support::{Child, counted};

fn digest() -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    let shapes: &[[usize; 3]] =
        counted(&[[5, 6, 6], [1, 40, 40]], &[[3001, 6, 6], [20, 40, 40], [1, 420, 420]]);
    for (shape, dtype) in shapes.iter().zip([DType::F32, DType::C64, DType::F64]) {
        let (a, positive) = (random(1, shape, dtype), definite(2, shape, dtype));
        let (svd, eig) = (linalg::svd(&a)?, linalg::eig(&a)?);
        let (inverse, factor) = (linalg::inv(&a)?, linalg::cholesky(&positive)?);
        for result in
            [inverse, factor, linalg::qr(&a)?.0, linalg::eigh(&positive)?.1, svd.0, svd.2, eig.1]
        {
            raw::to_bytes(&result)?.hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

#[test]
fn for_any_count_of_threads() {
    let run = |threads: &&str| {
        let child = Child::new(threads).env("ARRAYFUSE_THREADS", threads);
        child.run(|| eprintln!("{:x}", digest().unwrap()))
    };
    let digests = Vec::from_iter(counted(&["1", "2"][..], &["1", "2", "5"]).iter().map(run));
    assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:?}");
}

#[test]
fn inside_a_users_pool_and_a_destructor() {
    thread_local!(static LAST: Cell<Option<Last>> = const { Cell::new(None) });
    fn values() -> Vec<u8> {
        raw::to_bytes(&linalg::eigvalsh(definite(1, &[70, 70], DType::F64)).unwrap()).unwrap()
    }
    struct Last(std::sync::mpsc::Sender<Vec<u8>>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0.send(values()).unwrap();
        }
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    let first = thread::spawn(|| {
        LAST.set(Some(Last(sender)));
        values()
    });
    let expected = first.join().unwrap();
    assert_eq!(receiver.recv().unwrap(), expected);
    assert_eq!(rayon::join(values, values), (expected.clone(), expected));
}
