use std::fs;

use arrayfuse::{
    Array, Complex64, DType, Result, raw,
    sparse::{self, Csr},
};
use tempfile::tempdir;

use crate::support::{assert_error, assert_values};

fn load_bytes(file: impl AsRef<[u8]>) -> Result<Csr> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("a.mtx"), file).unwrap();
    sparse::load(folder.path().join("a.mtx"))
}

/// `text` starts with the format.
fn load(text: &str) -> Result<Csr> {
    load_bytes(format!("%%MatrixMarket matrix {text}"))
}

#[track_caller]
fn assert_loads(text: &str, expected: impl Into<Array>) {
    let (found, expected) = (load(text).unwrap().to_dense().unwrap(), expected.into());
    assert_eq!((found.dtype(), found), (expected.dtype(), expected), "{text}");
}

/// The file, and what it loads as.
fn saved(a: &Csr) -> Result<(String, Csr)> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    sparse::save(&path, a)?;
    Ok((fs::read_to_string(&path).unwrap(), sparse::load(&path)?))
}

#[test]
fn every_symmetry_is_filled_in_and_arrays_go_by_columns() {
    let z = Complex64::new;
    assert_loads(
        "array real skew-symmetric\n3 3\n5\n6\n7\n",
        [[0., -5., -6.], [5., 0., -7.], [6., 7., 0.]],
    );
    let hermitian = [[z(4., 0.), z(1., -3.)], [z(1., 3.), z(0., 0.)]];
    assert_loads("coordinate complex hermitian\n2 2 2\n1 1 4 0\n2 1 1 3\n", hermitian);
    assert_loads("array complex hermitian\n2 2\n4 0\n1 3\n0 0\n", hermitian);
    assert_loads("coordinate pattern symmetric\n\n2 2 2\n1 1\n2 1\n", [[1., 1.], [1., 0.]]);
    assert_loads("array real general\n2 3\n1\n2\n3\n4\n5\n6\n", [[1., 3., 5.], [2., 4., 6.]]);
    assert_loads("array real symmetric\n2 2\n1\n2\n3\n", [[1., 2.], [2., 3.]]);
    let symmetric = [[z(0., 0.), z(1., 3.)], [z(1., 3.), z(0., 0.)]];
    assert_loads("coordinate complex symmetric\n2 2 1\n2 1 1 3\n", symmetric);
    // Some programs write the upper triangle.
    assert_loads("coordinate integer skew-symmetric\n2 2 1\n1 2 7\n", [[0i64, 7], [-7, 0]]);
}

#[test]
fn repeated_entries_add_and_only_an_array_loses_its_zeros() -> Result<()> {
    let a = load("coordinate real general\n2 2 3\n2 2 1\n1 2 0\n2 2 2\n")?;
    assert_values(a.values(), &[0., 3.]);
    assert_values(load("array real general\n2 2\n0\n1\n0\n2\n")?.values(), &[1., 2.]);
    assert_eq!(load("coordinate real general\n0 4 0")?.shape(), [0, 4]);
    assert_eq!(load("array real general\n3 0")?.shape(), [3, 0]);
    Ok(())
}

#[test]
fn files_load_as_people_save_them() -> Result<()> {
    let plain = "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 3 1.5\n2 1 -2e1\n";
    let mut latin = plain.replacen('\n', "\n% caf?\n", 1).into_bytes();
    latin.iter_mut().filter(|byte| **byte == b'?').for_each(|byte| *byte = 0xe9);
    let texts = [
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        format!("\u{feff}{plain}"),
        plain.to_uppercase(),
        plain.to_lowercase().replace("%%", "%"),
        plain.replace(' ', " \t ").replace('\n', " \n\n \t"),
        plain.replace('\n', "\n% 1 2 3\n%\n"),
        plain.replace("1.5", "1.5 % a note"),
        plain.replacen('\n', &format!("\n%{}\n", "long ".repeat(2000)), 1),
        plain.trim_end().into(),
        plain.replace("real", "double") + "\x1a",
        plain.replace("1 3 1.5", "1.0e0 +3 +1.5"),
    ];
    for file in texts.into_iter().map(String::into_bytes).chain([latin]) {
        let dense = load_bytes(&file)?.to_dense()?;
        assert_eq!(dense, Array::from([[0., 0., 1.5], [-20., 0., 0.]]), "{}", file.escape_ascii());
    }
    Ok(())
}

#[test]
fn numbers_load_as_c_and_fortran_print_them() -> Result<()> {
    let words = "1.5D+02 -2.d-1 .5E1 3Q0 0.25-300 1.0+100 Infinity -inf NaN -nan(ind)";
    let a = load(&format!("array real general\n10 1\n{words}"))?;
    let (infinity, nan) = (f64::INFINITY, f64::NAN);
    assert_values(
        a.values(),
        &[150., -0.2, 5., 3., 0.25e-300, 1e100, infinity, -infinity, nan, nan],
    );
    let a = load("array integer general\n3 1\n9007199254740993\n-9223372036854775808\n2.0e1")?;
    assert_values(a.values(), &[(1 << 53) + 1, i64::MIN, 20]);
    Ok(())
}

