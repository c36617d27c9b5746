//! What we need of the C library, the loader and the processor.
#![allow(unsafe_code)]

pub mod backtrace;
pub mod elf;
pub mod tls;

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::{io, ptr, thread};

pub fn tid() -> u32 {
    // SAFETY: takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

#[inline]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// The calling thread's `errno`, which belongs to the program.
#[derive(Clone, Copy)]
pub struct Errno(*mut i32);

impl Errno {
    #[inline]
    pub fn of_this_thread() -> Self {
        // SAFETY: takes no arguments and cannot fail.
        Self(unsafe { libc::__errno_location() })
    }

    /// Runs work whose system calls may fail, and puts back the number from before it.
    #[inline(always)]
    pub fn kept<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: a raw pointer cannot be sent to another thread, so this one's is still there.
        let (before, outcome) = (unsafe { *self.0 }, work());
        // SAFETY: as above.
        unsafe { *self.0 = before };
        outcome
    }
}

/// The bytes of a C string, or `None` for a null pointer.
///
/// # Safety
/// `text` is null, or a string that outlives `'a`.
pub unsafe fn bytes_of<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: this library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(handler) };
}

/// Has `handler` run in every forked child, once our allocator is usable there.
pub fn after_fork(handler: unsafe extern "C" fn()) {
    // SAFETY: this library is never unloaded, and child handlers run in order of registration.
    unsafe {
        dlmalloc::enable_alloc_after_fork();
        libc::pthread_atfork(None, None, Some(handler));
    }
}

/// Starts a thread that takes none of the signals meant for the program.
pub fn spawn_deaf(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<thread::JoinHandle<()>> {
    uninterrupted(|| thread::Builder::new().name(name.to_owned()).spawn(work))
}

/// Holds signals back during work that takes a lock, which a traced call in a handler would wait
/// for in vain.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    // SAFETY: `before` was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: [extern "C" fn(); 2] = [tls::reserve_key, crate::process::on_library_load];

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = crate::process::on_exit;
