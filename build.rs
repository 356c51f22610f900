//! With the feature `bindgen`, generates the Rust bindings of `kernels/cuda/params.h` into
//! `OUT_DIR`, where a test compares them with the committed copy. Otherwise it does nothing.

const HEADER: &str = "kernels/cuda/params.h";

fn main() {
    println!("cargo::rerun-if-changed={HEADER}");
    #[cfg(feature = "bindgen")]
    bindings::generate();
}

#[cfg(feature = "bindgen")]
mod bindings {
    use std::{env, path::PathBuf};

    use bindgen::callbacks::{DeriveInfo, ParseCallbacks};

    /// Makes the structs plain bytes, which also refuses any with padding.
    #[derive(Debug)]
    struct Plain;

    impl ParseCallbacks for Plain {
        fn add_derives(&self, _: &DeriveInfo<'_>) -> Vec<String> {
            vec!["bytemuck::Pod".into(), "bytemuck::Zeroable".into()]
        }
    }

    pub(super) fn generate() {
        let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
        bindgen::builder()
            .header(super::HEADER)
            .parse_callbacks(Box::new(Plain))
            .ctypes_prefix("std::ffi")
            .layout_tests(false)
            .disable_header_comment()
            .raw_line("// Generated from kernels/cuda/params.h by `cargo test --features bindgen`.")
            .generate()
            .expect("params.h is valid C")
            .write_to_file(folder.join("bindings.rs"))
            .expect("OUT_DIR is writable");
    }
}
