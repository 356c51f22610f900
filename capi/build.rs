//! Names the shared library as ArrayFire's clients expect to find it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libaf.so.3");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
