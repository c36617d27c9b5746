//! Ties each kernel of OpenCL to the call that enqueued it.
//!
//! ROCm's OpenCL has a thread for each command queue, which submits its commands in order. Nothing that we
//! can see travels with a command, so a dispatch is given the oldest waiting call with its kernel's name.
//! Until its thread is known to serve one queue, a call with its width goes first.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::record::{Origin, label};

use crate::process::lock;
use crate::subscribers::recorder;
use crate::sys::elf;

const GET_INFO: &str = "clGetKernelInfo";
const FUNCTION_NAME: u32 = 0x1190;

static IS_WAITING: AtomicBool = AtomicBool::new(false);
/// The labels of kernels' names, by our numbers for them.
static NAMES: Mutex<BTreeMap<u32, u64>> = Mutex::new(BTreeMap::new());
/// By their numbers as streams.
static QUEUES: Mutex<BTreeMap<u32, CommandQueue>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct CommandQueue {
    /// Each with the label of its kernel and the width of its grid.
    calls: VecDeque<(u64, Origin, u64)>,
    /// The thread that last submitted one of them.
    worker: u32,
}

pub fn is_in_use() -> bool {
    recorder::prepared().has(Tracing::OPENCL) && elf::find_other(GET_INFO).is_some()
}

pub fn note_kernel(number: u32, symbol: &[u8]) {
    lock(&NAMES).insert(number, label(symbol.strip_suffix(b".kd").unwrap_or(symbol)));
}

fn name_of(kernel: u64) -> Option<u64> {
    type GetInfo = unsafe extern "C" fn(u64, u32, usize, *mut u8, *mut usize) -> i32;
    let mut length = 0;
    // SAFETY: this is the function's type, the kernel is the one that the program is about to pass
    // to the same library, and the name has the room that is given.
    unsafe {
        let get_info = mem::transmute::<usize, GetInfo>(crate::api::real_function(GET_INFO)?);
        get_info(kernel, FUNCTION_NAME, 0, ptr::null_mut(), &mut length);
        let mut name = vec![0; length];
        get_info(
            kernel,
            FUNCTION_NAME,
            length,
            name.as_mut_ptr(),
            &mut length,
        );
        Some(label(name.strip_suffix(&[0])?))
    }
}

/// A call is about to enqueue this kernel. `sizes` is the address of its grid's, or 0 for a task.
pub fn expect(kernel: u64, sizes: u64, origin: Origin) {
    let width = || {
        // SAFETY: the program is about to pass this array to OpenCL, which reads it unless it is null.
        let first = unsafe { (sizes as *const u64).as_ref() };
        first.copied().unwrap_or(1)
    };
    if let Some(name) = recorder::wanted()
        .has(Tracing::KERNELS)
        .then(|| name_of(kernel))
        .flatten()
    {
        lock(&QUEUES)
            .entry(origin.stream)
            .or_default()
            .calls
            .push_back((name, origin, width()));
        IS_WAITING.store(true, Relaxed);
    }
}

/// The call has failed.
pub fn cancel(correlation: u64) {
    lock(&QUEUES)
        .values_mut()
        .for_each(|queue| queue.calls.retain(|call| call.1.correlation != correlation));
}

pub fn forget_calls() {
    lock(&QUEUES).clear();
    IS_WAITING.store(false, Relaxed);
}

/// Who asked for a dispatch that `submitter` wrote.
#[inline]
pub fn origin(kernel: u32, width: u32, submitter: Origin) -> Origin {
    if IS_WAITING.load(Relaxed) {
        claim(kernel, width, submitter.tid).unwrap_or(submitter)
    } else {
        submitter
    }
}

#[cold]
fn claim(kernel: u32, width: u32, worker: u32) -> Option<Origin> {
    let (name, mut queues) = (*lock(&NAMES).get(&kernel)?, lock(&QUEUES));
    let waiting = queues
        .values_mut()
        .filter_map(|queue| Some((queue.calls.iter().position(|call| call.0 == name)?, queue)));
    let (position, queue) = waiting.min_by_key(|(position, queue)| {
        (
            queue.worker != worker,
            queue.calls[*position].2 != u64::from(width),
            *position,
            queue.worker != 0,
            queue.calls[*position].1.correlation,
        )
    })?;
    queue.worker = worker;
    // The calls before it have ended without a dispatch.
    queue
        .calls
        .drain(..=position)
        .next_back()
        .map(|call| call.1)
}
