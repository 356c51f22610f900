//! Work is spread over a GPU's threads, however the data falls.

use std::fs;

use arrayfuse::{Array, DType};

use crate::support::{Child, assert_values};

/// The most instructions that any warp runs while `count` values go to the first few of `len`
/// places. It is `None` inside a child.
fn busiest_warp(count: usize, places: usize, len: usize) -> Option<u64> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let child = Child::new(&format!("{count} into {places} of {len}"));
    child.env("CUDA_SIM_COUNTS", log.path()).run(|| {
        let indices = Array::from_iter((0..count).map(|at| (at % places) as i32));
        let sums = Array::zeros([len], DType::F32).unwrap().scatter_add(&indices, 1, 0).unwrap();
        let share = |place| if place < places { (count / places) as f32 } else { 0.0 };
        assert_values(sums, &Vec::from_iter((0..len).map(share)));
    })?;
    let of_launch = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["busiest_warp"].as_u64().unwrap()
    };
    fs::read_to_string(log.path()).unwrap().lines().map(of_launch).max()
}

/// A thread that walked one place's values would run at least an instruction for each of them.
#[test]
#[ignore = "needs the simulator"]
fn no_thread_walks_more_than_a_bounded_share_of_a_scatter() {
    for (count, places, len) in [(1 << 22, 16, 16), (1 << 16, 1, 1 << 16)] {
        if let Some(instructions) = busiest_warp(count, places, len) {
            assert!(instructions < 4000, "{instructions} for {count} into {places} of {len}");
        }
    }
}
