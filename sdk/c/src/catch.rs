//! Stops a C++ exception that a tool's callback throws, which Rust cannot do by itself.
//!
//! The call is made from a frame whose personality routine claims every exception.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use crate::abi::{Data, TracingCallback, callback_tracing_record};

const SEARCH_PHASE: c_int = 1;
/// A thread is being cancelled, which nobody may stop.
const FORCE_UNWIND: c_int = 8;
const HANDLER_FOUND: c_int = 6;
const INSTALL_CONTEXT: c_int = 7;
const CONTINUE_UNWIND: c_int = 8;
const RAX: c_int = 0;
/// The length of the instruction after the call in [`catching_frame`].
const SKIPPED_BYTES: usize = 2;

unsafe extern "C" {
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_SetIP(context: *mut c_void, address: usize);
    fn _Unwind_SetGR(context: *mut c_void, register: c_int, value: usize);
    fn _Unwind_DeleteException(exception: *mut c_void);
}

/// Returns whether `work` ended without an exception. It must do no more than call the tool.
pub fn survives<F: FnMut()>(mut work: F) -> bool {
    unsafe extern "C-unwind" fn run<F: FnMut()>(work: *mut F) {
        // SAFETY: this is the closure below, which outlives the call.
        unsafe { (*work)() }
    }
    // SAFETY: `run` takes the pointer for what it is, and ignores the rest.
    unsafe {
        settle(try_call(
            (&raw mut work).cast(),
            0,
            run::<F> as *const (),
            [0; 8],
        ))
    }
}

/// The same for a tracing callback, whose record is given as words: to copy a structure that has
/// just been written in smaller pieces stalls the processor for longer than all the rest takes.
#[inline(always)]
pub fn survives_tracing(
    callback: TracingCallback,
    record: [u64; 8],
    user: &mut u64,
    data: Data,
) -> bool {
    const { assert!(size_of::<callback_tracing_record>() == size_of::<[u64; 8]>()) };
    // SAFETY: the record goes on the stack, and the other two arguments in the first registers.
    unsafe {
        settle(try_call(
            ptr::from_mut(user).cast(),
            data,
            callback as *const (),
            record,
        ))
    }
}

#[inline(always)]
unsafe fn settle(exception: *mut c_void) -> bool {
    if !exception.is_null() {
        // SAFETY: the unwinder has just handed it to us.
        unsafe { dispose(exception) };
    }
    exception.is_null()
}

/// Calls a function with two arguments in registers and `stack` on the stack. Returns its exception, or null.
#[inline(always)]
unsafe fn try_call(
    first: *mut c_void,
    second: usize,
    function: *const (),
    stack: [u64; 8],
) -> *mut c_void {
    let exception: u64;
    // SAFETY: these are the registers that `catching_frame` takes, and it keeps those that C does.
    unsafe {
        asm!(
            "call {frame}",
            frame = sym catching_frame,
            in("rdi") first,
            in("rsi") second,
            in("rdx") function,
            inout("rax") stack[0] => exception,
            in("rcx") stack[1],
            in("r8") stack[2],
            in("r9") stack[3],
            in("r10") stack[4],
            in("r11") stack[5],
            in("r12") stack[6],
            in("r13") stack[7],
            clobber_abi("C"),
        );
    }
    exception as *mut c_void
}

#[unsafe(naked)]
unsafe extern "C" fn catching_frame() {
    naked_asm!(
        ".cfi_startproc",
        // A signed 32-bit address, relative to itself.
        ".cfi_personality 0x1b, {personality}",
        // The first only aligns the stack.
        ".irp register, rax, r13, r12, r11, r10, r9, r8, rcx, rax",
        "push \\register",
        ".cfi_adjust_cfa_offset 8",
        ".endr",
        "call rdx",
        "xor eax, eax",
        "add rsp, 72",
        ".cfi_adjust_cfa_offset -72",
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
    // SAFETY: the context is that of `catching_frame`, stopped at its one call.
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
