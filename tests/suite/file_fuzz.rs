//! The parsers, on mutated `.npy`, `.npz` and Matrix Market files and einsum formulas. Each input is refused as broken,
//! or gives what it says, in little memory.

#![cfg(target_os = "linux")]

use std::{collections::BTreeSet, fs, ops::Range, path::Path};

use arrayfuse::{Array, DType, Device, Error, Result, SliceItem, einsum, npy, raw, sparse};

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

/// Dtypes as a header names them, and their sizes.
const TYPES: [(&str, u8); 5] =
    [("'|b1'", 1), ("'>i2'", 2), ("'<f4'", 4), ("u'<u8'", 8), ("'>c8'", 8)];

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
    let ((descr, size), order) = (dice.pick(&TYPES), dice.pick(&["False", "True"]));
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

/// A range of each of the first few axes. It may be empty.
fn random_part(dice: &mut Dice, shape: &[usize]) -> Vec<Range<usize>> {
    let axes = &shape[..dice.below(shape.len() + 1)];
    let range = |&len: &usize| {
        let ends = [(); 2].map(|()| dice.below(len + 1));
        dice.pick(&[0..len, ends[0].min(ends[1])..ends[0].max(ends[1])])
    };
    axes.iter().map(range).collect()
}

fn items(part: &[Range<usize>]) -> Vec<SliceItem> {
    part.iter().cloned().map(SliceItem::from).collect()
}

/// A part of row-major bytes. To evaluate a slice would plan a copy for each, and those plans would fill the memory.
fn bytes_of_part(bytes: &[u8], shape: &[usize], part: &[Range<usize>]) -> Vec<u8> {
    let Some((range, rest)) = part.split_first() else { return bytes.to_vec() };
    let pitch = bytes.len() / shape[0].max(1);
    range
        .clone()
        .flat_map(|at| bytes_of_part(&bytes[at * pitch..][..pitch], &shape[1..], rest))
        .collect()
}

/// A reader refuses what `load` refuses, and any part is that slice of the whole.
#[test]
fn npy_parts() {
    fuzz(5000, |dice, path| {
        let shape =
            Vec::from_iter((0..dice.below(5)).map(|_| dice.pick(&[0, 1, 1, 2, 3, 3, 4, 5])));
        let lengths = String::from_iter(shape.iter().map(|len| format!("{len}, ")));
        let ((descr, size), order) = (dice.pick(&TYPES), dice.pick(&["False", "True"]));
        let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({lengths})}}");
        let len = shape.iter().product::<usize>() * usize::from(size);
        let data = Vec::from_iter((0..len).map(|_| dice.below(100) as u8));
        let mut file = npy_file(dice.pick(&[1, 2, 3]), text.as_bytes(), &data);
        if dice.below(3) == 0 {
            dice.damage(&mut file, &Vec::from_iter(6..10 + text.len()));
        }
        let (whole, reader) = (load(path, &file), npy::Reader::open(path));
        assert_eq!(
            whole.as_ref().err().map(Error::to_string),
            reader.as_ref().err().map(Error::to_string)
        );
        let (whole, mut reader) = (whole?, reader?);
        let (_, bytes) = contents(&whole);
        for part in [(); 2].map(|()| random_part(dice, whole.shape())) {
            let (found, shape) = (reader.read(&part)?, whole.slice(items(&part))?.shape().to_vec());
            assert_eq!((found.dtype(), found.shape()), (whole.dtype(), &shape[..]));
            let expected = bytes_of_part(&bytes, whole.shape(), &part);
            assert_eq!(contents(&found).1, expected, "{part:?} of {text}");
        }
        Ok(())
    });
}

#[test]
fn parts_of_a_draft_land_where_an_assign_puts_them() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    Device::cpu().scope(|| {
        // Each write waits for the disk, so there are few.
        for mut dice in seeds(40).map(Dice) {
            let shape = Vec::from_iter((0..dice.below(5)).map(|_| 1 + dice.below(4)));
            let (path, dtype) = (folder.path().join("x"), dice.pick(&[DType::U8, DType::C64]));
            let draft = npy::Draft::create(&path, &shape, dtype)?;
            let mut expected = Array::zeros(&shape, dtype)?;
            for part in [(); 2].map(|()| random_part(&mut dice, &shape)) {
                let values =
                    dice.model(expected.slice(items(&part))?.shape(), dtype).to_array(dtype);
                let corner = Vec::from_iter(part.iter().map(|range| range.start));
                npy::Draft::write(draft.path(), &shape, &corner, &values)?;
                expected.assign(items(&part), values)?;
            }
            draft.finish()?;
            assert_eq!(npy::load(&path)?, expected);
        }
        Ok(())
    })
}

/// Of operands of ones whose axes all have length 2, the sum of any result counts the places of all the labels.
#[test]
fn einsum_formulas() {
    let others =
        ["i", "j", "k", "Z", ",", "...", ".", "..", "->", "-", ">", " ", "\n", "é", "1", "\0"];
    let mut counts = [0; 2];
    for mut dice in seeds(5000).map(Dice) {
        let (text, ranks) = dice.pick(&[
            ("i j , j k -> i k", &[2, 2][..]),
            ("... i j , ... j -> ... i", &[4, 2]),
            ("i ... i", &[3]),
            ("i , j , k ,", &[1, 1, 1, 0]),
            ("i j i -> j", &[3]),
        ]);
        let mut tokens = Vec::from_iter(text.split(' '));
        change_tokens(&mut dice, &mut tokens, &others, 2);
        let formula = tokens.concat();
        let total = Device::cpu().scope(|| {
            let ones = ranks.iter().map(|&rank| Array::ones(vec![2; rank], DType::I32).unwrap());
            einsum(&formula, &Vec::from_iter(ones))?.sum(..)?.item::<i64>()
        });
        counts[usize::from(total.is_err())] += 1;
        let total = match total {
            Err(Error::Shape { op: "einsum", .. }) => continue,
            total => total.unwrap(),
        };
        let letters = |text: &str| Vec::from_iter(text.chars().filter(char::is_ascii_alphabetic));
        let terms = formula.split('-').next().unwrap().split(',').zip(ranks);
        let unnamed = terms.map(|(term, rank)| rank - letters(term).len()).max().unwrap();
        let named = BTreeSet::from_iter(letters(&formula)).len();
        assert_eq!(total, 1 << (named + unnamed), "{formula:?}");
    }
    assert!(counts.iter().all(|&found| found > seeds(5000).end / 10), "{counts:?}");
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
