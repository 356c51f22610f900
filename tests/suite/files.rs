//! `.npy` and `.npz` files.

use std::{fs, path::Path};

use arrayfuse::{Array, Complex32, DType, Result, npy};
use tempfile::tempdir;

use crate::support::{
    Dice,
    archives::{dictionary, npy_file},
    assert_error, assert_values, counts, floats,
};

/// Loads a format 1.0 file with this header and data.
fn load(dictionary: &str, data: &[u8]) -> Result<Array> {
    load_bytes(&npy_file(1, dictionary.as_bytes(), data))
}

fn load_bytes(contents: &[u8]) -> Result<Array> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.npy");
    fs::write(&path, contents).unwrap();
    npy::load(path)
}

fn saved(array: &Array) -> Vec<u8> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.npy");
    npy::save(&path, array).unwrap();
    fs::read(path).unwrap()
}

#[test]
fn every_dtype_and_view_makes_the_round_trip() -> Result<()> {
    for &dtype in DType::ALL.iter().filter(|&&dtype| dtype != DType::BF16) {
        let x = Dice(21).model(&[3, 5], dtype).to_array(dtype).t();
        let loaded = load_bytes(&saved(&x))?;
        assert_eq!((loaded.dtype(), loaded), (dtype, x));
    }
    let long = Array::from((0..600_001).collect::<Vec<i64>>());
    assert!(load_bytes(&saved(&long))?.to_vec::<i64>()? == long.to_vec::<i64>()?);
    Ok(())
}

#[test]
fn headers_are_as_numpy_writes_them() -> Result<()> {
    let bytes = saved(&floats([1.0, 2.0, 3.0]));
    assert_eq!((bytes.len(), bytes[127]), (128 + 12, b'\n'));
    assert!(bytes[10..].starts_with(dictionary("'<f4'", "(3,)").as_bytes()));
    let scalar = saved(&Array::scalar(2.5));
    assert!(scalar[10..].starts_with(dictionary("'<f8'", "()").as_bytes()));
    let loaded = load_bytes(&scalar)?;
    assert_eq!((loaded.shape(), loaded.len(), loaded.item::<f64>()?), (&[][..], 1, 2.5));
    Ok(())
}

#[test]
fn old_and_unusual_headers_load() -> Result<()> {
    // Old releases padded to 16 bytes, not 64.
    let old = format!("{:69}\n", dictionary("u'|u1'", "(3L, 2L)"));
    assert_eq!(load(&old, &[1, 2, 3, 4, 5, 6])?, Array::from([[1u8, 2], [3, 4], [5, 6]]));
    assert_values(
        load(&dictionary("'|b1'", "(4,)"), &[0, 1, 2, 255])?.cast(DType::U8),
        &[0u8, 1, 1, 1],
    );

    let data: Vec<u8> = (1..=8).flat_map(|n| (n as f32).to_be_bytes()).collect();
    let header = "{\"shape\":(2,2),'fortran_order':True,'descr':'>c8'}\n";
    let expected = [(1., 2.), (5., 6.), (3., 4.), (7., 8.)].map(|(re, im)| Complex32::new(re, im));
    assert_values(load(header, &data)?, &expected);
    for major in [2, 3] {
        assert_values(load_bytes(&npy_file(major, header.as_bytes(), &data))?, &expected);
    }
    Ok(())
}

#[test]
fn a_header_is_not_trusted() {
    let profile = counts(|| {
        assert_error!(
            load(&dictionary("'<f8'", "(137438953472,)"), &[0; 8]),
            Format,
            "x.npy",
            "1099511627776 bytes needed, 8 present"
        );
        assert_error!(load(&dictionary("'<f8'", "(4294967296, 4294967296)"), &[]), Format, "limit");
        assert_error!(load(&dictionary("'<f8'", "(-1,)"), &[]), Format, "'shape'");
        assert_error!(load(&dictionary("'|O'", "(1,)"), &[0; 8]), Format, "object dtype");
        assert_error!(
            load(&dictionary("[('a', '<f4')]", "(1,)"), &[0; 4]),
            Format,
            "structured dtype"
        );
        assert_error!(load(&"(".repeat(5000), &[]), Format, "nested");
        assert_error!(load_bytes(b"1,2,3\n4,5,6\n"), Format, "not an npy file");
        Ok(())
    });
    assert_eq!(profile.allocated_bytes, 0);
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = saved(&floats([1.0, 2.0]));
    for len in 0..whole.len() {
        assert_error!(load_bytes(&whole[..len]), Format);
    }
    assert_values(load_bytes(&whole).unwrap(), &[1f32, 2.]);
}

