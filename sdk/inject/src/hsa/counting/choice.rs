//! Which dispatches the recorder counts, and with which of its groups.
//!
//! That must be known as a dispatch is submitted, so names are matched here in the program, once
//! for each kernel as it is loaded.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Mutex, Once, OnceLock};

use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::definition::kind;
use rocprof_protocol::request::{Counting, Selector};

use crate::process::{self, lock};
use crate::{subscribers, thread};

/// By our own numbers for kernels.
static COLLECTIVES: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

struct Request {
    counting: Counting,
    /// With what it knows each kernel by, in the order of our own numbers.
    selector: Mutex<(Selector, Vec<Option<usize>>)>,
}

fn request() -> Option<&'static Request> {
    static REQUEST: OnceLock<Option<Request>> = OnceLock::new();
    let read = || {
        let run = process::run().filter(|run| run.prepared.has(Tracing::COUNTERS))?;
        let text = fs::read(run.control.folder().join(Counting::FILE_NAME)).ok()?;
        let counting: Counting = serde_json::from_slice(&text).ok()?;
        let selector = Mutex::new((Selector::new(&counting.selection).ok()?, Vec::new()));
        Some(Request { counting, selector })
    };
    REQUEST.get_or_init(read).as_ref()
}

/// What the recorder is to count, if anything.
pub fn requested() -> Option<&'static Counting> {
    request().map(|request| &request.counting)
}

pub fn note_kernel(kernel: u32, symbol: &[u8]) {
    if !subscribers::wanted().has(Tracing::COUNTERS) && request().is_none() {
        return;
    }
    let mut name = String::from_utf8_lossy(symbol);
    if rocprof_text::is_collective(&name) {
        lock(&COLLECTIVES).insert(kernel);
    }
    if let Some(request) = request() {
        let selection = &request.counting.selection;
        if selection.needs_names() {
            name = selection.kernel_names.show(&name).into();
        }
        let (selector, kernels) = &mut *lock(&request.selector);
        kernels.resize(kernels.len().max(kernel as usize + 1), None);
        kernels[kernel as usize] = selector.kernel(&name);
    }
}

pub fn is_collective(kernel: u32) -> bool {
    lock(&COLLECTIVES).contains(&kernel)
}

/// Which of the recorder's `groups` this dispatch is to be counted with, if it is selected.
///
/// A collective waits for kernels of other ranks, which may be waiting for their turn. So it is
/// counted only if the user asked for it by name.
pub(super) fn group_for(id: u64, kernel: u32, gpu: &super::Gpu) -> Option<u32> {
    let request = request()?;
    let (earlier, is_left_out) = {
        let (selector, kernels) = &mut *lock(&request.selector);
        let earlier = selector.choose((*kernels.get(kernel as usize)?)?, gpu.node, id)?;
        (earlier, is_collective(kernel) && !selector.names_kernels())
    };
    if is_left_out {
        static TOLD: Once = Once::new();
        TOLD.call_once(tell_of_collectives);
        return None;
    }
    Some((earlier / request.counting.interval.max(1) % gpu.recorder_groups as u64) as u32)
}

fn tell_of_collectives() {
    let texts = [
        "uncounted_collectives",
        "or more collectives were not counted, as they wait for other ranks; a kernel filter that names them counts them",
    ];
    thread::current().define(kind::NOTICE, 0, vec![1], texts.map(Vec::from).into());
}
