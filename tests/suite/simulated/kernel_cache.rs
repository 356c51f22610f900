//! The kernel cache only saves time: whatever state it is in, results are right and nothing is said.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    thread,
};

use tempfile::tempdir;

use super::add_one;
use crate::support::{Child, assert_values, fail_if_stuck, floats};

fn child(label: &str, cache: &Path) -> Child {
    Child::new(label).env("ARRAYFUSE_CACHE_DIR", cache)
}

fn two_kernels() {
    fail_if_stuck();
    add_one();
    assert_values(floats([1.0, 2.0]) * 3, &[3f32, 6.]);
}

fn entries(cache: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
#[ignore = "needs the simulator"]
fn damaged_entries_are_rebuilt() {
    let cache = tempdir().unwrap();
    let run = || child("cached", cache.path()).run(two_kernels);
    if run().is_none() {
        return;
    }
    let intact = entries(cache.path());
    let [(first, a), (second, b)] = Vec::from_iter(&intact)[..] else { panic!("two kernels") };
    let mut flipped = a.clone();
    flipped[a.len() / 2] ^= 1;
    let assert_rebuilt = || assert!(run().unwrap().is_empty() && entries(cache.path()) == intact);
    for damaged in [[&[][..], &b[..b.len() / 2]], [&flipped, b], [b, a]] {
        fs::write(first, damaged[0]).unwrap();
        fs::write(second, damaged[1]).unwrap();
        assert_rebuilt();
    }
    // Reading a pipe would wait for ever, and a vast file would fill the memory.
    fs::remove_file(first).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(first).status().unwrap().success());
    fs::File::create(second).unwrap().set_len(1 << 40).unwrap();
    assert_rebuilt();
}

#[test]
#[ignore = "needs the simulator"]
fn eight_processes_share_a_cold_cache() {
    let root = tempdir().unwrap();
    let cache = root.path().join("not/made/yet");
    let printed: Option<String> = thread::scope(|scope| {
        let children = [0, 1, 2, 3, 4, 5, 6, 7].map(|number| child(&number.to_string(), &cache));
        let runs = children.map(|child| scope.spawn(|| child.run(add_one)));
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    let Some(printed) = printed else { return };
    let left = entries(&cache);
    assert_eq!((printed.as_str(), left.len()), ("", 1));
    // A damaged entry would now be rebuilt, and so change.
    child("0", &cache).run(add_one);
    assert!(entries(&cache) == left);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the simulator"]
fn a_cache_that_cannot_be_written_is_only_read() {
    use std::os::unix::fs::PermissionsExt;

    use crate::support::caps::with_file_size;

    let cache = tempdir().unwrap();
    let set_mode = |mode| fs::set_permissions(&cache, fs::Permissions::from_mode(mode)).unwrap();
    child("warm", cache.path()).run(add_one);
    let before = entries(cache.path());

    let full = child("full", cache.path()).run(|| with_file_size(100, two_kernels));
    fs::write(cache.path().join("file"), "").unwrap();
    let blocked = child("blocked", &cache.path().join("file/below")).run(add_one);
    fs::remove_file(cache.path().join("file")).unwrap();

    before.keys().for_each(|file| {
        fs::set_permissions(file, fs::Permissions::from_mode(0o444)).unwrap();
    });
    set_mode(0o555);
    let read_only = child("read-only", cache.path()).run(|| {
        let folder = arrayfuse::raw::cache_folder().unwrap();
        // The libraries are loaded while they can still be reached.
        arrayfuse::Device::current();
        // SAFETY: it changes only whose permissions this thread has. Root would ignore them.
        unsafe { libc::setfsuid(65534) };
        assert!(fs::write(folder.join("probe"), "").is_err());
        two_kernels();
        // SAFETY: as above.
        unsafe { libc::setfsuid(libc::geteuid()) };
    });
    set_mode(0o755);
    assert!(entries(cache.path()) == before);
    assert_eq!([full, blocked, read_only].into_iter().flatten().collect::<String>(), "");
}
