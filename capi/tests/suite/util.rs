use std::{
    ffi::{CStr, CString, c_char, c_int},
    fs, ptr,
};

use af::*;
use arrayfuse::Complex32;
use tempfile::TempDir;

use crate::{
    alone::alone,
    caps::{FRUGAL, with_file_size, with_memory},
    dice::Dice,
    mutator::seeds,
    support::{Af, call, get, last_error, make},
};

/// Takes over a string from the library.
pub fn owned(text: *mut c_char) -> String {
    // SAFETY: the library's strings are terminated.
    let copy = unsafe { CStr::from_ptr(text) }.to_str().unwrap().to_owned();
    call!(af_free_host(text.cast())).unwrap();
    copy
}

fn text(x: &Af, precision: c_int, transpose: bool) -> String {
    owned(get!(af_array_to_string(c"x".as_ptr(), x.0, precision, transpose)).unwrap())
}

#[test]
fn arrays_print_as_in_arrayfire() {
    let matrix = Af::new(&[1.0f32, -2.5, f32::NAN, f32::INFINITY], &[2, 2]);
    assert_eq!(text(&matrix, 2, true), "x\n[2 2 1 1]\n    1.00      nan \n   -2.50      inf \n\n");
    assert_eq!(text(&matrix, 0, false), "x\n[2 2 1 1]\n     1     -2 \n   nan    inf \n\n");
    assert_eq!(text(&Af::column(&[true, false]), 0, true), "x\n[2 1 1 1]\n     1 \n     0 \n\n");
    assert_eq!(text(&Af::new(&[-1i8, 65], &[1, 2]), 0, true), "x\n[1 2 1 1]\n    -1     65 \n");
    assert_eq!(
        text(&Af::new(&[1, 2], &[1, 1, 2]), 0, true),
        "x\n[1 1 2 1]\n     1 \n\n     2 \n\n\n"
    );
    assert_eq!(text(&Af::column(&[u64::MAX]), 4, true), "x\n[1 1 1 1]\n18446744073709551615 \n");
    assert_eq!(text(&Af::column(&[Complex32::I]), 1, true), "x\n[1 1 1 1]\n(0.0,1.0) \n");
    assert_eq!(text(&Af::column(&[0.5]), c_int::MIN, true), "x\n[1 1 1 1]\n0.500000 \n");
    assert_eq!(text(&Af::column::<u8>(&[]), 4, true), "x\n[0 1 1 1]\n<empty>\n");
    assert_eq!(get!(af_array_to_string(c"".as_ptr(), matrix.0, c_int::MAX, true)), Err(AF_ERR_ARG));
    assert_eq!(call!(af_print_array_gen(ptr::null(), matrix.0, 4)), Err(AF_ERR_ARG));
}

#[test]
fn printing_keeps_its_place_among_printfs() {
    let printed = alone(&[], || {
        let x = Af::column(&[0.5]);
        // SAFETY: the string is terminated.
        unsafe { libc::puts(c"first".as_ptr()) };
        call!(af_print_array(x.0)).unwrap();
        call!(af_print_array_gen(c"x".as_ptr(), x.0, 1)).unwrap();
        call!(af_info()).unwrap();
        call!(af_print_mem_info(c"memory".as_ptr(), -1)).unwrap();
    });
    let Some(printed) = printed else { return };
    let start =
        "first\nNo Name Array\n[1 1 1 1]\n    0.5000 \nx\n[1 1 1 1]\n    0.5 \nArrayFire v3";
    assert!(printed.contains(start) && printed.contains("8 bytes in use in 1 blocks"), "{printed}");
}

#[test]
fn versions_and_sizes() {
    let [mut major, mut minor, mut patch] = [-1; 3];
    call!(af_get_version(&mut major, &mut minor, &mut patch)).unwrap();
    assert_eq!([major, minor, patch], [3, 10, 0]);
    // SAFETY: the revision is a terminated constant.
    assert!(unsafe { CStr::from_ptr(af_get_revision()) }.to_bytes().starts_with(b"arrayfuse-"));
    let sizes = [af::b8, af::f16, af::c64, 14].map(|dtype| get!(af_get_size_of(dtype)));
    assert_eq!(sizes, [Ok(1), Ok(2), Ok(16), Err(AF_ERR_TYPE)]);
    assert_eq!(call!(af_set_enable_stacktrace(1)), Ok(()));
}

