//! Checks against other projects' test data, which is not part of this repository.
//!
//! `ARRAYFUSE_REFERENCE_DATA` names the folder that holds `arrayfire/grad`.

use std::{env, fs, path::PathBuf};

use arrayfuse::{Array, Result, eval, s};

use crate::support::{Model, TUNED};

fn data(path: &str) -> PathBuf {
    PathBuf::from(
        env::var_os("ARRAYFUSE_REFERENCE_DATA").expect("ARRAYFUSE_REFERENCE_DATA is not set"),
    )
    .join(path)
}

#[test]
#[ignore = "needs ARRAYFUSE_REFERENCE_DATA"]
fn gradients_equal_arrayfires() -> Result<()> {
    for name in ["grad", "grad2D", "grad3D"] {
        let text = fs::read_to_string(data(&format!("arrayfire/grad/{name}.test"))).unwrap();
        let numbers: Vec<f64> = text.split_whitespace().map(|word| word.parse().unwrap()).collect();
        // One input, its four column-major lengths, two results and their sizes, then the values.
        let shape: Vec<usize> = numbers[1..5].iter().rev().map(|&len| len as usize).collect();
        let arrays = Array::from(&numbers[8..]).reshape([&[3], &shape[..]].concat())?;
        for dtype in TUNED {
            let [input, along_rows, along_columns] =
                [0, 1, 2].map(|n| Model::of(&arrays.slice(s![n]).unwrap().cast(dtype)));
            let dense = input.to_array(dtype);
            let framed = dense.pad(&[(0, 0), (1, 0), (2, 1), (1, 3)], arrayfuse::Pad::Wrap)?;
            framed.eval()?;
            for x in [dense, framed.slice(s![.., 1.., 2..-1, 1..-3])?] {
                let gradients = [x.gradient(-1)?, x.gradient(-2)?];
                eval(&gradients)?;
                along_rows.assert_matches(&gradients[0], &format!("{name} {dtype}"));
                along_columns.assert_matches(&gradients[1], &format!("{name} {dtype}"));
            }
        }
    }
    Ok(())
}
