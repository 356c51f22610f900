//! Real limits on this process, which must be a child.

use std::fs;

/// The environment of a process on the CPU whose allocator keeps little freed memory, which a cap
/// would not see.
pub const FRUGAL: [(&str, &str); 5] = [
    ("ARRAYFUSE_DEVICE", "cpu"),
    ("ARRAYFUSE_THREADS", "2"),
    ("MALLOC_ARENA_MAX", "1"),
    ("MALLOC_MMAP_THRESHOLD_", "65536"),
    ("MALLOC_TRIM_THRESHOLD_", "65536"),
];

/// Runs `body` while the process can get only `room` more bytes of memory.
pub fn with_memory<T>(room: usize, body: impl FnOnce() -> T) -> T {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let used = status.lines().find_map(|line| line.strip_prefix("VmData:")).unwrap();
    let kibibytes: usize = used.trim_end_matches("kB").trim().parse().unwrap();
    let _cap = Cap::new(libc::RLIMIT_DATA as _, (kibibytes << 10) + room);
    body()
}

/// Runs `body` while no file can grow past `room` bytes, as on a full disk.
pub fn with_file_size<T>(room: usize, body: impl FnOnce() -> T) -> T {
    // SAFETY: ignoring the signal only turns it into an error of the write.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let _cap = Cap::new(libc::RLIMIT_FSIZE as _, room);
    body()
}

/// A lowered limit, and what it was before.
struct Cap(libc::c_int, libc::rlimit);

impl Cap {
    fn new(resource: libc::c_int, bytes: usize) -> Self {
        let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls are given a live `rlimit`.
        unsafe {
            assert_eq!(libc::getrlimit(resource as _, &mut old), 0);
            let new = libc::rlimit { rlim_cur: bytes as _, ..old };
            assert_eq!(libc::setrlimit(resource as _, &new), 0);
        }
        Self(resource, old)
    }
}

impl Drop for Cap {
    fn drop(&mut self) {
        // SAFETY: the call is given a live `rlimit`.
        unsafe { libc::setrlimit(self.0 as _, &self.1) };
    }
}