/// A file name in a folder of its own.
struct Archive(TempDir, CString);

impl Archive {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let name = CString::new(format!("{}/arrays.af", folder.path().display())).unwrap();
        Self(folder, name)
    }

    fn path(&self) -> &str {
        self.1.to_str().unwrap()
    }

    fn save(&self, key: &CStr, x: &Af, append: bool) -> Result<c_int, af_err> {
        get!(af_save_array(key.as_ptr(), x.0, self.1.as_ptr(), append))
    }

    fn read(&self, key: &CStr) -> Result<Af, af_err> {
        make!(af_read_array_key(self.1.as_ptr(), key.as_ptr()))
    }
}

/// A file with one `s16` array of 5 and 6 under the key `ab`, which says this of itself.
fn file(key_len: i32, size: i64, dtype: u8, dims: [i64; 4]) -> Vec<u8> {
    let head = [&[1, 1, 0, 0, 0], &key_len.to_le_bytes()[..], b"ab", &size.to_le_bytes(), &[dtype]];
    [&head.concat(), bytemuck::cast_slice(&dims), &[5, 0, 6, 0]].concat()
}

#[test]
fn files_have_arrayfires_format() {
    let (archive, row) = (Archive::new(), Af::new(&[5i16, 6], &[1, 2]));
    assert_eq!(archive.read(c"ab").err(), Some(AF_ERR_ARG));
    assert!(last_error().contains("arrays.af"));
    assert_eq!(archive.save(c"ab", &row, true), Ok(0));
    assert_eq!(fs::read(archive.path()).unwrap(), file(2, 37, 10, [1, 2, 1, 1]));
    assert_eq!(archive.save(c"", &Af::new::<f32>(&[], &[0, 3]), true), Ok(1));
    assert_eq!(archive.save(c"ab", &Af::column(&[Complex32::I]), true), Ok(2));

    let at = |index| make!(af_read_array_index(archive.1.as_ptr(), index));
    let position = |key: &CStr| get!(af_read_array_key_check(archive.1.as_ptr(), key.as_ptr()));
    assert_eq!(archive.read(c"ab").unwrap().items::<i16>(), [5, 6]);
    assert_eq!(archive.read(c"").unwrap().dims(), [0, 3, 1, 1]);
    assert_eq!(at(2).unwrap().items::<Complex32>(), [Complex32::I]);
    assert_eq!([c"ab", c"", c"a"].map(position), [Ok(0), Ok(1), Ok(-1)]);
    assert_eq!(
        (at(3).err(), archive.read(c"a").err()),
        (Some(AF_ERR_ARG), Some(AF_ERR_INVALID_ARRAY))
    );
    assert_eq!((archive.save(c"new", &row, false), position(c"ab")), (Ok(0), Ok(-1)));
}

#[test]
fn damaged_files_are_refused_and_left_alone() {
    let (archive, whole) = (Archive::new(), file(2, 37, 10, [1, 2, 1, 1]));
    let mut unwalkable: Vec<_> = (1..whole.len()).map(|len| whole[..len].to_vec()).collect();
    unwalkable.extend([-1, i32::MAX].map(|len| file(len, 37, 10, [1, 2, 1, 1])));
    unwalkable.extend([-1, 0, i64::MAX].map(|size| file(2, size, 10, [1, 2, 1, 1])));
    unwalkable.push(file(2, 33 + (2 << 40), 10, [1 << 40, 1, 1, 1]));
    unwalkable.extend(
        [[2, 1, 0, 0, 0], [1, 255, 255, 255, 255]].map(|head| [&head, &whole[5..]].concat()),
    );
    let (x, read) = (Af::column(&[1]), || make!(af_read_array_index(archive.1.as_ptr(), 0)).err());
    for bytes in unwalkable {
        fs::write(archive.path(), &bytes).unwrap();
        assert_eq!((read(), archive.read(c"ab").err()), (Some(AF_ERR_ARG), Some(AF_ERR_ARG)));
        assert_eq!(archive.save(c"x", &x, true), Err(AF_ERR_ARG));
        assert_eq!(fs::read(archive.path()).unwrap(), bytes);
    }
    for (dtype, dims, code) in [
        (99, [1, 2, 1, 1], AF_ERR_TYPE),
        (10, [1 << 40, 1, 1, 1], AF_ERR_ARG),
        (10, [-1, -2, 1, 1], AF_ERR_SIZE),
        (10, [1 << 32; 4], AF_ERR_SIZE),
    ] {
        fs::write(archive.path(), file(2, 37, dtype, dims)).unwrap();
        assert_eq!(read(), Some(code));
    }
}

