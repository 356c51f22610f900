//! The kinds of fault that array libraries are known for, one test a kind.
//!
//! A case runs twice: lazily, and with every step evaluated as soon as it is made.

mod autodiff;
mod bounds;
mod gradient;
mod graphs;
mod indexing;
mod laziness;
mod matmul;
mod numerics;
mod products;
mod reductions;
mod scatter_sums;
mod sums;

use std::thread;

use arrayfuse::Array;

fn square() -> Array {
    Array::from([[1f32, 2.], [3., 4.]])
}

fn two_by_three() -> Array {
    Array::from([[0f32, 1., 2.], [3., 4., 5.]])
}

fn indices<const N: usize>(items: [i64; N]) -> Array {
    Array::from(items)
}

fn on_a_small_stack<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, body).unwrap().join()
    })
    .unwrap()
}
