//! Saving to whatever a path can name: links, pipes, and files that must not be replaced.
//!
//! Every link and pipe here is the test's own, since a faulty save would destroy it.
#![cfg(target_os = "linux")]

use std::{
    ffi::CString,
    fs::{self, File, Permissions},
    io::{self, Read},
    os::{
        fd::AsRawFd,
        unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, chown, symlink},
    },
    path::Path,
    thread,
};

use arrayfuse::{Array, DType, Result, npy};
use tempfile::tempdir;

use crate::support::{assert_error, caps::with_file_size, isolated};

const NOBODY: u32 = 65534;

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Npz,
}

const FORMATS: [Format; 2] = [Format::Npy, Format::Npz];

impl Format {
    fn save(self, path: &Path, x: &Array) -> Result<()> {
        match self {
            Self::Npy => npy::save(path, x),
            Self::Npz => npy::save_npz(path, &[("a", x), ("b", x)]),
        }
    }

    /// What a new, ordinary file gets.
    fn bytes(self, x: &Array) -> Vec<u8> {
        let folder = tempdir().unwrap();
        self.save(&folder.path().join("x"), x).unwrap();
        fs::read(folder.path().join("x")).unwrap()
    }

    /// Asserts that `contents` load as what [`save`](Self::save) was given.
    #[track_caller]
    fn assert_holds(self, contents: &[u8], x: &Array) {
        let folder = tempdir().unwrap();
        let path = folder.path().join("x");
        fs::write(&path, contents).unwrap();
        let (count, loaded) = match self {
            Self::Npy => (1, vec![npy::load(path).unwrap()]),
            Self::Npz => (2, npy::load_npz(path).unwrap().into_values().collect()),
        };
        let items = |array: &Array| array.to_vec::<u8>().unwrap();
        assert_eq!(Vec::from_iter(loaded.iter().map(items)), vec![items(x); count]);
    }
}

fn sample() -> Array {
    Array::from(Vec::from_iter((0..9000).map(|i| i as u8)))
}

