//! Running a test's body in a process of its own, for what is global: memory, caches, the driver.

use std::{
    env,
    ffi::OsStr,
    process::{self, Command},
    thread,
    time::Duration,
};

const MARKER: &str = "ARRAYFUSE_TEST_CHILD";

/// Runs `body` alone in a new process.
pub fn isolated(body: impl FnOnce()) {
    Child::new("isolated").run(body);
}

/// Ends this process, which must be a child, if it is still running long after any test would be done.
pub fn fail_if_stuck() {
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(600));
        eprintln!("the child is stuck");
        process::abort();
    });
}

/// The current test again, in a new process that runs only the body with this label.
pub struct Child {
    label: String,
    command: Command,
}

impl Child {
    pub fn new(label: &str) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        let test = thread::current().name().unwrap().to_owned();
        command.args([&test, "--exact", "--include-ignored", "--nocapture"]).env(MARKER, label);
        Self { label: label.into(), command }
    }

    /// One in which memory can be capped.
    #[cfg(target_os = "linux")]
    pub fn frugal(label: &str) -> Self {
        super::caps::FRUGAL
            .iter()
            .fold(Self::new(label), |child, (name, value)| child.env(name, value))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// In the parent, asserts that `body` passes and returns the child's standard error.
    /// Inside any child it returns `None`.
    pub fn run(self, body: impl FnOnce()) -> Option<String> {
        self.run_then(body, || ())
    }

    /// As `run`, and the child then calls `finish`, which need not return.
    pub fn run_then(mut self, body: impl FnOnce(), finish: impl FnOnce()) -> Option<String> {
        const DONE: &str = "the child's body has run";
        if let Ok(label) = env::var(MARKER) {
            if label == self.label {
                body();
                println!("{DONE}");
                finish();
            }
            return None;
        }
        let output = self.command.output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        assert!(
            output.status.success() && stdout.contains(DONE),
            "{}: {}\n{stdout}\n{stderr}",
            self.label,
            output.status
        );
        Some(stderr)
    }
}
