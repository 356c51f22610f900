//! Compiled kernels on disk.
//!
//! An entry is one file: a checksum, then a deflated body, which holds the CUBIN and the PTX, each
//! after its length. The cache only saves time, so every failure here is a miss and no more.

use std::{
    ffi::CString,
    fs::{self, File},
    io::{self, Read, Write},
    path::PathBuf,
    time::SystemTime,
};

use flate2::{Compression, bufread::DeflateDecoder, write::DeflateEncoder};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128};

use super::{nvrtc::Image, search::path_variable};
use crate::process::ForkSafeMutex;

/// Ends the name of every file that the cache makes. The folder may hold others, which are left.
const SUFFIX: &str = ".afkernel";
const MAX_BYTES: u64 = 256 << 20;
/// Listing a full folder takes as long as a compilation. So that is done only this often, on average,
/// while as many bytes are written as the cache holds.
const EVICTIONS_PER_FILL: u64 = 64;

static CHOSEN_FOLDER: ForkSafeMutex<Option<PathBuf>> = ForkSafeMutex::new(None);

pub(crate) fn cache_folder() -> Option<PathBuf> {
    let chosen = CHOSEN_FOLDER.lock().clone();
    let default = || Some(dirs::cache_dir()?.join("arrayfuse"));
    chosen.or_else(|| path_variable("ARRAYFUSE_CACHE_DIR")).or_else(default)
}

pub(crate) fn set_cache_folder(folder: PathBuf) {
    *CHOSEN_FOLDER.lock() = Some(folder);
}

pub(super) struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
}

impl DiskCache {
    pub(super) fn current() -> Option<Self> {
        Some(Self { folder: cache_folder()?, max_bytes: MAX_BYTES })
    }

