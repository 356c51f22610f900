//! Names the shared library as ArrayFire's clients expect to find it. With the feature `bindgen`,
//! also translates the C headers into `OUT_DIR`, for `tests/headers.rs`.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libaf.so.3");
    }
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "bindgen")]
    headers::translate();
}

#[cfg(feature = "bindgen")]
mod headers {
    use std::{env, fs, path::PathBuf};

    fn parser() -> bindgen::Builder {
        let headers = fs::read_dir("include/af")
            .expect("include/af exists")
            .map(|entry| entry.expect("include/af is readable").path().display().to_string())
            .filter(|path| path.ends_with(".h"));
        bindgen::builder()
            .headers(headers)
            .clang_args(["-std=c99", "-Iinclude"])
            .allowlist_file(r"(\./)?include/af/.*")
            .blocklist_item("af_span|cudaStream_t|CUstream_st")
            .prepend_enum_name(false)
            .generate_comments(false)
    }

    /// The names that `code` declares as `pub <keyword> NAME`, each with the word after it.
    fn declared<'a>(code: &'a str, keyword: &str) -> Vec<(&'a str, &'a str)> {
        let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
        let words: Vec<&str> = code.split(is_gap).filter(|word| !word.is_empty()).collect();
        words.windows(4).filter(|w| w[..2] == ["pub", keyword]).map(|w| (w[2], w[3])).collect()
    }

    pub(super) fn translate() {
        println!("cargo::rerun-if-changed=include");
        let generate = |parser: bindgen::Builder| {
            parser.generate().expect("the headers are valid C").to_string()
        };
        let types = generate(parser().ignore_functions());
        // The functions take the crate's own structs, or no two signatures could be equal.
        let functions = generate(parser().blocklist_type("af_seq|af_index_t.*|af_half.*"));

        // One name to a line, so that a compile error shows which.
        let list = |wrapper: &str, items: Vec<(&str, &str)>| -> String {
            items.into_iter().map(|(name, _)| format!("{wrapper}!({name}),\n")).collect()
        };
        let mut enumerators = declared(&types, "const");
        enumerators.retain(|(_, ty)| ty.starts_with("af_"));
        let names = format!(
            "fn functions() -> Vec<(&'static str, [usize; 2])> {{ vec![\n{}] }}
             fn enumerators() -> Vec<(&'static str, std::ffi::c_uint)> {{ vec![\n{}] }}
             fn structs() -> Vec<&'static str> {{ vec![\n{}] }}",
            list("function", declared(&functions, "fn")),
            list("enumerator", enumerators),
            list("stringify", declared(&types, "struct")),
        );

        let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
        for (file, code) in [("types.rs", types), ("functions.rs", functions), ("names.rs", names)]
        {
            fs::write(folder.join(file), code).expect("OUT_DIR is writable");
        }
    }
}
