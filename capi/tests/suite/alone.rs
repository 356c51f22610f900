//! Tests that change the whole process, or watch its output, run in one of their own. So do those
//! that count work which another thread's `af_sync` could do first.

use std::{env, process::Command, thread};

/// Runs the calling test again in a new process with these variables, where `body` is called.
/// Returns what that process printed; inside it, `None`.
pub fn alone(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const MARK: &str = "LIBAF_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        body();
        return None;
    }
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(MARK, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{output:?}");
    Some(printed)
}
