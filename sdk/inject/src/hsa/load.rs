//! The entry points that the HSA runtime calls, and the choice of hooks.
#![allow(unsafe_code)]

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rocprof_abi::hsa::{SUCCESS, Status};
use rocprof_abi::table::{Table, Version};
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::{Sighting, Tracing};
use rocprof_protocol::tool::Notice;

use super::tables::Tables;
use super::{ACTIVE, HAS_LOADED, Hook, agents, allocations, code, collector, copies, is_active};
use super::{driver_events, faults, queue, queue_hooks, real, scratch, signal_hooks, standby};

use crate::process::{self, guarded, lock};
use crate::subscribers::recorder::Caveat;
use crate::subscribers::{self, c_api, recorder, tools};
use crate::sys::elf;

static TABLES: Mutex<Option<Tables>> = Mutex::new(None);

/// Has ROCm 6 and later call `OnLoad` even if the program has overwritten `HSA_TOOLS_LIB`.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 1050;

/// The runtimes of AMD's own builds offer their tables here first. A taker would keep `OnLoad`
/// from coming, and two tools on one queue get each other's times wrong, so we decline for all.
#[unsafe(no_mangle)]
extern "C" fn rocprofiler_register_library_api_table() -> i32 {
    const NO_TOOLS: i32 = 1;
    guarded(c_api::report_unserved);
    NO_TOOLS
}

/// With tools and no launcher, it is for us to have the runtime call [`OnLoad`].
pub fn invite_runtime() {
    let Some(path) = elf::own_path() else { return };
    let path = [b"\"", path, b"\""].concat();
    let others = env::var_os("HSA_TOOLS_LIB").unwrap_or_default();
    let is_listed = others.as_bytes().starts_with(&path);
    let list = [&path, others.as_bytes()].join(&b' ');
    // SAFETY: this runs as the library is loaded, which for a preloaded one is before any thread.
    unsafe {
        if !is_listed {
            env::set_var("HSA_TOOLS_LIB", OsStr::from_bytes(list.trim_ascii_end()));
        }
        env::set_var("HSA_TOOLS_DISABLE_REGISTER", "1");
    }
}

/// Whether the runtime was up before this library was loaded, so that [`OnLoad`] will not come.
pub fn has_started_without_us() -> bool {
    type GetInfo = unsafe extern "C" fn(u32, *mut u16) -> Status;
    const VERSION_MAJOR: u32 = 0;
    // SAFETY: this is the function's type and the attribute's size. Before `hsa_init` it only fails.
    let is_up = |address| unsafe {
        std::mem::transmute::<usize, GetInfo>(address)(VERSION_MAJOR, &mut 0) == SUCCESS
    };
    !super::has_loaded() && elf::find_earlier("hsa_system_get_info").is_some_and(is_up)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(root: *mut Version) -> bool {
    // SAFETY: the runtime passes its root table.
    guarded(|| unsafe { attach(root) });
    true
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    if is_active() {
        guarded(collector::shut_down);
        ACTIVE.store(false, Release);
    }
}

unsafe fn attach(root: *mut Version) {
    if is_active() {
        return;
    }
    HAS_LOADED.store(true, Relaxed);
    tools::start_last();
    c_api::report_unserved();
    let tracing = subscribers::wanted();
    if tracing == Tracing::NOTHING && tools::count() == 0 {
        return;
    }
    // SAFETY: the caller's promise.
    let Some(tables) = (unsafe { Tables::new(root) }) else {
        let warning = "the HSA runtime's tables have a layout that this release does not know, so no GPU work will be seen";
        subscribers::announce(&Notice::Warning(warning.into()));
        return process::report(Sighting::RuntimeRefused);
    };
    tables.save_originals(&hooks(tracing));
    agents::discover();
    super::kept_code::link_runtime();
    if recorder::wanted().has(Tracing::SCRATCH) && tables.slot(Table::Tools, 0).is_none() {
        process::tally(Tally::ScratchUnsupported);
    }
    *lock(&TABLES) = Some(tables);
    ACTIVE.store(true, Release);
    watch(Tracing::NOTHING);
    driver_events::start();
    standby::start();
    if recorder::prepared() != Tracing::NOTHING {
        faults::listen();
    }
    if tracing.has(Tracing::KERNELS | Tracing::COPIES | Tracing::KFD) {
        collector::start();
    }
    if recorder::wanted().has(Tracing::KERNELS | Tracing::COPIES) && hip_has_worker_threads() {
        recorder::note(
            Caveat::NoDirectDispatch,
            "process(es) ran with AMD_DIRECT_DISPATCH=0, where threads of HIP's own submit the work: \
             kernels and copies have their times, but no HIP call, stream or range",
        );
    }
    process::report(Sighting::RuntimeHooked);
}

/// Whether HIP hands each command to a thread of its stream. Nothing that we can see travels with it.
fn hip_has_worker_threads() -> bool {
    // HIP takes `true` and any number but 0 for yes.
    let is_on =
        |value: &str| value == "true" || value.trim().parse().is_ok_and(|number: i64| number != 0);
    env::var("AMD_DIRECT_DISPATCH").is_ok_and(|value| !value.is_empty() && !is_on(&value))
        && elf::find_other("hipInit").is_some()
}

/// Watches what is wanted now, and `also`. Returns what that is.
pub fn watch(also: Tracing) -> Tracing {
    let mut watched = subscribers::wanted_now() | also;
    // The queues of a program that may be counted on are shadows, which need us at all times.
    if subscribers::wanted().has(Tracing::COUNTERS) {
        watched = watched | Tracing::KERNELS;
    }
    if watched.has(Tracing::COPIES) {
        // SAFETY: the runtime is up.
        unsafe { real::async_copy_enable(true) };
    }
    // A queue is followed only while its doorbell is hooked.
    if !watched.has(Tracing::KERNELS) {
        queue::follow_all(false);
    }
    lock(&TABLES)
        .iter()
        .for_each(|tables| tables.install(&hooks(subscribers::wanted()), &hooks(watched)));
    if watched.has(Tracing::KERNELS) {
        queue::follow_all(true);
    }
    watched
}

fn hooks(watched: Tracing) -> Vec<Hook> {
    let ever = subscribers::wanted();
    let groups = [
        (
            ever.has(Tracing::KERNELS | Tracing::SCRATCH | Tracing::COPIES),
            queue_hooks::lifetime_hooks(),
        ),
        (ever.has(Tracing::KERNELS), queue_hooks::index_hooks()),
        (ever.has(Tracing::COUNTERS), queue_hooks::shadow_hooks()),
        (
            ever.has(Tracing::KERNELS) || tools::count() > 0,
            code::hooks(),
        ),
        (
            watched.has(Tracing::KERNELS | Tracing::COPIES),
            signal_hooks::hooks(),
        ),
        (watched.has(Tracing::COPIES), copies::hooks()),
        (watched.has(Tracing::ALLOCATIONS), allocations::hooks()),
        (watched.has(Tracing::SCRATCH), scratch::hooks()),
    ];
    groups
        .into_iter()
        .filter(|group| group.0)
        .flat_map(|group| group.1)
        .collect()
}
