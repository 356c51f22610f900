//! Work is spread over a GPU's threads, however the data falls and whichever block comes first.

use std::fs;

use arrayfuse::{Array, DType};

use crate::support::{Child, assert_values};

/// The most instructions that any warp runs in `body`. It is `None` inside a child.
pub fn busiest_warp_of(label: &str, body: impl FnOnce()) -> Option<u64> {
    let log = tempfile::NamedTempFile::new().unwrap();
    Child::new(label).env("CUDA_SIM_COUNTS", log.path()).run(body)?;
    let of_launch = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["busiest_warp"].as_u64().unwrap()
    };
    fs::read_to_string(log.path()).unwrap().lines().map(of_launch).max()
}

/// Likewise while `count` values go to the first few of `len` places.
fn busiest_warp(count: usize, places: usize, len: usize) -> Option<u64> {
    busiest_warp_of(&format!("{count} into {places} of {len}"), || {
        let indices = Array::from_iter((0..count).map(|at| (at % places) as i32));
        let sums = Array::zeros([len], DType::F32).unwrap().scatter_add(&indices, 1, 0).unwrap();
        let share = |place| if place < places { (count / places) as f32 } else { 0.0 };
        assert_values(sums, &Vec::from_iter((0..len).map(share)));
    })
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

/// The last block to finish folds the totals of the others.
#[test]
#[ignore = "needs the simulator"]
fn a_sum_has_the_same_bits_whichever_block_finishes_last() {
    let [forwards, backwards] = ["0", "1"].map(|setting| {
        Child::new(setting).env("CUDA_SIM_BACKWARDS", setting).run(|| {
            let values = Array::from_iter((0..17_500 * 36).map(|at| (at as f32).sin()));
            let columns = values.reshape([17_500, 36]).unwrap().sum(0).unwrap();
            eprintln!(
                "{:?}",
                [values.sum(..).unwrap(), columns].map(|it| it.to_vec::<f32>().unwrap())
            );
        })
    });
    assert!(forwards == backwards && forwards.is_none_or(|sums| sums.split(", ").count() == 37));
}
