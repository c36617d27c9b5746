//! The Kokkos Tools interface. Kokkos looks these up when `KOKKOS_TOOLS_LIBS` names this library.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};

use crate::process::guarded;
use crate::{markers, sys};

/// Defines pairs of functions that push and pop a range named by their first argument.
macro_rules! ranges {
    ($($begin:ident, $end:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(name: *const c_char) {
            // SAFETY: Kokkos passes a C string.
            guarded(|| markers::push(unsafe { sys::bytes_of(name) }, 0));
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end() {
            guarded(markers::pop);
        }
    )*};
}

ranges! {
    kokkosp_begin_parallel_for, kokkosp_end_parallel_for;
    kokkosp_begin_parallel_reduce, kokkosp_end_parallel_reduce;
    kokkosp_begin_parallel_scan, kokkosp_end_parallel_scan;
    kokkosp_push_profile_region, kokkosp_pop_profile_region;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_profile_event(name: *const c_char) {
    // SAFETY: Kokkos passes a C string.
    guarded(|| markers::mark(unsafe { sys::bytes_of(name) }, 0));
}

/// Unless a tool declines, Kokkos waits for the GPU around every kernel, which changes the program.
#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_request_tool_settings(_count: u32, settings: *mut c_void) {
    // SAFETY: the settings begin with `bool requires_global_fencing`.
    unsafe { settings.cast::<bool>().write(false) };
}