#[test]
fn missing_files_and_folders_are_named() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("absent").join("x.npy");
    assert_error!(npy::load(&path), Io, "read", "absent");
    assert_error!(npy::load(folder.path()), Io, "read");
    assert_error!(npy::save(&path, &floats([1.0])), Io, "write", "absent");
}

#[test]
fn a_failed_save_leaves_the_old_file() -> Result<()> {
    let folder = tempdir().unwrap();
    let path: &Path = &folder.path().join("x.npy");
    let old = floats([1.0]);
    npy::save(path, &old)?;
    assert_error!(npy::save(path, &old.cast(DType::BF16)), DType, "BF16", "cast");
    assert_error!(npy::save(path, &old.gather(&Array::from([1]), 0)?), Index);
    assert_eq!(npy::load(path)?, old);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_old_file_and_no_litter() {
    use crate::support::{Child, caps::with_file_size};

    type Save = fn(&Path, &Array) -> Result<()>;
    let saves: [Save; 2] =
        [|path, x| npy::save(path, x), |path, x| npy::save_npz(path, &[("a", x), ("b", x)])];
    let printed = Child::new("full").run(|| {
        let (folder, x) = (tempdir().unwrap(), Array::from(vec![1u8; 9000]));
        let (old, new) = (folder.path().join("old"), folder.path().join("new"));
        for save in saves {
            save(&old, &x).unwrap();
            let size = fs::metadata(&old).unwrap().len() as usize;
            fs::write(&old, "old").unwrap();
            for room in (0..size).rev().step_by(53).chain([0]) {
                for path in [&old, &new] {
                    assert_error!(with_file_size(room, || save(path, &x)), Io, "write", "large");
                }
                assert_eq!(fs::read(&old).unwrap(), b"old");
                assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
            }
        }
    });
    assert_eq!(printed.unwrap_or_default(), "");
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_and_permissions() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir().unwrap();
    let (file, link) = (folder.path().join("x.npy"), folder.path().join("link.npy"));
    npy::save(&file, &floats([1.0]))?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    npy::save(&link, &floats([2.0]))?;
    assert_values(npy::load(&file)?, &[2f32]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    Ok(())
}

#[test]
fn archives_make_the_round_trip() -> Result<()> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.npz");
    let members = [
        ("höhe/0.npy", Array::from([[1u8, 2], [3, 4]]).t()),
        ("", Array::scalar(2.5)),
        ("none", floats([])),
    ];
    npy::save_npz(&path, &members.each_ref().map(|(name, array)| (*name, array)))?;
    assert_eq!(
        npy::load_npz(&path)?,
        members.clone().map(|(name, array)| (name.to_owned(), array)).into()
    );

    let x = floats([1.0]);
    assert_error!(npy::save_npz(&path, &[("a", &x), ("a", &x)]), Format, "two arrays are named a");
    assert_error!(npy::save_npz(&path, &[("a", &x), ("b", &x.cast(DType::BF16))]), DType, "BF16");
    assert_eq!((npy::load_npz(&path)?.len(), fs::read_dir(folder.path()).unwrap().count()), (3, 1));
    assert_error!(npy::load(&path), Format, "load_npz");
    npy::save(&path, &x)?;
    assert_error!(npy::load_npz(&path), Format, "not an npz file");
    Ok(())
}

#[test]
fn a_damaged_archive_is_refused_or_still_right() -> Result<()> {
    let folder = tempdir().unwrap();
    let (path, x) = (folder.path().join("x.npz"), floats([1.0, 2.0, 3.0]));
    npy::save_npz(&path, &[("x", &x)])?;
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x40;
        for damaged in [&flipped[..], &whole[..at]] {
            fs::write(&path, damaged).unwrap();
            match npy::load_npz(&path) {
                Ok(arrays) => assert!(arrays.into_values().eq([x.clone()]), "byte {at}"),
                refused => assert_error!(refused, Format),
            }
        }
    }
    Ok(())
}

#[test]
fn a_file_that_was_changed_on_its_way_is_refused_with_the_cause() {
    let header = dictionary("'<i2'", "(1,)") + "\n";
    let mut as_text = npy_file(1, header.as_bytes(), &[7, 0]);
    assert_values(load_bytes(&as_text).unwrap(), &[7i16]);
    as_text.insert(as_text.len() - 3, b'\r');
    assert_error!(load_bytes(&as_text), Format, "line ends");
    assert_error!(load_bytes(b""), Format, "it is empty");
    assert_error!(load_bytes(b"\x1f\x8b\x08\0\0\0\0\0"), Format, "gzip");
    assert_error!(load_bytes(b"1.5,2.5\n"), Format, "starts with `1.5,2.`");
}
