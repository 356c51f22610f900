//! Telling the library where pip has put NVRTC.

use std::path::PathBuf;

use arrayfuse::raw;
use pyo3::prelude::*;

/// NVIDIA's wheels install a package `nvidia`, which may be in any folder that Python imports from.
pub fn search_import_path(py: Python<'_>) -> PyResult<()> {
    for entry in py.import("sys")?.getattr("path")?.try_iter()? {
        if let Ok(folder) = entry?.extract::<PathBuf>()
            && folder.is_absolute()
            && folder.join("nvidia").is_dir()
        {
            raw::add_nvrtc_folder(folder);
        }
    }
    Ok(())
}
