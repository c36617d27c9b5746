//! Gives our stubs to programs that look functions up, as Python's `ctypes` does.
//!
//! `hipGetProcAddress` ends in `dlsym` too. This is the same route on every build of ROCm, where
//! HIP's dispatch table is offered only by some and has to be guessed at in the others.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{hint, mem};

use super::{FUNCTIONS, forget_targets, may_need_wrapper, target};
use crate::process::guarded;
use crate::subscribers::c_api;
use crate::sys::{bytes_of, elf};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

/// The C library's definition of a function that we also export.
fn next(cache: &AtomicUsize, name: &CStr) -> usize {
    if cache.load(Relaxed) == 0 {
        // SAFETY: both are C strings. Every glibc for x86-64 keeps this first version.
        let found =
            unsafe { libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"GLIBC_2.2.5".as_ptr()) };
        cache.store(found as usize, Relaxed);
    }
    cache.load(Relaxed)
}

fn real_dlsym() -> Dlsym {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    // SAFETY: this is `dlsym`.
    unsafe { mem::transmute::<usize, Dlsym>(next(&REAL, c"dlsym")) }
}

/// `dlsym` searches relative to its caller, so whichever function answers is reached by a jump.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 24",
        ".cfi_adjust_cfa_offset 24",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "call {choose}",
        "mov rdi, [rsp]",
        "mov rsi, [rsp + 8]",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "jmp rax",
        ".cfi_endproc",
        choose = sym choose,
    )
}

unsafe extern "C" fn choose(handle: *mut c_void, name: *const c_char) -> Dlsym {
    // Sanitizers and allocators ask for the next definition before anything else can run.
    if handle == libc::RTLD_NEXT {
        return real_dlsym();
    }
    guarded(super::weak::before_lookup);
    // SAFETY: the caller passes a C string.
    match unsafe { bytes_of(name) } {
        Some(name) if super::row_of_export(name).is_some() => look_up_traced,
        Some(name) if c_api::stub_named(name).is_some() => look_up_tool_api,
        _ => real_dlsym(),
    }
}

/// What the program learns of a function that only we define: that it is not there, from `dlerror` too.
///
/// # Safety
/// `name` is a C string.
unsafe fn fail_to_find(name: *const c_char) -> usize {
    // As a tail call this would search on from the program, and find us again.
    // SAFETY: the caller's promise.
    hint::black_box(unsafe { real_dlsym()(libc::RTLD_NEXT, name) })
}

/// Triton's Proton opens AMD's rocprofiler-sdk by name, and looks each function up.
unsafe extern "C" fn look_up_tool_api(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: these are the program's own arguments.
    let (found, text) = unsafe {
        (
            real_dlsym()(handle, name),
            bytes_of(name).unwrap_or_default(),
        )
    };
    match c_api::stub_named(text).filter(|_| found != 0) {
        // SAFETY: as above.
        Some(_) if elf::find_other(text).is_none() => unsafe { fail_to_find(name) },
        Some(stub) => stub,
        None => found,
    }
}

unsafe extern "C" fn look_up_traced(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: these are the program's own arguments.
    let (found, text) = unsafe { (real_dlsym()(handle, name), bytes_of(name)) };
    let Some(row) = text.and_then(super::row_of_export).filter(|_| found != 0) else {
        return found;
    };
    let (function, target) = (&FUNCTIONS[row], guarded(|| target(row)).flatten());
    let stub = function.stub as usize;
    match target {
        // SAFETY: as above.
        None if found == stub && !super::stands_alone(row) => unsafe { fail_to_find(name) },
        Some(target) if target == found && may_need_wrapper(row) => stub,
        _ => found,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    type Dlclose = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: this is `dlclose`, with the program's own argument.
    let result = unsafe { mem::transmute::<usize, Dlclose>(next(&REAL, c"dlclose"))(handle) };
    forget_targets();
    super::weak::after_unloading();
    result
}
