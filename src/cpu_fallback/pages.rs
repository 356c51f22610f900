//! Memory straight from the operating system.

use crate::error::{Error, Result};

pub(super) use system::{map, map_code, move_to_huge_pages, unmap};

/// Whether Rust's allocator could give this many bytes now. No page is touched.
pub(super) fn has_room(bytes: usize) -> bool {
    // The system is asked first, as asking the allocator changes how much that keeps.
    system::could_map(bytes)
        || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(bytes).is_ok()
}

/// As [`has_room`], with the error to report.
pub(super) fn check_room(bytes: usize) -> Result<()> {
    if has_room(bytes) { Ok(()) } else { Err(Error::OutOfMemory { device: "cpu".into(), bytes }) }
}

#[cfg(target_os = "linux")]
mod system {
    use std::{
        fs,
        ptr::{self, NonNull},
    };

    const HUGE_PAGE: usize = 2 << 20;

    fn page_bytes() -> Option<usize> {
        // SAFETY: `sysconf` has no preconditions.
        usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()
    }

    fn map_anywhere(len: usize) -> Option<NonNull<u8>> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new mapping disturbs no other.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)
    }

    pub(crate) fn could_map(len: usize) -> bool {
        // SAFETY: the mapping is new, and unused.
        map_anywhere(len).map(|start| unsafe { unmap(start, len) }).is_some()
    }

    pub(crate) fn map(len: usize) -> Option<NonNull<u8>> {
        let len = len.checked_next_multiple_of(page_bytes()?)?;
        let slack = if len < HUGE_PAGE { 0 } else { HUGE_PAGE };
        let mut start = map_anywhere(len.checked_add(slack)?)?.as_ptr().cast::<libc::c_void>();
        // SAFETY: the mapping is new, and these calls name whole pages of it. They trim it to
        // start on a huge page and give a hint, so it is usable even if they fail.
        unsafe {
            if slack > 0 {
                let before = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
                if before > 0 {
                    libc::munmap(start, before);
                }
                start = start.byte_add(before);
                libc::munmap(start.byte_add(len), slack - before);
                libc::madvise(start, len, libc::MADV_HUGEPAGE);
            }
            NonNull::new(start.cast())
        }
    }

    /// An executable copy of `code`, which is never writable and executable at once.
    pub(crate) fn map_code(code: &[u8]) -> Option<NonNull<u8>> {
        let start = map_anywhere(code.len())?;
        let protection = libc::PROT_READ | libc::PROT_EXEC;
        // SAFETY: the mapping is new, and has room for the code.
        unsafe {
            start.as_ptr().copy_from_nonoverlapping(code.as_ptr(), code.len());
            if libc::mprotect(start.as_ptr().cast(), code.len(), protection) != 0 {
                unmap(start, code.len());
                return None;
            }
        }
        Some(start)
    }

    /// Moves the whole huge pages within these bytes onto such pages, if the system will.
    pub(crate) fn move_to_huge_pages(start: *mut u8, len: usize) {
        /// From Linux 6.1. Unlike `MADV_HUGEPAGE` it leaves no hint on memory that is not ours.
        const MADV_COLLAPSE: libc::c_int = 25;
        let policy = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
        if policy.is_ok_and(|policy| !policy.contains("[never]")) {
            let before = start.align_offset(HUGE_PAGE).min(len);
            let whole = (len - before) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the advice changes no address and no content, and may fail.
            unsafe { libc::madvise(start.wrapping_add(before).cast(), whole, MADV_COLLAPSE) };
        }
    }

    /// # Safety
    /// `start` is a mapping of `len` bytes from this module, and is not used again.
    pub(crate) unsafe fn unmap(start: NonNull<u8>, len: usize) {
        // SAFETY: the caller owns these pages.
        unsafe { libc::munmap(start.as_ptr().cast(), len) };
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::{
        alloc::{self, Layout},
        ptr::NonNull,
    };

    const ALIGNMENT: usize = 64;

    pub(crate) fn could_map(_len: usize) -> bool {
        false
    }

    pub(crate) fn map(len: usize) -> Option<NonNull<u8>> {
        let layout = Layout::from_size_align(len, ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        NonNull::new(unsafe { alloc::alloc(layout) })
    }

    pub(crate) fn map_code(_code: &[u8]) -> Option<NonNull<u8>> {
        None
    }

    pub(crate) fn move_to_huge_pages(_start: *mut u8, _len: usize) {}

    /// # Safety
    /// `map(len)` returned `start`, which is not used again.
    pub(crate) unsafe fn unmap(start: NonNull<u8>, len: usize) {
        // SAFETY: `map` checked this layout and allocated with it.
        unsafe { alloc::dealloc(start.as_ptr(), Layout::from_size_align_unchecked(len, ALIGNMENT)) }
    }
}
