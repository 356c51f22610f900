//! Running one test body both lazily and step by step.

use arrayfuse::{Array, Error, Result};

/// What a test passes each new array through.
pub type Step = fn(Array) -> Array;

/// Runs `body` with a step that does nothing, and again with one that evaluates.
pub fn both_ways(body: impl Fn(Step) -> Result<()>) {
    for (name, step) in [("lazily", std::convert::identity as Step), ("step by step", evaluated)] {
        println!("{name}");
        body(step).unwrap();
    }
}

/// A bad index is let through, for the test to find again at its read.
fn evaluated(array: Array) -> Array {
    match array.eval() {
        Ok(()) | Err(Error::Index { .. }) => array,
        Err(error) => panic!("{error}"),
    }
}
