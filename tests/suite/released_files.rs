//! Files that version 0.1.0 or NumPy wrote must open for good. Each folder's `README.md` lists them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use arrayfuse::{Array, DType, Result, npy, raw};

/// An array's dtype, shape and row-major bytes.
type Contents = (DType, Vec<usize>, Vec<u8>);

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/0.1.0")
}

fn patterned(dtype: DType, shape: &[usize]) -> Contents {
    let period = if dtype == DType::Bool { 2 } else { 113 };
    let size = shape.iter().product::<usize>() * dtype.size();
    (dtype, shape.to_vec(), (0..size).map(|i| ((7 * i + 1) % period) as u8).collect())
}

fn expected() -> BTreeMap<String, Contents> {
    use DType::*;

    let dtypes = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64, C32, C64];
    let by_dtype =
        dtypes.map(|dtype| (dtype.to_string().to_lowercase(), patterned(dtype, &[2, 3])));
    let others = [
        ("scalar", patterned(F64, &[])),
        ("rank5", patterned(I16, &[2, 1, 3, 1, 2])),
        ("empty", patterned(F32, &[0])),
        ("empty_rank3", patterned(C64, &[2, 0, 3])),
        ("transposed", (U8, vec![3, 2], vec![1, 22, 8, 29, 15, 36])),
        ("reversed", (U8, vec![2, 2], vec![15, 1, 36, 22])),
        ("broadcast", (U8, vec![2, 3], vec![1, 8, 15, 1, 8, 15])),
    ];
    by_dtype.into_iter().chain(others.map(|(name, contents)| (name.into(), contents))).collect()
}

fn contents(array: &Array) -> Contents {
    (array.dtype(), array.shape().to_vec(), raw::to_bytes(array).unwrap())
}

#[test]
fn npy_files_open() -> Result<()> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()) {
        if let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".npy") {
            found.insert(name.to_owned(), contents(&npy::load(&path)?));
        }
    }
    assert_eq!(found, expected());
    Ok(())
}

#[test]
fn npz_files_open() -> Result<()> {
    let arrays = npy::load_npz(folder().join("all.npz"))?;
    let found = arrays.into_iter().map(|(name, array)| (name, contents(&array)));
    assert_eq!(BTreeMap::from_iter(found), expected());
    assert_eq!(npy::load_npz(folder().join("none.npz"))?.len(), 0);
    Ok(())
}

/// NumPy opens the released archive, and so any that is laid out like it.
#[test]
fn an_archive_is_written_as_it_was_and_marks_names_beyond_ascii() -> Result<()> {
    let (released, scratch) = (folder().join("all.npz"), tempfile::tempdir().unwrap());
    let (arrays, path) = (npy::load_npz(&released)?, scratch.path().join("x.npz"));
    npy::save_npz(&path, &Vec::from_iter(arrays.iter().map(|(name, x)| (name.as_str(), x))))?;
    assert!(fs::read(&path).unwrap() == fs::read(released).unwrap());

    // Bit 11 of a member's flags says that its name is UTF-8.
    npy::save_npz(&path, &[("höhe", &arrays["u8"])])?;
    assert_ne!(fs::read(&path).unwrap()[7] & 8, 0);
    Ok(())
}

#[test]
fn numpys_archives_open() -> Result<()> {
    let names = ["two words", "höhe", "温度", "a/b", "y.npy", ".hidden", "", &"n".repeat(300)];
    let expected = names.map(|name| (name.to_owned(), patterned(DType::I16, &[2, 3])));
    for file in ["stored.npz", "compressed.npz"] {
        let arrays = npy::load_npz(folder().with_file_name("numpy").join(file))?;
        let found = arrays.into_iter().map(|(name, array)| (name, contents(&array)));
        assert_eq!(BTreeMap::from_iter(found), BTreeMap::from(expected.clone()), "{file}");
    }
    Ok(())
}
