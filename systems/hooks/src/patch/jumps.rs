//! Ends the calls that `longjmp` leaves at the time when it leaves them.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use crate::local::with_existing_calls;
use crate::symbol::Next;

/// Where glibc's `jmp_buf` has the stack pointer.
const STACK_WORD: usize = 6;

static JUMPS: [Next; 4] = [
    Next::new("longjmp"),
    Next::new("_longjmp"),
    Next::new("siglongjmp"),
    Next::new("__longjmp_chk"),
];

pub fn resolve() {
    for jump in &JUMPS {
        jump.address();
    }
}

extern "C" fn before_jump(buffer: &[u64; STACK_WORD + 1], which: usize) -> usize {
    let guard: u64;
    // SAFETY: reads the word with which glibc disguises this thread's pointers.
    unsafe { asm!("mov {}, qword ptr fs:[0x30]", out(reg) guard, options(nostack, readonly)) };
    let stack_pointer = buffer[STACK_WORD].rotate_right(17) ^ guard;
    with_existing_calls(|calls| calls.native.abandon_through(stack_pointer.wrapping_sub(1)));
    JUMPS[which].address()
}

macro_rules! stand_in {
    ($($name:ident $which:literal),*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "sub rsp, 24",
                ".cfi_adjust_cfa_offset 24",
                "mov [rsp], rdi",
                "mov [rsp + 8], rsi",
                "mov esi, {which}",
                "call {before}",
                "mov rdi, [rsp]",
                "mov rsi, [rsp + 8]",
                "add rsp, 24",
                ".cfi_adjust_cfa_offset -24",
                "jmp rax",
                ".cfi_endproc",
                which = const $which,
                before = sym before_jump,
            )
        }
    )*};
}

stand_in!(longjmp 0, _longjmp 1, siglongjmp 2, __longjmp_chk 3);

/// The stack that this thread keeps for signal handlers, if any.
pub fn signal_stack() -> Option<Range<u64>> {
    let mut stack = MaybeUninit::<libc::stack_t>::zeroed();
    // SAFETY: it only fills `stack`, for which zeros are valid too.
    let stack = unsafe {
        libc::sigaltstack(ptr::null(), stack.as_mut_ptr());
        stack.assume_init()
    };
    let start = stack.ss_sp as u64;
    (stack.ss_flags & libc::SS_DISABLE == 0).then(|| start..start + stack.ss_size as u64)
}