fn is_root() -> bool {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// Runs `body` in a process that is not root's, with an array to save and a folder of its own.
fn unprivileged(body: impl FnOnce(&Array, &Path)) {
    isolated(|| {
        // The device is opened while its libraries can still be read.
        let x = sample();
        // SAFETY: both calls take only numbers.
        assert!(!is_root() || unsafe { libc::setgid(NOBODY) == 0 && libc::setuid(NOBODY) == 0 });
        body(&x, tempdir().unwrap().path());
    });
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn c_path(path: &Path) -> CString {
    CString::new(path.to_str().unwrap()).unwrap()
}

#[test]
fn a_read_only_file_is_left_alone() {
    unprivileged(|x, folder| {
        let (file, link) = (folder.join("file"), folder.join("link"));
        fs::write(&file, "old").unwrap();
        set_mode(&file, 0o444);
        symlink("file", &link).unwrap();
        for format in FORMATS {
            assert_error!(format.save(&file, x), Io, "write", "denied");
            assert_error!(format.save(&link, x), Io, "write", "denied");
        }
        assert_eq!(fs::read(file).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
    });
}

#[test]
fn a_writable_file_in_a_read_only_folder_is_written() {
    unprivileged(|x, folder| {
        let file = folder.join("file");
        fs::write(&file, "old").unwrap();
        set_mode(&file, 0o200);
        set_mode(folder, 0o555);
        for format in FORMATS {
            format.save(&file, x).unwrap();
            assert_error!(format.save(&folder.join("new"), x), Io, "write", "denied");
            set_mode(&file, 0o600);
            assert_eq!(fs::read(&file).unwrap(), format.bytes(x));
        }
        set_mode(folder, 0o755);
    });
}

#[test]
fn links_to_a_missing_file_are_written_through() {
    for format in FORMATS {
        let (folder, x) = (tempdir().unwrap(), sample());
        let at = |name| folder.path().join(name);
        fs::create_dir(at("inner")).unwrap();
        // Each link is relative to its own folder.
        symlink("inner/second", at("first")).unwrap();
        symlink("../file", at("inner/second")).unwrap();
        format.save(&at("first"), &x).unwrap();
        assert!(at("first").is_symlink() && at("inner/second").is_symlink());
        assert_eq!(fs::read(at("file")).unwrap(), format.bytes(&x));

        for (link, target) in [("circle", "circle"), ("astray", "absent/file")] {
            symlink(target, at(link)).unwrap();
            assert_error!(format.save(&at(link), &x), Io, "write", link);
            assert!(at(link).is_symlink());
        }
    }
}

#[test]
fn a_link_to_a_descriptor_reaches_the_open_file() {
    for format in FORMATS {
        for is_deleted in [false, true] {
            let (folder, x) = (tempdir().unwrap(), sample());
            let (file, link) = (folder.path().join("file"), folder.path().join("link"));
            let mut open = File::create_new(&file).unwrap();
            if is_deleted {
                fs::remove_file(file).unwrap();
            }
            symlink(format!("/proc/self/fd/{}", open.as_raw_fd()), &link).unwrap();
            format.save(&link, &x).unwrap();
            let mut contents = Vec::new();
            open.read_to_end(&mut contents).unwrap();
            assert!(link.is_symlink() && contents == format.bytes(&x));
        }
    }
}

#[test]
fn pipes_get_a_whole_file() {
    for format in FORMATS {
        let (folder, x) = (tempdir().unwrap(), sample());
        let (fifo, link) = (folder.path().join("fifo"), folder.path().join("link"));
        // SAFETY: the name is terminated.
        assert_eq!(unsafe { libc::mkfifo(c_path(&fifo).as_ptr(), 0o600) }, 0);
        let reader = thread::spawn({
            let fifo = fifo.clone();
            || fs::read(fifo).unwrap()
        });
        format.save(&fifo, &x).unwrap();
        format.assert_holds(&reader.join().unwrap(), &x);
        assert!(fs::metadata(fifo).unwrap().file_type().is_fifo());

        let (mut from, to) = io::pipe().unwrap();
        symlink(format!("/proc/self/fd/{}", to.as_raw_fd()), &link).unwrap();
        let reader = thread::spawn(move || {
            let mut contents = Vec::new();
            from.read_to_end(&mut contents).map(|_| contents).unwrap()
        });
        // A refused save sends nothing.
        let unsavable = Array::zeros([1], DType::BF16).unwrap();
        assert_error!(npy::save_npz(&link, &[("a", &x), ("b", &unsavable)]), DType);
        format.save(&link, &x).unwrap();
        drop(to);
        let contents = reader.join().unwrap();
        format.assert_holds(&contents, &x);
        assert_eq!(
            contents.windows(6).filter(|part| part == b"\x93NUMPY").count(),
            1 + format as usize
        );
        assert!(link.is_symlink());
    }
}

#[test]
fn every_hard_link_sees_the_new_contents() {
    let (folder, x) = (tempdir().unwrap(), sample());
    let (first, second) = (folder.path().join("first"), folder.path().join("second"));
    File::create(&first).unwrap();
    fs::hard_link(&first, &second).unwrap();
    // The file grows, grows again, and shrinks.
    for format in [Format::Npy, Format::Npz, Format::Npy] {
        format.save(&first, &x).unwrap();
        assert!(fs::read(&second).unwrap() == format.bytes(&x));
    }
}

#[test]
fn a_failed_save_in_place_leaves_the_old_contents() {
    isolated(|| {
        let (folder, x) = (tempdir().unwrap(), sample());
        let (first, second) = (folder.path().join("first"), folder.path().join("second"));
        File::create(&first).unwrap();
        fs::hard_link(&first, &second).unwrap();
        let unreadable = x.gather(&Array::from([9000]), 0).unwrap();
        for format in FORMATS {
            let size = format.bytes(&x).len();
            for old in [vec![7; 3], vec![7; 2 * size]] {
                fs::write(&first, &old).unwrap();
                assert_error!(format.save(&first, &unreadable), Index);
                for room in [0, 100, size / 2, size - 1] {
                    assert_error!(with_file_size(room, || format.save(&first, &x)), Io, "large");
                    assert!(fs::read(&second).unwrap() == old);
                }
                with_file_size(size, || format.save(&first, &x)).unwrap();
                assert!(fs::read(&second).unwrap() == format.bytes(&x));
            }
        }
    });
}

#[test]
fn an_ordinary_file_is_replaced_at_once_and_keeps_its_owner_and_attributes() {
    let (folder, x) = (tempdir().unwrap(), sample());
    let file = folder.path().join("file");
    fs::write(&file, "old").unwrap();
    // Only root can give a file away, and not every file system has attributes.
    if is_root() {
        chown(&file, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    let (path, name) = (c_path(&file), c"user.origin");
    // SAFETY: the strings are terminated, and the value has that length.
    unsafe { libc::setxattr(path.as_ptr(), name.as_ptr(), b"lab".as_ptr().cast(), 3, 0) };
    let describe = || {
        let (metadata, mut value) = (fs::metadata(&file).unwrap(), [0u8; 3]);
        // SAFETY: as above.
        unsafe { libc::getxattr(path.as_ptr(), name.as_ptr(), value.as_mut_ptr().cast(), 3) };
        (metadata.uid(), metadata.gid(), metadata.mode(), value)
    };
    let (before, reader) = (describe(), File::open(&file).unwrap());
    npy::save(&file, &x).unwrap();
    assert_eq!(describe(), before);
    assert_eq!(io::read_to_string(reader).unwrap(), "old");
    assert!(fs::read(&file).unwrap() == Format::Npy.bytes(&x));
}