    /// The image that was stored under `identity`, which spells out all that it was made from.
    pub(super) fn load(&self, identity: &str) -> Option<Image> {
        let path = self.path(identity);
        // Anything else is damage, and reading it might never end.
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= self.max_bytes)?;
        let image = unpack(&decode(&fs::read(&path).ok()?, identity)?)?;
        // Eviction goes by this time.
        let _ =
            File::options().write(true).open(path).and_then(|f| f.set_modified(SystemTime::now()));
        Some(image)
    }

    pub(super) fn store(&self, identity: &str, image: &Image) {
        let Ok(entry) = encode(identity, &pack(image)) else { return };
        // The entry's hash draws the lot, so that processes need share no count.
        let lot = xxh3_64(&entry) % self.max_bytes.div_ceil(EVICTIONS_PER_FILL);
        if self.write(identity, &entry).is_ok() && lot < entry.len() as u64 {
            let _ = self.evict();
        }
    }

    fn path(&self, identity: &str) -> PathBuf {
        self.folder.join(format!("{:032x}{SUFFIX}", xxh3_128(identity.as_bytes())))
    }

    fn write(&self, identity: &str, entry: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // With the suffix, a file that a killed process leaves behind is evicted in its turn.
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(entry)?;
        file.persist(self.path(identity))?;
        Ok(())
    }

    /// Removes the entries that were used least recently, until the rest fit.
    fn evict(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> = (fs::read_dir(&self.folder)?.flatten())
            .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()))
            .filter_map(describe)
            .collect();
        entries.sort_unstable();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > self.max_bytes {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// It covers the identity, so another kernel's entry fails it. The identity itself is not stored:
/// it is larger than most images.
fn checksum(identity: &str, body: &[u8]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    hasher.update(identity.as_bytes());
    hasher.update(body);
    hasher.digest128().to_le_bytes()
}

fn encode(identity: &str, body: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(body)?;
    let deflated = encoder.finish()?;
    Ok([&checksum(identity, &deflated), &deflated[..]].concat())
}

fn decode(file: &[u8], identity: &str) -> Option<Vec<u8>> {
    let (stored, deflated) = file.split_first_chunk()?;
    if *stored != checksum(identity, deflated) {
        return None;
    }
    let mut body = Vec::new();
    DeflateDecoder::new(deflated).take(MAX_BYTES).read_to_end(&mut body).ok()?;
    Some(body)
}

fn pack(image: &Image) -> Vec<u8> {
    let mut body = Vec::new();
    for part in [&image.cubin, image.ptx.as_bytes()] {
        body.extend(part.len().to_le_bytes());
        body.extend(part);
    }
    body
}

fn unpack(mut body: &[u8]) -> Option<Image> {
    let mut part = || {
        let (len, rest) = body.split_first_chunk()?;
        let (part, rest) = rest.split_at_checked(usize::from_le_bytes(*len))?;
        body = rest;
        Some(part)
    };
    Some(Image { cubin: part()?.to_vec(), ptx: CString::new(part()?).ok()? })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tempfile::TempDir;

    use super::*;

    fn cache_of(max_bytes: u64) -> (TempDir, DiskCache) {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("not/made/yet");
        (root, DiskCache { folder, max_bytes })
    }

    fn image(byte: u8) -> Image {
        Image { cubin: vec![byte; 40], ptx: c".version 9.0".to_owned() }
    }

    #[test]
    fn any_cut_or_flipped_byte_is_a_miss_until_rebuilt() {
        let (_root, cache) = cache_of(MAX_BYTES);
        cache.store("a", &image(1));
        let whole = fs::read(cache.path("a")).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&whole[..position], &flipped] {
                fs::write(cache.path("a"), damaged).unwrap();
                assert_eq!(cache.load("a"), None);
            }
        }
        cache.store("a", &image(1));
        assert_eq!(cache.load("a"), Some(image(1)));
    }

    /// The damage is taken to have passed the checksum, and so gets as far as the lengths.
    #[test]
    fn an_entry_that_lies_is_a_miss_or_holds_what_it_gives() {
        let whole = pack(&image(1));
        let (fields, mut hits) = ([0, 48], 0);
        for seed in 0..20_000u32 {
            let [field, value, cut, at, byte, ..] =
                xxh3_128(&seed.to_le_bytes()).to_le_bytes().map(usize::from);
            let mut body = whole.clone();
            let lengths = [value % 64, usize::MAX - value % 64, 1 << (value % 64)];
            body[fields[field % 2]..][..8].copy_from_slice(&lengths[field / 2 % 3].to_le_bytes());
            body.get_mut(at).into_iter().for_each(|place| *place = byte as u8);
            body.truncate(cut);
            if let Some(image) = unpack(&body) {
                assert!(body.starts_with(&pack(&image)), "seed {seed}");
                hits += 1;
            }
        }
        assert!(hits > 100);
    }

    #[test]
    fn another_kernels_file_is_a_miss() {
        let (_root, cache) = cache_of(MAX_BYTES);
        cache.store("a", &image(1));
        fs::copy(cache.path("a"), cache.path("b")).unwrap();
        assert_eq!((cache.load("a"), cache.load("b")), (Some(image(1)), None));
    }

    #[test]
    fn evicts_the_least_recently_used_and_only_its_own() {
        let (_root, cache) = cache_of(2 * encode("a", &pack(&image(1))).unwrap().len() as u64);
        for (seconds, identity) in [(1, "a"), (2, "b")] {
            cache.store(identity, &image(1));
            let file = File::options().write(true).open(cache.path(identity)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        let notes = cache.folder.join("notes.txt");
        fs::write(&notes, [0; 1000]).unwrap();
        cache.load("a").unwrap();
        cache.store("c", &image(1));
        assert_eq!(["a", "b", "c"].map(|name| cache.load(name).is_some()), [true, false, true]);
        assert!(notes.exists());
    }

    #[test]
    fn stays_near_its_bound_though_few_stores_evict() {
        const BOUND: u64 = 20_000;
        let ((_root, cache), mut evictions, mut last) = (cache_of(BOUND), 0, 0);
        for number in 0..800 {
            cache.store(&number.to_string(), &image(1));
            let files = fs::read_dir(&cache.folder).unwrap();
            let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
            assert!(bytes < BOUND + BOUND / 8);
            evictions += usize::from(bytes <= last);
            last = bytes;
        }
        assert!((10..100).contains(&evictions), "{evictions}");
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_harmless() {
        let (root, cache) = cache_of(MAX_BYTES);
        // Permissions would not stop root, but a file in the way does.
        fs::write(root.path().join("not"), "").unwrap();
        cache.store("a", &image(1));
        assert_eq!(cache.load("a"), None);
    }

    #[test]
    #[cfg(unix)]
    fn readers_never_see_a_half_written_entry() {
        let (_root, cache) = cache_of(MAX_BYTES);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for _ in 0..20 {
                        cache.store("a", &image(1));
                        assert_eq!(cache.load("a"), Some(image(1)));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }
}
