//! The system calls beneath the live files.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU64;

/// Part of a file, shared with other processes and so seen as atomic words.
///
/// It keeps the file's lock alive after the descriptor is closed, and a forked child does not
/// inherit it. The lock therefore lasts exactly as long as the process that took it.
pub struct Mapping(NonNull<[AtomicU64]>);

// SAFETY: the memory is reached only as atomics, and unmapped only on drop.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// The mapping may reach past the end of the file; such words must not be touched.
    pub fn new(file: &File, offset: usize, bytes: usize) -> io::Result<Self> {
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the kernel chooses the address, so no existing memory changes.
        let start = unsafe {
            libc::mmap(
                ptr::null_mut(),
                bytes,
                access,
                libc::MAP_SHARED,
                fd,
                offset as i64,
            )
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let start = start.ok_or_else(io::Error::last_os_error)?;
        let mapping = Self(NonNull::slice_from_raw_parts(start, bytes / 8));
        advise(mapping.words(), libc::MADV_DONTFORK);
        Ok(mapping)
    }

    /// Lets forked children have the mapping after all.
    pub fn inherited(self) -> Self {
        advise(self.words(), libc::MADV_DOFORK);
        self
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the words are mapped and aligned until `self` is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is our own mapping, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.0.as_ptr().cast(), self.0.len() * 8) };
    }
}

fn advise(words: &[AtomicU64], advice: i32) {
    // SAFETY: on a shared file mapping none of the advice that we give changes the contents.
    unsafe { libc::madvise(words.as_ptr().cast_mut().cast(), size_of_val(words), advice) };
}

/// Takes the page faults of mapped words in one call.
pub fn populate(words: &[AtomicU64]) {
    advise(words, libc::MADV_POPULATE_WRITE);
}

/// Asks for the cache line at `word` for writing. It need not be mapped.
#[inline(always)]
pub fn prefetch<T>(word: *const T) {
    // SAFETY: a prefetch is only a hint, and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) word, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = word;
}

/// Leaves mapped words to the file alone, so that they no longer count as this process's memory.
pub fn evict(words: &[AtomicU64]) {
    advise(words, libc::MADV_DONTNEED);
}

/// Opens a file of a live folder. That may be another user's, so a link is not followed.
pub fn reopen(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOFOLLOW)
        .open(path)
}

/// Sleeps until the word is [woken](wake), unless its lower half differs from `value`.
pub fn wait(word: &AtomicU64, value: u64) {
    // SAFETY: the kernel only reads the word, and there is no timeout.
    unsafe {
        libc::syscall(
            libc::SYS_futex,
            word.as_ptr(),
            libc::FUTEX_WAIT,
            value as u32,
            0_usize,
        )
    };
}

pub fn wake(word: &AtomicU64) {
    // SAFETY: the kernel only takes the word's address.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
}

/// Claims disk space, so that a full disk is an error here and not `SIGBUS` at a later store.
pub fn reserve(file: &File, offset: usize, bytes: usize) -> io::Result<()> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `limit` is valid for the write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    // Past the limit the kernel would kill the program with `SIGXFSZ`.
    if (offset + bytes) as u64 > limit.rlim_cur {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    loop {
        // SAFETY: takes no pointers.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, bytes as i64) } {
            0 => return Ok(()),
            libc::EINTR => {}
            errno => return Err(io::Error::from_raw_os_error(errno)),
        }
    }
}

/// The room that is left on a file's file system.
pub fn free_bytes(file: &File) -> u64 {
    // SAFETY: all zeros is a valid `statvfs`, which the call then fills.
    let (status, found) = unsafe {
        let mut found: libc::statvfs = std::mem::zeroed();
        (libc::fstatvfs(file.as_raw_fd(), &mut found), found)
    };
    // A tmpfs without a limit has no blocks at all.
    match status == 0 && found.f_blocks > 0 {
        true => found.f_bavail.saturating_mul(found.f_frsize),
        false => u64::MAX,
    }
}

/// Whether the process that made this live file is still there. For want of a descriptor or of
/// memory to look with, it is taken to be.
pub fn is_held(path: &Path) -> bool {
    let is_short = |cause: io::Error| {
        matches!(
            cause.raw_os_error(),
            Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM)
        )
    };
    File::open(path).map_or_else(is_short, |file| file.try_lock_shared().is_err())
}

#[inline]
fn now_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The clock of all records, which is also the HSA runtime's.
#[inline]
pub fn boottime_ns() -> u64 {
    now_ns(libc::CLOCK_BOOTTIME)
}

pub fn realtime_ns() -> u64 {
    now_ns(libc::CLOCK_REALTIME)
}
