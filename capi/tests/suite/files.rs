//! What `af_save_array` does to links, and the file that version 0.1.0 wrote.

use std::{
    ffi::CString,
    fs::{self, File},
    io::Read,
    os::{fd::AsRawFd, unix::fs::symlink},
    path::Path,
};

use af::*;

use crate::support::{Af, get, make};

fn c_path(path: &Path) -> CString {
    CString::new(path.to_str().unwrap()).unwrap()
}

#[test]
fn saving_writes_through_links() {
    let (folder, x) = (tempfile::tempdir().unwrap(), Af::column(&[1, 2]));
    let at = |name| folder.path().join(name);
    let save = |name, append| {
        assert_eq!(
            get!(af_save_array(c"x".as_ptr(), x.0, c_path(&at(name)).as_ptr(), append)),
            Ok(0)
        );
    };
    save("plain", false);
    let expected = fs::read(at("plain")).unwrap();

    for (link, target, append) in [("first", "one", false), ("second", "two", true)] {
        symlink(target, at(link)).unwrap();
        save(link, append);
        assert!(at(link).is_symlink());
        assert_eq!(fs::read(at(target)).unwrap(), expected);
    }

    fs::write(at("name"), [7; 999]).unwrap();
    fs::hard_link(at("name"), at("other name")).unwrap();
    save("name", false);
    assert_eq!(fs::read(at("other name")).unwrap(), expected);

    let (mut open, mut contents) = (File::create_new(at("open")).unwrap(), Vec::new());
    symlink(format!("/proc/self/fd/{}", open.as_raw_fd()), at("descriptor")).unwrap();
    save("descriptor", false);
    open.read_to_end(&mut contents).unwrap();
    assert_eq!(contents, expected);
}

/// An array's key, dtype, dims and bytes.
type Record = (CString, af_dtype, [dim_t; 4], Vec<u8>);

/// What `tests/data/0.1.0/arrays.af` holds, in order. The README beside it says how it was made.
fn released_records() -> Vec<Record> {
    let patterned = |key: &str, dtype, dims: [dim_t; 4]| {
        let size = dims.iter().product::<dim_t>() as usize * get!(af_get_size_of(dtype)).unwrap();
        let period = if dtype == b8 { 2 } else { 113 };
        let bytes = (0..size).map(|i| ((7 * i + 1) % period) as u8).collect();
        (CString::new(key).unwrap(), dtype, dims, bytes)
    };
    let dtypes = [b8, s8, s16, s32, s64, u8, u16, u32, u64, f32, f64, c32, c64];
    let by_dtype = dtypes.map(|dtype| patterned(&format!("dtype {dtype}"), dtype, [3, 2, 1, 1]));
    let others = [
        patterned("", f64, [1, 1, 1, 1]),
        patterned("four dims", s16, [2, 1, 3, 2]),
        patterned("empty", f32, [0, 1, 1, 1]),
        patterned("empty in dim 1", c64, [2, 0, 3, 1]),
        (c"transposed".into(), u8, [2, 3, 1, 1], vec![1, 22, 8, 29, 15, 36]),
        (c"flipped".into(), u8, [3, 2, 1, 1], vec![15, 8, 1, 36, 29, 22]),
    ];
    by_dtype.into_iter().chain(others).collect()
}

#[test]
fn a_released_file_opens() {
    let path = c_path(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/0.1.0/arrays.af"));
    let records = released_records();
    for (index, (key, dtype, dims, bytes)) in (0..).zip(&records) {
        let by_index = make!(af_read_array_index(path.as_ptr(), index));
        for x in [by_index, make!(af_read_array_key(path.as_ptr(), key.as_ptr()))] {
            let x = x.unwrap();
            assert_eq!((x.dtype(), x.dims(), &x.bytes()), (*dtype, *dims, bytes), "{key:?}");
        }
    }
    let past_the_end = make!(af_read_array_index(path.as_ptr(), records.len() as _));
    assert_eq!(past_the_end.err(), Some(AF_ERR_ARG));
}
