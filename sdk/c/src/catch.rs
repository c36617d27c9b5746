//! Stops a C++ exception that a tool's callback throws, which Rust cannot do by itself.
//!
//! The call is made from a frame whose personality routine claims every exception.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::mem;

const SEARCH_PHASE: c_int = 1;
/// A thread is being cancelled, which nobody may stop.
const FORCE_UNWIND: c_int = 8;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;
const CONTINUE_UNWIND: c_int = 8;
const RAX: c_int = 0;
/// The length of the instruction after the call in [`try_call`].
const SKIPPED_BYTES: usize = 2;

unsafe extern "C" {
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_SetIP(context: *mut c_void, address: usize);
    fn _Unwind_SetGR(context: *mut c_void, register: c_int, value: usize);
    fn _Unwind_DeleteException(exception: *mut c_void);
}

/// Returns whether `work` ended without an exception. It must do no more than call the tool.
#[inline(always)]
pub fn survives<F: FnMut()>(mut work: F) -> bool {
    unsafe extern "C-unwind" fn run<F: FnMut()>(work: *mut c_void) {
        // SAFETY: this is the closure below, which outlives the call.
        unsafe { (*work.cast::<F>())() }
    }
    // SAFETY: `run` takes the pointer for what it is.
    let exception = unsafe { try_call((&raw mut work).cast(), run::<F>) };
    if !exception.is_null() {
        // SAFETY: the unwinder has just handed it to us.
        unsafe { dispose(exception) };
    }
    exception.is_null()
}

/// Returns the exception, or null.
#[unsafe(naked)]
unsafe extern "C" fn try_call(
    data: *mut c_void,
    function: unsafe extern "C-unwind" fn(*mut c_void),
) -> *mut c_void {
    naked_asm!(
        ".cfi_startproc",
        // A signed 32-bit address, relative to itself.
        ".cfi_personality 0x1b, {personality}",
        "push rax",
        ".cfi_adjust_cfa_offset 8",
        "call rsi",
        "xor eax, eax",
        "pop rcx",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".cfi_endproc",
        personality = sym personality,
    )
}

unsafe extern "C" fn personality(
    _: c_int,
    actions: c_int,
    _: u64,
    exception: *mut c_void,
    context: *mut c_void,
) -> c_int {
    if actions & FORCE_UNWIND != 0 {
        return CONTINUE_UNWIND;
    }
    if actions & SEARCH_PHASE != 0 {
        return HANDLER_FOUND;
    }
    // SAFETY: the context is that of `try_call`, stopped at its one call.
    unsafe {
        _Unwind_SetGR(context, RAX, exception as usize);
        _Unwind_SetIP(context, _Unwind_GetIP(context) + SKIPPED_BYTES);
    }
    INSTALL_CONTEXT
}

/// As an empty `catch (...)` would, so that C++ no longer counts the exception as uncaught.
#[cold]
unsafe fn dispose(exception: *mut c_void) {
    // SAFETY: these are the C++ ABI's functions, with its signatures.
    unsafe {
        let [begin, end] = [c"__cxa_begin_catch", c"__cxa_end_catch"]
            .map(|name| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        if begin.is_null() || end.is_null() {
            return _Unwind_DeleteException(exception);
        }
        mem::transmute::<*mut c_void, unsafe extern "C" fn(*mut c_void) -> usize>(begin)(exception);
        mem::transmute::<*mut c_void, unsafe extern "C" fn()>(end)();
    }
}
