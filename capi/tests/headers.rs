//! The C headers, as bindgen reads them, against this crate and the library built from it.

use std::{collections::BTreeSet, env, mem::offset_of, process::Command};

use arrayfuse::{Complex32, Complex64, f16};

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
mod c {
    include!(concat!(env!("OUT_DIR"), "/types.rs"));

    pub mod functions {
        use af::{af_index_t, af_seq};

        /// A pointer to a struct that only the driver knows.
        type cudaStream_t = *mut std::ffi::c_void;

        include!(concat!(env!("OUT_DIR"), "/functions.rs"));
    }
}

/// A function's name, and its address as C and as Rust name it. Two functions can share an array
/// only if their signatures are equal, so a mismatch does not compile.
macro_rules! function {
    ($name:ident) => {
        (stringify!($name), [c::functions::$name, af::$name].map(|function| function as usize))
    };
}

macro_rules! enumerator {
    ($name:ident) => {
        // bindgen puts an underscore after names such as `f32`.
        (stringify!($name).trim_end_matches('_'), c::$name)
    };
}

// `functions()`, `enumerators()` and `structs()`, which list all that the headers declare.
include!(concat!(env!("OUT_DIR"), "/names.rs"));

#[test]
fn each_declaration_links_to_the_rust_function_of_its_name() {
    for (name, [from_c, from_rust]) in functions() {
        assert_eq!(from_c, from_rust, "{name}");
    }
}

#[test]
fn the_library_exports_exactly_the_declared_functions() {
    let library = env::current_exe().unwrap().with_file_name("libaf.so");
    let nm = Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library).output();
    let nm = nm.expect("nm is installed");
    assert!(nm.status.success(), "{}", String::from_utf8_lossy(&nm.stderr));
    let table = String::from_utf8(nm.stdout).unwrap();

    let exported: BTreeSet<&str> = table.lines().filter_map(|row| row.rsplit(' ').next()).collect();
    let declared: BTreeSet<&str> = functions().into_iter().map(|(name, _)| name).collect();
    assert_eq!(&exported - &declared, BTreeSet::new(), "exported, but in no header");
    assert_eq!(&declared - &exported, BTreeSet::new(), "declared, but not exported");
}

#[test]
fn enumerators_agree() {
    let in_c = BTreeSet::from_iter(enumerators());
    let in_rust = BTreeSet::from_iter(af::CONSTANTS.iter().copied());
    assert_eq!(&in_c ^ &in_rust, BTreeSet::new(), "on one side only");
}

fn layout<T>() -> (usize, usize) {
    (size_of::<T>(), align_of::<T>())
}

/// Asserts that two structs have one size and alignment, and paired fields one offset. Fields
/// `nested` aside, their types must be equal too; and the C struct may have no others.
macro_rules! assert_alike {
    ($c:ident, $rust:ty, $($field:ident = $twin:ident),* $(; nested $nested:ident)?) => {
        assert_eq!(layout::<c::$c>(), layout::<$rust>(), stringify!($c));
        $(assert_eq!(offset_of!(c::$c, $field), offset_of!($rust, $twin), stringify!($field));)*
        $(assert_eq!(offset_of!(c::$c, $nested), offset_of!($rust, $nested));)?
        let _ = |c::$c { $($field,)* $($nested: _)? }: c::$c, rust: $rust| {
            $(let _ = [$field, rust.$twin];)*
        };
    };
}

#[test]
fn struct_layouts_agree() {
    let mut named: Vec<&str> = structs().into_iter().filter(|s| !s.contains("__")).collect();
    named.sort_unstable();
    assert_eq!(named, ["af_cdouble", "af_cfloat", "af_half", "af_index_t", "af_seq"]);

    assert_alike!(af_seq, af::af_seq, begin = begin, end = end, step = step);
    assert_alike!(af_index_t, af::af_index_t, isSeq = isSeq, isBatch = isBatch; nested idx);
    assert_eq!(layout::<c::af_index_t__bindgen_ty_1>(), layout::<af::af_index_idx>());
    let _ = |arr: af::af_array| (c::af_index_t__bindgen_ty_1 { arr }, af::af_index_idx { arr });
    let _ = |seq: c::af_seq| c::af_index_t__bindgen_ty_1 { seq };
    let _ = |seq: af::af_seq| af::af_index_idx { seq };

    assert_alike!(af_cfloat, Complex32, real = re, imag = im);
    assert_alike!(af_cdouble, Complex64, real = re, imag = im);
    assert_eq!(layout::<c::af_half>(), layout::<f16>());
}
