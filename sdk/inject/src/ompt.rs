//! OpenMP's target regions, through OMPT (OpenMP 5.1, chapter 4). The numbers are those of `omp-tools.h`.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{mem, ptr};

use rocprof_protocol::live::Tracing;

use crate::api::Announced;
use crate::process::guarded;
use crate::subscribers::recorder::{self, Caveat};
use crate::sys::elf;

const BEGIN: c_int = 1;
const END: c_int = 2;

/// We have asked for target regions, and have yet to hear of a device.
static IS_UNANSWERED: AtomicBool = AtomicBool::new(false);

/// The word that the runtime keeps for the tool from the start of an operation to its end.
pub type Data<'a> = Option<&'a AtomicU64>;
pub type Lookup =
    unsafe extern "C" fn(*const c_char) -> Option<unsafe extern "C" fn(c_int, *const ()) -> c_int>;
type Start = unsafe extern "C" fn(c_uint, *const c_char) -> *const Tool;

/// `ompt_start_tool_result_t`.
#[repr(C)]
pub struct Tool {
    initialize: unsafe extern "C" fn(Lookup, c_int, Data<'_>) -> c_int,
    finalize: extern "C" fn(Data<'_>),
    data: AtomicU64,
}

impl Tool {
    pub const fn new(initialize: unsafe extern "C" fn(Lookup, c_int, Data<'_>) -> c_int) -> Self {
        extern "C" fn finalize(_: Data<'_>) {}
        Self {
            initialize,
            finalize,
            data: AtomicU64::new(0),
        }
    }
}

/// A runtime takes one tool. That of a library which holds this one comes first, and then ours if it
/// was asked for. On standby the program's own has the place.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *const Tool {
    static TOOL: Tool = Tool::new(initialize);
    // SAFETY: both functions have this signature, and get the runtime's own arguments.
    let start = |found: Option<usize>| unsafe {
        mem::transmute::<usize, Start>(found?)(version, runtime).as_ref()
    };
    let ours = |tracing: Tracing| tracing.has(Tracing::OMPT).then_some(&TOOL);
    let has_named_tool = || std::env::var_os("OMP_TOOL_LIBRARIES").is_some();
    start(elf::find_own(b"rocprof_start_openmp_tool"))
        .or_else(|| ours(recorder::wanted()))
        .or_else(|| start(elf::find_next("ompt_start_tool")))
        .or_else(|| ours(recorder::prepared()).filter(|_| !has_named_tool()))
        .map_or(ptr::null(), ptr::from_ref)
}

/// # Safety
/// `lookup` is the runtime's, and each callback has the signature of its event.
pub unsafe fn set_callbacks(lookup: Lookup, callbacks: &[(c_int, *const ())]) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(set_callback) = lookup(c"ompt_set_callback".as_ptr()) else {
            return 0;
        };
        callbacks
            .iter()
            .for_each(|&(event, callback)| _ = set_callback(event, callback));
    }
    1
}

unsafe extern "C" fn initialize(lookup: Lookup, _: c_int, _: Data<'_>) -> c_int {
    IS_UNANSWERED.store(true, Relaxed);
    // SAFETY: the runtime passes its lookup function, and these are the signatures of the events.
    unsafe {
        set_callbacks(
            lookup,
            &[
                (12, on_device as _),
                (33, on_target as _),
                (34, on_data as _),
                (35, on_submit as _),
            ],
        )
    }
}

fn announce(endpoint: c_int, data: Data<'_>, name: &str, arguments: [u64; 6]) {
    guarded(|| {
        if endpoint & BEGIN != 0 {
            let call = recorder::is_taking(Tracing::OMPT)
                .then(|| Announced::begin(name, arguments))
                .flatten();
            data?.store(
                call.map_or(0, |call| Box::into_raw(Box::new(call)) as u64),
                Relaxed,
            );
        }
        if endpoint & END != 0 {
            let call = Some(data?.swap(0, Relaxed)).filter(|&call| call != 0)?;
            // SAFETY: the start of this operation put it there, on this thread.
            unsafe { Box::from_raw(call as *mut Announced) }.end();
        }
        Some(())
    });
}

/// LLVM reports no target region to a tool that does not ask for this event.
extern "C" fn on_device() {
    IS_UNANSWERED.store(false, Relaxed);
}

/// The library for offloading opens the runtime by a name that a distribution may keep off the search path.
pub fn report_unanswered() {
    if IS_UNANSWERED.load(Relaxed)
        && recorder::wanted().has(Tracing::OMPT)
        && crate::hsa::has_loaded()
        && elf::find_other("__tgt_register_lib").is_some()
    {
        recorder::note(
            Caveat::NoTargetRegions,
            "process(es) reported no OpenMP device; if they offloaded, put the folder of libomp.so in LD_LIBRARY_PATH",
        );
    }
}

extern "C" fn on_target(
    kind: u64,
    endpoint: c_int,
    device: u64,
    _: Data<'_>,
    _: Data<'_>,
    data: Data<'_>,
    code: u64,
) {
    announce(
        endpoint,
        data,
        "omp_target_emi",
        [kind, device, code, 0, 0, 0],
    );
}

extern "C" fn on_data(
    endpoint: c_int,
    _: Data<'_>,
    _: Data<'_>,
    data: Data<'_>,
    operation: u64,
    from: u64,
    from_device: u64,
    to: u64,
    to_device: u64,
    bytes: u64,
) {
    announce(
        endpoint,
        data,
        "omp_target_data_op_emi",
        [operation, from, from_device, to, to_device, bytes],
    );
}

extern "C" fn on_submit(endpoint: c_int, _: Data<'_>, data: Data<'_>, teams: u64) {
    announce(
        endpoint,
        data,
        "omp_target_submit_emi",
        [teams, 0, 0, 0, 0, 0],
    );
}
