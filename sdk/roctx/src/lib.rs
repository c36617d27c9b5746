//! A ROCTx library for programs that have neither of AMD's. `include/roctx.h` declares it.
//!
//! It records nothing: under `rocprofv3` the injected library sees each call on its way here.
#![allow(unsafe_code, non_snake_case)]

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

thread_local! {
    static DEPTH: Cell<c_int> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePushA(_message: *const c_char) -> c_int {
    DEPTH.replace(DEPTH.get().saturating_add(1))
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangePop() -> c_int {
    let level = DEPTH.get() - 1;
    DEPTH.set(level.max(0));
    level
}

#[unsafe(no_mangle)]
extern "C" fn roctxRangeStartA(_message: *const c_char) -> u64 {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    LAST_ID.fetch_add(1, Relaxed) + 1
}

#[unsafe(no_mangle)]
extern "C" fn roctxGetThreadId(tid: Option<&mut u64>) -> c_int {
    let Some(tid) = tid else { return -1 };
    // SAFETY: takes no arguments and cannot fail.
    *tid = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    0
}

/// Defines the calls that mean something only to a profiler.
macro_rules! for_the_profiler {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($(_: $parameter),*) -> $result {
            Default::default()
        }
    )*};
}

for_the_profiler! {
    roctxMarkA(*const c_char) -> ();
    roctxRangeStop(u64) -> ();
    roctxProfilerPause(u64) -> c_int;
    roctxProfilerResume(u64) -> c_int;
    roctxNameOsThread(*const c_char) -> c_int;
    roctxNameHsaAgent(*const c_char, *const c_void) -> c_int;
    roctxNameHipDevice(*const c_char, c_int) -> c_int;
    roctxNameHipStream(*const c_char, *const c_void) -> c_int;
}
