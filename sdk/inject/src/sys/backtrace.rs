//! The calling thread's stack, by libgcc's unwinder.
//!
//! Like `elf`, this takes only the lock on the loader's list of libraries, which no constructor holds.

use std::ffi::{CStr, c_int, c_void};
use std::slice;

const DEPTH_LIMIT: usize = 512;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// The return addresses above some point of a thread's stack, innermost first, each with its slot.
pub struct Backtrace {
    above: usize,
    frames: Vec<(usize, usize)>,
}

impl Backtrace {
    /// `above` is the address of one of the caller's variables.
    pub fn take(above: usize) -> Self {
        unsafe extern "C" fn visit(context: *mut c_void, data: *mut c_void) -> c_int {
            // SAFETY: `data` is the backtrace below, and the unwinder's context is valid in this call.
            let (trace, slot, address) = unsafe {
                (
                    &mut *data.cast::<Backtrace>(),
                    _Unwind_GetCFA(context).wrapping_sub(8),
                    _Unwind_GetIP(context),
                )
            };
            if slot > trace.above && address != 0 {
                trace.frames.push((slot, address));
            }
            (trace.frames.len() >= DEPTH_LIMIT).into()
        }
        let mut trace = Self {
            above,
            frames: Vec::new(),
        };
        // SAFETY: `visit` takes the pointer for what it is, and only during this call.
        unsafe { _Unwind_Backtrace(visit, (&raw mut trace).cast()) };
        trace
    }

    /// Whether the thread that took it is in the same calls again, at the same point of its stack.
    ///
    /// The stub of an instrumented call unwinds with slots that are unaligned and not on the stack.
    /// That stub stands for one return address, so its own slot is enough.
    pub fn is_current(&self, above: usize) -> bool {
        // SAFETY: each slot is in the frame that the return address before it leads to, and that
        // address has just been found in its place.
        let holds = |&(slot, address): &(usize, usize)| unsafe {
            !slot.is_multiple_of(8) || (slot as *const usize).read_volatile() == address
        };
        self.above == above && self.frames.iter().all(holds)
    }

    /// Outermost first.
    pub fn return_addresses(&self) -> impl Iterator<Item = usize> {
        self.frames.iter().rev().map(|&(_, address)| address)
    }
}

/// The path of the library at an address, which is empty for the program, and what the loader added
/// to its addresses.
pub fn module_at(address: usize) -> Option<(Vec<u8>, u64)> {
    type Search = (u64, Option<(Vec<u8>, u64)>);
    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        search: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object that stays mapped until we return.
        let (info, (address, found), segments, name) = unsafe {
            let segments = slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            (
                &*info,
                &mut *search.cast::<Search>(),
                segments,
                CStr::from_ptr((*info).dlpi_name),
            )
        };
        let own = address.wrapping_sub(info.dlpi_addr);
        let holds = |it: &libc::Elf64_Phdr| {
            it.p_type == libc::PT_LOAD && own.wrapping_sub(it.p_vaddr) < it.p_memsz
        };
        *found = segments
            .iter()
            .any(holds)
            .then(|| (name.to_bytes().to_vec(), info.dlpi_addr));
        found.is_some().into()
    }
    let mut search: Search = (address as u64, None);
    // SAFETY: `visit` takes the pointer for what it is, and only during this call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
