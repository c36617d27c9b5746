//! The entry points that the HSA runtime calls, and the patching of its tables.
#![allow(unsafe_code)]

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rocprof_abi::hsa::{SUCCESS, Status};
use rocprof_abi::table::{Table, Version};
use rocprof_protocol::live::layout::Tally;
use rocprof_protocol::live::{Sighting, Tracing};
use rocprof_protocol::tool::Notice;

use super::{ACTIVE, HAS_LOADED, Hook, agents, allocations, code, collector, copies, is_active};
use super::{queue_hooks, real, scratch, signal_hooks};
use crate::api::{self, FUNCTIONS};
use crate::process::{self, guarded};
use crate::subscribers::recorder::Caveat;
use crate::subscribers::{self, c_api, recorder, tools};
use crate::sys::elf;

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
    let hooks = hooks(tracing);
    tables.save_originals(&hooks);
    agents::discover();
    super::kept_code::link_runtime();
    if tracing.has(Tracing::COPIES) {
        // SAFETY: the runtime is up.
        unsafe { real::async_copy_enable(true) };
    }
    ACTIVE.store(true, Release);
    tables.install(&hooks);
    if recorder::wanted().has(Tracing::SCRATCH) && tables.slot(Table::Tools, 0).is_none() {
        process::tally(Tally::ScratchUnsupported);
    }
    if tracing.has(Tracing::KERNELS | Tracing::COPIES) {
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

fn hooks(tracing: Tracing) -> Vec<Hook> {
    let groups = [
        (
            Tracing::KERNELS | Tracing::SCRATCH | Tracing::COPIES,
            queue_hooks::lifetime_hooks(),
        ),
        (Tracing::KERNELS, queue_hooks::index_hooks()),
        (Tracing::COUNTERS, queue_hooks::shadow_hooks()),
        (Tracing::KERNELS | Tracing::COPIES, signal_hooks::hooks()),
        (Tracing::COPIES, copies::hooks()),
        (Tracing::ALLOCATIONS, allocations::hooks()),
        (Tracing::SCRATCH, scratch::hooks()),
    ];
    let wanted = groups.into_iter().filter(|(users, _)| tracing.has(*users));
    let mut hooks: Vec<_> = wanted.flat_map(|(_, hooks)| hooks).collect();
    if tracing.has(Tracing::KERNELS) || tools::count() > 0 {
        hooks.extend(code::hooks());
    }
    hooks
}

/// The runtime's tables, whose core and AMD layouts are known.
struct Tables(*mut Version);

/// The pointer at a position after a table's head.
fn entry(table: *mut Version, position: usize) -> *mut usize {
    table.wrapping_add(1).cast::<usize>().wrapping_add(position)
}

impl Tables {
    /// # Safety
    /// `root` is null or the runtime's root table.
    unsafe fn new(root: *mut Version) -> Option<Self> {
        // SAFETY: the caller's promise.
        let tables = unsafe { root.as_ref() }?
            .is_known_root()
            .then_some(Self(root))?;
        tables
            .slot(Table::Core, 0)
            .and(tables.slot(Table::Amd, 0))
            .and(Some(tables))
    }

    /// `None` unless this runtime has the slot, in a table that we know.
    fn slot(&self, table: Table, slot: usize) -> Option<*mut usize> {
        // SAFETY: the root's head says how many pointers follow it, each null or to a table.
        let (head, version) = unsafe {
            let listed = (table as usize) < (*self.0).slots();
            let head = listed.then(|| *entry(self.0, table as usize) as *mut Version)?;
            (head, *head.as_ref()?)
        };
        let position = table
            .position(version, slot)
            .filter(|_| table.is_known(version))?;
        Some(entry(head, position))
    }

    fn save_originals(&self, hooks: &[Hook]) {
        let stubs = FUNCTIONS.iter().map(|function| function.stub as usize);
        let mut ours: Vec<usize> = stubs.chain(hooks.iter().map(|&(.., hook)| hook)).collect();
        ours.sort_unstable();
        for table in [
            Table::Core,
            Table::Amd,
            Table::Finalizer,
            Table::Image,
            Table::Tools,
        ] {
            for slot in 0..real::SLOTS {
                // SAFETY: `slot` checks the table's bounds.
                let found = self.slot(table, slot).map_or(0, |entry| unsafe { *entry });
                // A second `hsa_init` may hand over tables that still hold what we put there.
                if ours.binary_search(&found).is_err() {
                    real::original(table, slot).store(found, Relaxed);
                }
            }
        }
    }

    /// Puts each hook over its original, and the stub of each traced function over both.
    fn install(&self, hooks: &[Hook]) {
        // The tools table holds callbacks, which are null until a tool sets them.
        let usable = |table, slot| {
            let exists = table == Table::Tools || real::original(table, slot).load(Relaxed) != 0;
            self.slot(table, slot).filter(|_| exists)
        };
        for &(table, slot, hook) in hooks {
            if let Some(entry) = usable(table, slot) {
                // SAFETY: the runtime lets tools write its tables during `OnLoad`.
                unsafe { *entry = hook };
            }
        }
        for (row, function) in FUNCTIONS.iter().enumerate() {
            let traced = function.slot.filter(|_| api::needs_wrapper(row));
            if let Some(entry) = traced.and_then(|(table, slot)| usable(table, slot)) {
                let stub = function.stub as usize;
                // SAFETY: as above.
                unsafe {
                    if *entry != stub {
                        api::set_target(row, *entry);
                        *entry = stub;
                    }
                }
            }
        }
    }
}
