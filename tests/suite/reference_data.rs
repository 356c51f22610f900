//! Checks against other projects' test data, which is not part of this repository.
//!
//! `ARRAYFUSE_REFERENCE_DATA` names the folder that holds `arrayfire/grad` and `npy`.

use std::{collections::BTreeMap, env, fs, path::PathBuf};

use arrayfuse::{Array, Complex64, DType, Result, eval, npy, s};
use serde_json::{Value, json};

use crate::support::{Model, TUNED, assert_error};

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

/// Checks one array against its entry in `expected.json`.
fn assert_described(array: &Array, expected: &Value, case: &str) {
    assert_eq!(
        (json!(array.dtype().to_string()), json!(array.shape())),
        (expected["dtype"].clone(), expected["shape"].clone()),
        "{case}"
    );
    if array.dtype().is_integer() {
        return assert_eq!(
            json!(array.cast(DType::I64).to_vec::<i64>().unwrap()),
            expected["values"],
            "{case}"
        );
    }
    let real = |value: &Value| match value {
        Value::Bool(truth) => f64::from(*truth),
        Value::String(word) => word.parse().unwrap(),
        number => number.as_f64().unwrap(),
    };
    let complex = |value: &Value| {
        value.as_array().map_or_else(
            || real(value).into(),
            |parts| Complex64::new(real(&parts[0]), real(&parts[1])),
        )
    };
    let values: Vec<Complex64> =
        expected["values"].as_array().unwrap().iter().map(complex).collect();
    assert_eq!(format!("{:?}", Model::of(array).values), format!("{values:?}"), "{case}");
}

#[test]
#[ignore = "needs ARRAYFUSE_REFERENCE_DATA"]
fn numpy_files_load_or_are_refused_with_their_cause() -> Result<()> {
    let cases: BTreeMap<String, Value> =
        serde_json::from_slice(&fs::read(data("npy/expected.json")).unwrap()).unwrap();
    assert_eq!(cases.len() + 1, fs::read_dir(data("npy")).unwrap().count());
    for (name, expected) in cases {
        let (path, is_archive) = (data("npy").join(&name), name.ends_with(".npz"));
        if let Some(cause) = expected["error"].as_str() {
            // The wording is free, but every word before any remark in brackets must be there.
            for word in cause.split(" (").next().unwrap().split([' ', ',']) {
                let outcome = if is_archive {
                    npy::load_npz(&path).map(drop)
                } else {
                    npy::load(&path).map(drop)
                };
                assert_error!(outcome, Format, word);
            }
        } else if is_archive {
            let arrays = npy::load_npz(&path)?;
            assert!(arrays.keys().eq(expected.as_object().unwrap().keys()), "{name}");
            arrays.iter().for_each(|(key, array)| assert_described(array, &expected[key], &name));
        } else {
            assert_described(&npy::load(&path)?, &expected, &name);
        }
    }
    Ok(())
}
