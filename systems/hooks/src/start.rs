//! The library's entry points: start-up, `fork`, and the end of a thread or the process.
#![allow(unsafe_code)]

use std::env;
use std::ffi::{c_char, c_uint, c_void};

use rocprof_inject::extension;
use rocprof_protocol::hooks::{FOLDER_VARIABLE, Request, Settings};

use crate::calls::Calls;
use crate::connection::{FOLDER, SETTINGS, ask};
use crate::local::{self, in_profiler};
use crate::thread_calls::{self, with_existing_calls};
use crate::{causal, function, openmp, patch, registers, waits};

/// Starts the hooks on its first call. `None` if no command of ours launched this process.
fn settings() -> Option<&'static Settings> {
    // SAFETY: the C library sets it as it starts, before there can be a second thread.
    let has_environment = !unsafe { libc::environ }.is_null();
    has_environment.then(|| SETTINGS.get_or_init(join).as_ref())?
}

fn join() -> Option<Settings> {
    extension::run()?;
    let folder = env::var_os(FOLDER_VARIABLE)?;
    let folder = FOLDER.get_or_init(|| folder.into());
    let settings: Settings = ask(&Request::Settings)?;
    local::create_exit_key(on_thread_exit);
    // SAFETY: this library is never unloaded. The tracing library's handler runs before this one.
    unsafe { libc::pthread_atfork(None, None, Some(on_fork)) };
    registers::measure();
    patch::prepare();
    waits::start(&settings.waits);
    if let Some(backend) = settings.causal {
        causal::start(folder, backend);
    }
    Some(settings)
}

/// The `_init` of every library (glibc's `crti.o`) calls this weak symbol if it exists, for the
/// sake of gprof. We thus learn of new modules after they are relocated and before any of their
/// code has run, and need not interpose `dlopen`, which searches relative to its caller.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    if !local::is_in_profiler() {
        in_profiler(|| settings().map(|_| patch::patch_new_modules()));
    }
}

/// The tracing library asks this when an OpenMP runtime looks for a tool, possibly before our own initialiser has run.
#[unsafe(no_mangle)]
extern "C" fn rocprof_start_openmp_tool(
    _: c_uint,
    _: *const c_char,
) -> Option<&'static rocprof_inject::extension::ompt::Tool> {
    in_profiler(settings)
        .flatten()
        .filter(|settings| settings.openmp)
        .map(|_| &openmp::TOOL)
}

extern "C" fn on_thread_exit(_: *mut c_void) {
    causal::end_thread();
    thread_calls::end_thread();
}

extern "C" fn on_fork() {
    function::forget_definitions();
    with_existing_calls(Calls::forget);
    patch::after_fork();
    openmp::after_fork();
    causal::after_fork();
}

extern "C" fn on_exit() {
    with_existing_calls(Calls::end_all);
    causal::catch_up();
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = __gmon_start__;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;
