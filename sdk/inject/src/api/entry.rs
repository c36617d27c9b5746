//! Where the stubs lead: one wrapper for calls and one for markers, whatever their signatures.
//!
//! Declaring six integer registers, two vector registers and a block of the stack captures the
//! arguments of any function in the tables, and passing them on in the same form recreates the call.
#![allow(unsafe_code)]

use std::ffi::c_char;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_protocol::live::definition::{Shape, domain};
use rocprof_protocol::tool::{Passed, Slice};

use super::call::Call;
use super::quick::Quick;
use super::unrecorded::Unrecorded;
use super::{FUNCTIONS, QUICK_TARGET, Role, TARGET, target, watch};
use crate::process::guarded;
use crate::sys::Errno;
use crate::{markers, sys};

const HIP_ERROR_NOT_SUPPORTED: u64 = 801;
const NCCL_INVALID_USAGE: u64 = 5;
/// The result recorded for a call that an exception ended.
pub const UNWOUND: u64 = u64::MAX;
/// Both of HIP's launch configurations keep their stream here.
const CONFIGURATION_STREAM_WORD: usize = 4;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stack<const N: usize>([u64; N]);

type AnyFunction<const N: usize> =
    unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, f64, f64, Stack<N>) -> u64;

/// The arguments of a call in progress. Only this module makes one, so its pointers are the caller's.
#[derive(Clone, Copy)]
pub struct Arguments<'a>(&'a Passed<'a>);

impl<'a> Arguments<'a> {
    #[inline]
    pub fn passed(&self) -> &'a Passed<'a> {
        self.0
    }

    #[inline(always)]
    pub fn word(&self, word: u8) -> u64 {
        self.0.word(word)
    }

    /// For the word of a `text` parameter.
    pub fn text(&self, word: u8) -> Option<&'a [u8]> {
        // SAFETY: the table says that this is a C string, which lasts as long as the call.
        unsafe { sys::bytes_of(self.word(word) as *const c_char) }
    }

    /// For the word of an `out` parameter, once the call has succeeded.
    pub fn output(&self, word: u8) -> u64 {
        self.pointee(word, 0)
    }

    /// For the word of a launch configuration.
    pub fn configured_stream(&self, word: u8) -> u64 {
        self.pointee(word, CONFIGURATION_STREAM_WORD)
    }

    fn pointee(&self, word: u8, offset: usize) -> u64 {
        match self.word(word) {
            0 => 0,
            // SAFETY: the runtime reads or writes this same word during the call.
            pointer => unsafe { (pointer as *const u64).add(offset).read_unaligned() },
        }
    }
}

/// A call that is announced by callbacks at its start and its end. Its arguments are only recorded.
pub struct Announced {
    call: Call,
    registers: [u64; 6],
}

impl Announced {
    pub fn begin(name: &str, registers: [u64; 6]) -> Option<Self> {
        let row = FUNCTIONS
            .iter()
            .rposition(|function| function.name == name)?;
        let call = Call::begin(row, Arguments(&gather(registers, [0.0; 2], &Stack([]))), 0)?;
        Some(Self { call, registers })
    }

    pub fn end(self) {
        self.call
            .end(Arguments(&gather(self.registers, [0.0; 2], &Stack([]))), 0);
    }
}

#[inline(always)]
fn gather<const N: usize>(registers: [u64; 6], [x, y]: [f64; 2], stack: &Stack<N>) -> Passed<'_> {
    Passed {
        registers,
        vector_registers: [x.to_bits(), y.to_bits()],
        stack: Slice::new(&stack.0),
    }
}

/// For a function that records its first `WORDS` words. Knowing that, and whether it is of HIP's
/// runtime, the compiler stores them straight from their registers.
///
/// # Safety
/// As for [`enter`].
pub unsafe extern "C-unwind" fn enter_quickly<
    const N: usize,
    const WORDS: u8,
    const IS_HIP: bool,
>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
    x: f64,
    y: f64,
    row: f64,
    stack: Stack<N>,
) -> u64 {
    let number = row.to_bits() as usize;
    let target = QUICK_TARGET[number].load(Relaxed);
    if target != 0 {
        let passed = gather([a, b, c, d, e, f], [x, y], &stack);
        let arguments = Arguments(&passed);
        if let Some(quick) = Quick::begin_known(number, arguments, 0..WORDS, IS_HIP, 0) {
            // SAFETY: the caller's promise.
            let result = unsafe { pass_on::<N>(target, arguments) };
            quick.end(result);
            return result;
        }
    }
    // SAFETY: as above.
    unsafe { enter::<N>(a, b, c, d, e, f, x, y, row, stack) }
}

