//! The places where NVRTC may be installed.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use crate::process::ForkSafeMutex;

/// The folders that the program has added to the search.
static ADDED: ForkSafeMutex<Vec<PathBuf>> = ForkSafeMutex::new(Vec::new());

/// The names that the loader may know, newest first.
const NAMES: [&str; 2] = if cfg!(windows) {
    ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    ["libnvrtc.so.13", "libnvrtc.so.12"]
};

/// Where the library lies below a toolkit, a conda environment or a `site-packages` folder.
const SUBFOLDERS: &[&str] = if cfg!(windows) {
    &["", "bin", "bin/x64", "Library/bin", "nvidia/cu13/bin/x86_64", "nvidia/cuda_nvrtc/bin"]
} else {
    &["", "lib64", "lib", "nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"]
};

/// The value of an environment variable that holds a path, unless it is empty.
pub(super) fn path_variable(name: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(name)?).ok()
}

pub(crate) fn add_nvrtc_folder(folder: PathBuf) {
    ADDED.lock().extend(path::absolute(folder));
}

/// The file `place`, or the libraries in and below that folder.
pub(super) fn at(place: &Path) -> Vec<PathBuf> {
    if place.is_file() {
        return vec![place.to_owned()];
    }
    SUBFOLDERS.iter().flat_map(|below| entries(&place.join(below), is_nvrtc)).collect()
}

/// Every library of the system and of the active environments, in the order in which to try them.
/// A bare name is left for the loader to find.
pub(super) fn installed() -> impl Iterator<Item = PathBuf> {
    let loader_path = env::var_os(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
    let loader_path: Vec<_> = loader_path.iter().flat_map(env::split_paths).collect();
    let on_loader_path = loader_path
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| entries(&folder, is_nvrtc));

    let added = ADDED.lock().clone();
    let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(path_variable);
    let toolkits = ["/usr/local", "/opt"]
        .into_iter()
        .filter(|_| cfg!(unix))
        .flat_map(|parent| entries(Path::new(parent), |name| name.starts_with("cuda")));
    let environments = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(path_variable)
        .chain(dirs::home_dir().map(|home| home.join(".local")))
        .chain(cfg!(unix).then(|| "/usr/local".into()))
        .flat_map(|prefix| with_site_packages(&prefix));

    added
        .into_iter()
        .chain(named)
        .flat_map(|place| at(&place))
        .chain(on_loader_path)
        .chain(NAMES.map(PathBuf::from))
        .chain(toolkits.chain(environments).flat_map(|place| at(&place)))
}

/// The libraries of built-in functions that lie beside an NVRTC library.
pub(super) fn builtins_beside(library: &Path) -> Vec<PathBuf> {
    let is_builtins = |name: &str| name.contains("nvrtc-builtins") && is_shared_library(name);
    library.parent().map(|folder| entries(folder, is_builtins)).unwrap_or_default()
}

/// An environment's prefix, and the folders into which pip installs there.
fn with_site_packages(prefix: &Path) -> Vec<PathBuf> {
    let pythons = entries(&prefix.join("lib"), |name| name.starts_with("python"));
    let packages = pythons.iter().flat_map(|python| entries(python, |n| n.ends_with("-packages")));
    [prefix.to_owned(), prefix.join("Lib/site-packages")].into_iter().chain(packages).collect()
}

fn is_nvrtc(name: &str) -> bool {
    (name.starts_with("libnvrtc.") || name.starts_with("nvrtc64_")) && is_shared_library(name)
}

/// The `.alt` twins are NVIDIA's builds with experimental features.
fn is_shared_library(name: &str) -> bool {
    (name.contains(".so") || name.ends_with(".dll")) && !name.contains(".alt")
}

/// The wanted entries of a folder, later versions first.
fn entries(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut paths: Vec<_> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().to_str().is_some_and(&wanted))
        .map(|entry| entry.path())
        .collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn finds_both_wheels_in_an_environment_and_no_lookalikes() {
        let prefix = tempfile::tempdir().unwrap();
        let wheels = prefix.path().join("lib/python3.12/site-packages/nvidia");
        let files = [
            "cu13/lib/libnvrtc.so.13",
            "cuda_nvrtc/lib/libnvrtc.so.12",
            "cu13/lib/libnvrtc-builtins.so.13.0",
            "cu13/lib/libnvrtc.alt.so.13",
            "cu13/lib/libnvrtc-builtins.alt.so.13.0",
            "cu13/lib/libnvrtc-builtins_static.a",
            "cu13/lib/libnvrtc_static.a",
        ]
        .map(|file| wheels.join(file));
        for file in &files {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }

        let found: Vec<_> = with_site_packages(prefix.path()).iter().flat_map(|p| at(p)).collect();
        assert_eq!(found, files[..2]);
        assert_eq!(builtins_beside(&files[0]), files[2..3]);
        assert_eq!(at(&files[0]), files[..1]);
        assert_eq!(at(&wheels.join("cu13/lib")), files[..1]);
    }
}