#[test]
fn mutated_files_are_refused_or_hold_what_they_give() {
    let (archive, x, mut loaded) = (Archive::new(), Af::column(&[7]), 0);
    let first = file(2, 37, 10, [1, 2, 1, 1]);
    let whole = [&[1, 2], &first[2..], &first[5..]].concat();
    // The version, the count, and each record's key length, size, dtype and dims.
    let in_record = [5, 11, 19, 20, 28, 36, 44];
    let fields = [&[0, 1][..], &in_record, &in_record.map(|at| at + first.len() - 5)].concat();
    for seed in seeds(3000) {
        let mut bytes = whole.clone();
        Dice(seed).damage(&mut bytes, &fields);
        fs::write(archive.path(), &bytes).unwrap();
        for read in [archive.read(c"ab"), make!(af_read_array_index(archive.1.as_ptr(), 1))] {
            match read {
                Ok(array) => {
                    assert!(array.dims().iter().product::<i64>() < bytes.len() as i64);
                    loaded += 1;
                }
                Err(AF_ERR_ARG | AF_ERR_TYPE | AF_ERR_SIZE | AF_ERR_INVALID_ARRAY) => {}
                Err(code) => panic!("seed {seed}: code {code}, {}", last_error()),
            }
        }
        // Appending waits for the disk, so it is tried less often.
        match seed.is_multiple_of(32).then(|| archive.save(c"new", &x, true)) {
            Some(Ok(_)) => assert_eq!(archive.read(c"new").unwrap().items::<i32>(), [7]),
            _ => assert_eq!(fs::read(archive.path()).unwrap(), bytes, "seed {seed}"),
        }
        fs::remove_file(archive.path()).unwrap();
    }
    assert!(loaded > 300);
}

#[test]
fn a_failed_save_leaves_the_old_file_whole() {
    alone(&[], || {
        let (archive, large) = (Archive::new(), Af::column(&[0u8; 5000]));
        archive.save(c"old", &Af::column(&[1]), false).unwrap();
        let old = fs::read(archive.path()).unwrap();
        for append in [false, true] {
            assert_eq!(
                with_file_size(1000, || archive.save(c"new", &large, append)),
                Err(AF_ERR_ARG)
            );
            assert_eq!(
                archive.save(c"new", &Af::column(&[arrayfuse::f16::ONE]), append),
                Err(AF_ERR_TYPE)
            );
            assert_eq!(fs::read(archive.path()).unwrap(), old);
        }
        assert_eq!(fs::read_dir(archive.0.path()).unwrap().count(), 1);
    });
}

#[test]
fn copies_on_the_host_fail_cleanly_or_take_the_cache() {
    const MIB: usize = 1 << 20;
    alone(&FRUGAL, || {
        let (archive, x) = (Archive::new(), Af::column(&vec![0.5f64; MIB / 4]));
        archive.save(c"x", &x, false).unwrap();
        let free = |pointer| call!(af_free_host(pointer)).unwrap();
        let copies: [&dyn Fn() -> Result<(), af_err>; 4] = [
            &|| archive.save(c"x", &x, false).map(drop),
            &|| archive.read(c"x").map(drop),
            &|| get!(af_array_to_string(c"x".as_ptr(), x.0, 4, true)).map(|text| free(text.cast())),
            &|| get!(af_alloc_host(2 * MIB as dim_t)).map(free),
        ];
        for copy in copies {
            call!(af_device_gc()).unwrap();
            assert_eq!(with_memory(MIB / 2, copy), Err(AF_ERR_NO_MEM));
            drop(Af::column(&vec![0u8; 32 * MIB]));
            assert_eq!(with_memory(MIB / 2, copy), Ok(()));
        }
    });
}