/// For any call: a function's first, one that tools watch, one that is not recorded.
///
/// # Safety
/// Only a stub may come here, with the arguments of its function.
#[inline(never)]
pub unsafe extern "C-unwind" fn enter<const N: usize>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
    x: f64,
    y: f64,
    row: f64,
    stack: Stack<N>,
) -> u64 {
    let passed = gather([a, b, c, d, e, f], [x, y], &stack);
    let (row, arguments) = (row.to_bits() as usize, Arguments(&passed));
    // The first call starts the tools, which may then watch it.
    if TARGET[row].load(Relaxed) == 0 {
        Errno::of_this_thread().kept(|| target(row));
    }
    watch::around(
        row,
        arguments,
        #[inline(always)]
        |row, arguments, watched| {
            let target = TARGET[row].load(Relaxed);
            if target != 0
                && let Some(_call) = Unrecorded::begin(row, arguments, watched)
            {
                // SAFETY: the caller's promise.
                return unsafe { pass_on::<N>(target, arguments) };
            }
            // SAFETY: as above.
            unsafe { enter_for_recorder::<N>(row, arguments, watched) }
        },
    )
}

/// # Safety
/// These are the arguments of the row's function, with `N` words of the stack.
#[inline(never)]
unsafe fn enter_for_recorder<const N: usize>(
    row: usize,
    arguments: Arguments<'_>,
    watched: u64,
) -> u64 {
    let Some(target) = Errno::of_this_thread().kept(|| target(row)) else {
        return generally(row, arguments, watched, || absent(row));
    };
    // SAFETY: the caller's promise.
    let call_target = move || unsafe { pass_on::<N>(target, arguments) };
    let Some(quick) = Quick::begin(row, arguments, watched) else {
        return generally(row, arguments, watched, call_target);
    };
    if !watch::is_watched(row) {
        QUICK_TARGET[row].store(target, Relaxed);
    }
    let result = call_target();
    quick.end(result);
    result
}

/// # Safety
/// These are the arguments of the function at `target`, with `N` words of the stack.
#[inline(always)]
unsafe fn pass_on<const N: usize>(target: usize, arguments: Arguments<'_>) -> u64 {
    let [a, b, c, d, e, f] = arguments.0.registers;
    let [x, y] = arguments.0.vector_registers.map(f64::from_bits);
    // SAFETY: the target gets every register and stack word that its caller set for it.
    unsafe {
        let stack = *arguments.0.stack.as_ptr().cast::<Stack<N>>();
        mem::transmute::<usize, AnyFunction<N>>(target)(a, b, c, d, e, f, x, y, stack)
    }
}

/// What a function returns that no loaded library has.
fn absent(row: usize) -> u64 {
    match FUNCTIONS[row].domain {
        domain::HIP_RUNTIME => HIP_ERROR_NOT_SUPPORTED,
        domain::RCCL => NCCL_INVALID_USAGE,
        domain::OPENCL | domain::ROCDECODE | domain::ROCJPEG
            if FUNCTIONS[row].result == Shape::I32 =>
        {
            u32::MAX.into()
        }
        _ => 0,
    }
}

#[inline(never)]
fn generally(
    row: usize,
    arguments: Arguments<'_>,
    watched: u64,
    call_target: impl Fn() -> u64,
) -> u64 {
    let errno = Errno::of_this_thread();
    let mut pending = Pending {
        call: errno
            .kept(|| guarded(|| Call::begin(row, arguments, watched)))
            .flatten(),
        arguments,
        errno,
        result: UNWOUND,
    };
    pending.result = call_target();
    pending.result
}

/// Ends its call when dropped, and so also when an exception from a callback passes through.
struct Pending<'a> {
    call: Option<Call>,
    arguments: Arguments<'a>,
    errno: Errno,
    result: u64,
}

impl Drop for Pending<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            self.errno
                .kept(|| guarded(|| call.end(self.arguments, self.result)));
        }
    }
}

/// The program's own ROCTx library, if it has one, still gets the call and decides the result.
///
/// # Safety
/// As for [`enter`].
pub unsafe extern "C-unwind" fn enter_marker(argument: u64, _: f64, _: f64, row: f64) -> u64 {
    let (row, errno) = (row.to_bits() as usize, Errno::of_this_thread());
    let passed = Passed {
        registers: [argument, 0, 0, 0, 0, 0],
        vector_registers: [0; 2],
        stack: Slice::new(&[]),
    };
    let arguments = Arguments(&passed);
    let target = errno.kept(|| target(row));
    watch::around(row, arguments, |row, arguments, watched| {
        let theirs = target.map(|target| {
            // SAFETY: these functions take at most one argument.
            unsafe {
                mem::transmute::<usize, unsafe extern "C-unwind" fn(u64) -> u64>(target)(argument)
            }
        });
        let ours = errno.kept(|| guarded(|| record_marker(row, arguments, theirs, watched)));
        theirs.or(ours).unwrap_or(0)
    })
}

/// Returns what the call is to return if the program has no ROCTx library.
#[inline(always)]
fn record_marker(row: usize, arguments: Arguments<'_>, theirs: Option<u64>, watched: u64) -> u64 {
    let function = &FUNCTIONS[row];
    let text = function.text.and_then(|word| arguments.text(word));
    match function.role {
        _ if !function.matters_to_recorder() => 0,
        Role::Push => markers::push(text, watched) as u64,
        Role::Pop => markers::pop().map_or(u64::MAX, |level| level as u64),
        Role::Start => {
            let id = theirs.unwrap_or_else(markers::unused_range_id);
            markers::start(id, text, watched);
            id
        }
        Role::Stop => {
            markers::stop(arguments.word(0));
            0
        }
        _ => {
            markers::mark(text, watched);
            0
        }
    }
}
