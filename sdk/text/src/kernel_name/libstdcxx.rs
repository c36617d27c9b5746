//! The demangler of the system's C++ library, which every installation of ROCm has.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

type Demangle =
    unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;

static DEMANGLE: LazyLock<Option<Demangle>> = LazyLock::new(|| {
    // SAFETY: the names are C strings, the library is never closed, and the C++ ABI fixes the
    // function's type. A null pointer becomes `None`.
    unsafe {
        let library = libc::dlopen(c"libstdc++.so.6".as_ptr(), libc::RTLD_LAZY);
        let function =
            (!library.is_null()).then(|| libc::dlsym(library, c"__cxa_demangle".as_ptr()))?;
        std::mem::transmute::<*mut c_void, Option<Demangle>>(function)
    }
});

pub(super) fn demangle(symbol: &str) -> Option<String> {
    let (function, symbol, mut status) = ((*DEMANGLE)?, CString::new(symbol).ok()?, 0);
    // SAFETY: given no buffer, the function returns null or a C string from `malloc`.
    unsafe {
        let text = function(symbol.as_ptr(), null_mut(), null_mut(), &mut status);
        let name = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
        libc::free(text.cast());
        name
    }
}
