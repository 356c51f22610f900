//! Mutated `.npy`, `.npz` and Matrix Market files are refused as broken, or load as what they say, in little memory.

#![cfg(target_os = "linux")]

use std::{fs, path::Path};

use arrayfuse::{Array, Error, Result, npy, raw, sparse};

use crate::support::{
    Child, Dice,
    archives::{npy_file, npz_file},
    caps::with_memory,
    fail_if_stuck,
    mutator::seeds,
};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "{", "}", "(", ")", "[", "]", ",", ":", "'", "\"", "\\", "u", "L", "-", " ", "\n", "\0", "é",
    "\u{2003}", "True", "False", "None", "'descr'", "'shape'", "'fortran_order'", "'<f8'", "'>c16'",
    "'?'", "'|O'", "'<U3'", "''", "'é'", "'\\''", "[('a', '<i4')]", "0", "1", "2", "-1", "1e3",
    "1,1,1,1,1,1,1", "4294967296", "288230376151711744", "18446744073709551615",
    "170141183460469231731687303715884105728", "((((((((((((((((((((((((((((((((((((((((",
];

#[rustfmt::skip]
const MARKET_TOKENS: &[&str] = &[
    "%", "%%MatrixMarket", "matrix", "coordinate", "array", "real", "complex", "integer", "pattern",
    "unsigned-integer", "general", "symmetric", "skew-symmetric", "hermitian", "\n", "\r", "\t", "\0",
    "\u{feff}", "é", "0", "1", "2", "3", "4", "-1", "+2", "1.5", "1D2", "1.0-300", "1e999", "nan",
    "nan(", "-", ".", "4294967296", "288230376151711744", "-9223372036854775808",
    "18446744073709551615", "170141183460469231731687303715884105728",
];

/// Removes, inserts or replaces up to `changes` tokens.
fn change_tokens<'a>(
    dice: &mut Dice,
    tokens: &mut Vec<&'a str>,
    others: &[&'a str],
    changes: usize,
) {
    for _ in 0..dice.below(changes + 1) {
        let at = dice.below(tokens.len());
        match dice.below(4) {
            0 => _ = tokens.remove(at),
            1 => tokens.insert(at, dice.pick(others)),
            _ => tokens[at] = dice.pick(others),
        }
    }
}

/// A `.npy` file of 6 elements, with up to `changes` of its header's tokens changed.
fn npy_with_changes(dice: &mut Dice, changes: usize) -> Vec<u8> {
    let types = [("'|b1'", 1), ("'>i2'", 2), ("'<f4'", 4), ("u'<u8'", 8), ("'>c8'", 8)];
    let ((descr, size), order) = (dice.pick(&types), dice.pick(&["False", "True"]));
    let text = format!("{{ 'descr' : {descr} , 'fortran_order' : {order} , 'shape' : ( 2 , 3 ) }}");
    let mut tokens: Vec<&str> = text.split(' ').collect();
    change_tokens(dice, &mut tokens, TOKENS, changes);
    let data: Vec<u8> = (0..6 * size).collect();
    npy_file(dice.pick(&[1, 2, 3]), tokens.concat().as_bytes(), &data)
}

/// Calls `case` for each seed, with a name for its file. Both loading and refusal must be common.
fn fuzz(count: u64, case: fn(&mut Dice, &Path) -> Result<()>) {
    Child::frugal("fuzz").run(|| {
        fail_if_stuck();
        let (folder, mut counts) = (tempfile::tempdir().unwrap(), [0; 2]);
        let path = folder.path().join("x");
        with_memory(32 << 20, || {
            for seed in seeds(count) {
                match case(&mut Dice(seed), &path) {
                    Ok(()) => counts[0] += 1,
                    Err(Error::Format { .. }) => counts[1] += 1,
                    Err(other) => panic!("seed {seed}: {other}"),
                }
                // Some file systems flush a file that is overwritten.
                fs::remove_file(&path).unwrap();
            }
        });
        assert!(counts.iter().all(|&found| found > seeds(count).end / 20), "{counts:?}");
    });
}

fn contents(array: &Array) -> (String, Vec<u8>) {
    (format!("{} {:?}", array.dtype(), array.shape()), raw::to_bytes(array).unwrap())
}

fn load(path: &Path, file: &[u8]) -> Result<Array> {
    fs::write(path, file).unwrap();
    npy::load(path)
}

#[test]
fn npy_files() {
    fuzz(10_000, |dice, path| {
        let mut file = npy_with_changes(dice, 4);
        if dice.below(4) == 0 {
            dice.damage(&mut file, &[6, 7, 8]);
        }
        let (_, bytes) = contents(&load(path, &file)?);
        assert!(bytes.len() < file.len(), "{}", file.escape_ascii());
        Ok(())
    });
}

/// The checksum is right, so the damage gets as far as the member's parser.
#[test]
fn npz_members() {
    fuzz(2000, |dice, path| {
        let member = npy_with_changes(dice, 3);
        fs::write(path, npz_file(&[&member], dice.below(4) == 0, dice.below(2) == 0)).unwrap();
        let inside = contents(&npy::load_npz(path)?["0"]);
        assert_eq!(inside, contents(&load(&path.with_extension("npy"), &member).unwrap()));
        Ok(())
    });
}

#[test]
fn npz_directories() {
    fuzz(5000, |dice, path| {
        let member = npy_with_changes(dice, 0);
        let mut file = npz_file(&[&member, &member], dice.below(4) == 0, dice.below(2) == 0);
        let records = (0..file.len()).filter(|&at| file[at..].starts_with(b"PK"));
        let fields: Vec<_> = records.flat_map(|at| at + 4..at + 72).collect();
        dice.damage(&mut file, &fields);
        fs::write(path, &file).unwrap();
        let arrays = npy::load_npz(path)?;
        let expected = contents(&load(&path.with_extension("npy"), &member).unwrap());
        assert!(arrays.values().all(|array| contents(array) == expected));
        Ok(())
    });
}

/// Whatever loads is a valid matrix.
#[test]
fn matrix_market_files() {
    fuzz(5000, |dice, path| {
        let text = dice.pick(&[
            "coordinate real general \n % note \n 2 3 3 \n 1 1 1.5 \n 2 3 -2 \n 1 1 4 \n",
            "coordinate complex hermitian \n 3 3 2 \n 1 1 4 0 \n 3 2 1 -3 \n",
            "coordinate pattern symmetric \n 3 3 2 \n 2 1 \n 3 3 \n",
            "array integer skew-symmetric \n 3 3 \n 5 \n 0 \n 7 \n",
            "array real general \n 2 2 \n 1 \n 2 \n 3 \n 4 \n",
        ]);
        let mut tokens =
            Vec::from_iter(["%%MatrixMarket", "matrix"].into_iter().chain(text.split(' ')));
        change_tokens(dice, &mut tokens, MARKET_TOKENS, 3);
        let mut file = tokens.join(" ").into_bytes();
        if dice.below(4) == 0 {
            let places = Vec::from_iter(0..file.len());
            dice.damage(&mut file, &places);
        }
        fs::write(path, &file).unwrap();
        let a = match sparse::load(path) {
            // A few bytes may ask for billions of empty rows, each of which has an offset.
            Err(Error::OutOfMemory { bytes, .. }) if bytes >= 8 << 32 => return Ok(()),
            outcome => outcome?,
        };
        assert!(a.nnz() < file.len(), "{}", file.escape_ascii());
        sparse::Csr::from_parts(a.offsets(), a.columns(), a.values(), a.shape()).map(drop).unwrap();
        Ok(())
    });
}