#[test]
fn a_broken_file_is_refused_with_its_line_and_cause() {
    let general = |rest: &str| load(&format!("coordinate real general\r\n{rest}"));
    assert_error!(load_bytes(""), Format, "a.mtx", "`%%MatrixMarket`", "must start");
    assert_error!(load_bytes("row,column,value"), Format, "must start", "found `row,column,value`");
    assert_error!(load_bytes(b"\xfe\xff\0%\0%"), Format, "UTF-16");
    assert_error!(load_bytes(b"\x1f\x8b\x08"), Format, "gzip");
    assert_error!(load_bytes(b"\xff\xfe%\0%\0"), Format, "UTF-16");
    assert_error!(load("coordinate quaternion general"), Format, "`real` or", "`quaternion`");
    assert_error!(load("array pattern general\n1 1"), Format, "coordinate format");
    assert_error!(general("% nothing"), Format, "ends before the size");
    assert_error!(general("2 -2 0"), Format, "line 2", "the number of columns", "`-2`");
    assert_error!(general("2 2 1\r\n\r\n0 1 1.0"), Format, "line 4", "a row from 1 to 2");
    assert_error!(general("2 2 1\n1 3 1.0"), Format, "a column from 1 to 2, but found 3");
    assert_error!(general("2 2 1\n1 1.5 1.0"), Format, "a column", "`1.5`");
    assert_error!(general("2 2 1\n1 1 1,5"), Format, "a real number", "`1,5`");
    assert_error!(general("2 2 2\n1 1    \n2 2 2.0"), Format, "line 3", "but the line ends");
    assert_error!(general("2 2 1\n1 1 1.0 2.0"), Format, "the end of the line");
    assert_error!(general("2 2 2\n1 1 1.0000000"), Format, "ends after 1 of its 2 entries");
    assert_error!(general("2 2 1\n1 1 1\n2 2 2"), Format, "line 4", "more entries");
    assert_error!(load("array real symmetric\n2 3\n"), Format, "square");
    assert_error!(load("coordinate real symmetric\n2 2 3\n1 1 4\n2 1 5\n1 2 5"), Format, "mirror");
    assert_error!(load("coordinate real skew-symmetric\n2 2 1\n1 1 5"), Format, "diagonal");
    assert_error!(load("array integer general\n1 1\n9223372036854775808"), Format, "64 bits");
    assert_error!(load("array integer skew-symmetric\n2 2\n-9223372036854775808"), Format, "I64");
    assert_error!(sparse::load(tempdir().unwrap().path().join("none")), Io, "read", "none");
}

#[cfg(target_os = "linux")]
#[test]
fn a_header_that_claims_more_than_the_file_holds_takes_no_memory() {
    use crate::support::{Child, caps::with_memory};

    Child::frugal("claims").run(|| {
        for text in [
            "coordinate real general\n1000000000 9 100000000\n1 1 1\n",
            "coordinate pattern symmetric\n9 9 18446744073709551615\n1 1\n",
            "array complex general\n100000 100000\n1 1\n",
            "array real symmetric\n288230376151711744 288230376151711744\n1\n",
        ] {
            assert_error!(with_memory(1 << 20, || load(text)), Format, "the header claims");
        }
    });
}

#[test]
fn a_matrix_that_looks_skew_keeps_its_diagonal() -> Result<()> {
    let dense = Array::from([[5., -2.], [2., 7.]]);
    let (file, loaded) = saved(&Csr::from_dense(&dense)?)?;
    let entries = "2 2 4\n1 1 5.0\n1 2 -2.0\n2 1 2.0\n2 2 7.0\n";
    assert_eq!(file, format!("%%MatrixMarket matrix coordinate real general\n{entries}"));
    assert_eq!(loaded.to_dense()?, dense);
    Ok(())
}

#[test]
fn every_value_comes_back_exactly() -> Result<()> {
    let reals = [0.1, -0.0, 5e-324, f64::MAX, f64::NEG_INFINITY, f64::NAN];
    for (values, dtype) in [
        (Array::from(reals), DType::F64),
        (Array::from([0.1f32, f32::MIN_POSITIVE]), DType::F64),
        (Array::from(reals.map(|real| Complex64::new(1.0 / 3.0, real))), DType::C64),
        (Array::from([i64::MIN, i64::MAX, 0]), DType::I64),
        (Array::from([u64::MAX]), DType::U64),
        (Array::from([true, false]), DType::I64),
    ] {
        let (len, places) = (values.len(), Array::from_iter(0..values.len()));
        let a = Csr::from_triplets(&places, &places, &values, [len + 1, len + 2])?;
        let (file, loaded) = saved(&a)?;
        assert_eq!((loaded.shape(), loaded.dtype()), (a.shape(), dtype), "{file}");
        assert_eq!((loaded.offsets(), loaded.columns()), (a.offsets(), a.columns()));
        assert_eq!(raw::to_bytes(&loaded.values())?, raw::to_bytes(&values.cast(dtype))?, "{file}");
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_save_leaves_the_old_file() {
    use crate::support::{caps::with_file_size, isolated};

    isolated(|| {
        let (folder, a) = (tempdir().unwrap(), load("array real general\n2 1\n1\n2").unwrap());
        let path = folder.path().join("a.mtx");
        fs::write(&path, "old").unwrap();
        assert_error!(with_file_size(50, || sparse::save(&path, &a)), Io, "write", "large");
        let unreadable =
            a.values().gather(&Array::from([0, 2]), 0).and_then(|it| a.with_values(it));
        assert_error!(sparse::save(&path, &unreadable.unwrap()), Index);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    });
}
