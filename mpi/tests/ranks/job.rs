//! Running a test's body on several ranks.

use std::{
    any::type_name,
    env,
    ffi::{CStr, c_void},
    io::{Write, stdout},
    mem,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

use arrayfuse_mpi::World;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Set only in a rank, to a folder that the job's ranks share.
const FOLDER: &str = "TEST_JOB_FOLDER";
const FINISHED: &str = "a rank has finished";
/// A job that takes longer is taken to wait for ever.
const SECONDS: &str = "600";
const TIMED_OUT: i32 = 124;

/// The library that is loaded into each rank, in front of MPI.
static PROBE: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libprobe.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ranks/probe.c");
    let mut compile = Command::new("mpicc");
    compile.args(["-shared", "-fPIC", "-Wall", "-Werror", source, "-o"]).arg(&library);
    assert!(compile.status().expect("mpicc is installed").success());
    library
});

/// Runs `body` in a job of each of these sizes, and fails unless every rank gets to its end.
pub fn on_ranks(sizes: &[usize], body: impl Fn(World) -> Outcome) {
    on_ranks_with(&[], sizes, body);
}

/// As [`on_ranks`], with arguments for `env`, which starts each rank.
pub fn on_ranks_with(settings: &[&str], sizes: &[usize], body: impl Fn(World) -> Outcome) {
    for (&size, job) in sizes.iter().zip(jobs(settings, sizes, body)) {
        let (printed, complaints) = (text(&job.stdout), text(&job.stderr));
        let is_clean = job.status.success() && printed.matches(FINISHED).count() == size;
        assert!(is_clean, "on {size} ranks:\n{printed}\n{complaints}");
    }
}

/// What each job printed, and how it ended. A rank gets no jobs, as it runs `body` instead.
pub fn jobs<F: Fn(World) -> Outcome>(settings: &[&str], sizes: &[usize], body: F) -> Vec<Output> {
    if env::var_os(FOLDER).is_some() {
        body(World::init().unwrap()).unwrap_or_else(|error| panic!("{error}"));
        stdout().write_all(format!("{FINISHED}\n").as_bytes()).unwrap();
        return vec![];
    }
    // A closure's type is named after the test that it is written in.
    let test = type_name::<F>().trim_start_matches("ranks::").trim_end_matches("::{{closure}}");
    let run = |size: &usize| {
        let folder = tempfile::tempdir().unwrap();
        let mut job = Command::new("timeout");
        job.args([SECONDS, "mpiexec", "-n", &size.to_string(), "env"]).args(settings);
        job.arg(format!("LD_PRELOAD={}", PROBE.display())).env(FOLDER, folder.path());
        job.arg(env::current_exe().unwrap()).args([
            test,
            "--exact",
            "--include-ignored",
            "--nocapture",
        ]);
        let output = job.output().expect("mpiexec is installed");
        assert_ne!(output.status.code(), Some(TIMED_OUT), "{size} ranks did not end");
        output
    };
    sizes.iter().map(run).collect()
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub fn shared_folder() -> PathBuf {
    env::var_os(FOLDER).expect("this is a rank").into()
}

/// What this rank has asked of MPI, as `probe.c` counts it.
#[derive(Debug, Default, PartialEq)]
#[repr(C)]
pub struct Traffic {
    pub messages: u64,
    pub bytes: u64,
    pub votes: u64,
    pub collectives: u64,
    pub device_buffers: u64,
}

/// The traffic since the last call.
pub fn traffic() -> Traffic {
    // SAFETY: `probe.c` defines it with this signature.
    unsafe { function::<extern "C" fn() -> Traffic>(libc::RTLD_DEFAULT, c"probe_take_counts")() }
}

/// # Safety
/// `F` is a pointer to a function of the symbol's signature.
pub unsafe fn function<F: Copy>(library: *mut c_void, name: &CStr) -> F {
    // SAFETY: the name is terminated, and the caller vouches for the type.
    unsafe {
        let symbol = libc::dlsym(library, name.as_ptr());
        assert!(!symbol.is_null(), "{name:?} is missing");
        mem::transmute_copy(&symbol)
    }
}
