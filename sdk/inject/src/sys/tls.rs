//! Each thread's [`Thread`], reached without a call.
//!
//! `thread_local!` in a shared library goes through `__tls_get_addr`, which may call the program's
//! allocator after a `dlopen`. A word of initial-exec storage never does, and is quicker.

use std::arch::{asm, global_asm};
use std::ffi::c_void;
use std::ptr;
use std::sync::OnceLock;

use crate::thread::Thread;

global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl rocprof_thread",
    ".hidden rocprof_thread",
    "rocprof_thread: .zero 8",
    ".popsection",
);

#[inline]
fn get() -> *mut Thread {
    let thread;
    // SAFETY: reads this thread's own word.
    unsafe {
        asm!(
            "mov {0}, qword ptr [rip + rocprof_thread@GOTTPOFF]",
            "mov {0}, qword ptr fs:[{0}]",
            out(reg) thread,
            options(nostack, readonly, preserves_flags),
        );
    }
    thread
}

fn set(thread: *mut Thread) {
    // SAFETY: writes this thread's own word.
    unsafe {
        asm!(
            "mov {0}, qword ptr [rip + rocprof_thread@GOTTPOFF]",
            "mov qword ptr fs:[{0}], {1}",
            out(reg) _,
            in(reg) thread,
            options(nostack, preserves_flags),
        );
    }
}

/// The calling thread's state. It is not `Sync`, and must not be kept beyond the current hook.
#[inline]
pub fn current() -> &'static Thread {
    let mut thread = get();
    if thread.is_null() {
        thread = replace(Thread::new);
    }
    // SAFETY: it is freed only as the thread ends, when no hook is running on it.
    unsafe { &*thread }
}

/// The same, if the thread has one already.
#[inline]
pub fn existing() -> Option<&'static Thread> {
    // SAFETY: as above.
    unsafe { get().as_ref() }
}

/// Gives the calling thread a new state. Any old one is left for hooks in progress to use.
#[cold]
#[inline(never)]
pub fn replace(make: impl FnOnce() -> Thread) -> *mut Thread {
    super::uninterrupted(|| {
        let thread = Box::into_raw(Box::new(make()));
        set(thread);
        free_at_exit(thread);
        thread
    })
}

fn key() -> Option<libc::pthread_key_t> {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is valid for the write, and this library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(on_thread_exit)) } == 0).then_some(key)
    })
}

/// Only the first 32 keys of a process can be set without the program's allocator.
pub extern "C" fn reserve_key() {
    key();
}

fn free_at_exit(thread: *mut Thread) {
    if let Some(key) = key() {
        // SAFETY: the key exists.
        unsafe { libc::pthread_setspecific(key, thread.cast()) };
    }
}

unsafe extern "C" fn on_thread_exit(thread: *mut c_void) {
    let thread = thread.cast::<Thread>();
    // The destructors of the program's keys come after ours and may end ranges, so we ask for
    // another round.
    // SAFETY: `replace` boxed it.
    if !unsafe { &*thread }.is_ending.replace(true) {
        return free_at_exit(thread);
    }
    set(ptr::null_mut());
    // SAFETY: as above, and nothing refers to it any more.
    let thread = unsafe { Box::from_raw(thread) };
    crate::process::guarded(|| drop(thread));
}
