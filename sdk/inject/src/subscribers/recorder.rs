//! The first subscriber: it writes what the launcher asked for to the process's live file.
//!
//! Calls and markers are finished in place, so `api` and `markers` write those records themselves.

use std::sync::atomic::Ordering::Relaxed;

use rocprof_abi::descriptor::Resources;
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::definition::kind;
use rocprof_protocol::live::layout::header;
use rocprof_protocol::live::record::{Dispatch, Kind, dispatch};
use rocprof_protocol::tool::{Counts, Notice};

use crate::process::Run;
use crate::{launch_stack, process, thread};

#[inline]
pub fn wanted() -> Tracing {
    process::run().map_or(Tracing::NOTHING, Run::tracing)
}

/// What it wants, or on standby may come to want.
#[inline]
pub fn prepared() -> Tracing {
    process::run().map_or(Tracing::NOTHING, |run| run.prepared)
}

/// Whether work of this kind that begins now is to be recorded.
#[inline]
pub fn is_taking(work: Tracing) -> bool {
    wanted().has(work) && process::is_collecting()
}

/// Adds to a word of the header, from which the reader learns how much work is missing.
#[inline]
pub fn count(word: usize, change: i64) {
    if let Some(arena) = (change != 0).then(process::arena).flatten() {
        arena.header(word).fetch_add(change as u64, Relaxed);
    }
}

pub fn note_waiting(now_ns: u64) {
    if let Some(arena) = process::arena().filter(|_| unfinished() > 0) {
        arena.header(header::WAITED_NS).store(now_ns, Relaxed);
    }
}

/// How many recorded dispatches and copies have not been seen to finish.
pub fn unfinished() -> usize {
    let sum = |words: [usize; 2]| {
        process::arena().map_or(0, |arena| {
            words
                .map(|word| arena.header(word).load(Relaxed))
                .iter()
                .sum()
        })
    };
    let collected: u64 = sum([header::DISPATCHES_COLLECTED, header::COPIES_COLLECTED]);
    sum([header::DISPATCHES_SUBMITTED, header::COPIES_SUBMITTED]).saturating_sub(collected) as usize
}

/// Something that holds for the whole trace of a process, and that its reader is to know.
#[derive(Clone, Copy)]
pub enum Caveat {
    UnknownHipFunctions,
    UnknownRcclFunctions,
    NoDirectDispatch,
    SamplingFailed,
    NoDriverEvents,
    NoTargetRegions,
}

/// Stores the caveat as a notice with a count of 1, which `meaning` follows in the report.
pub fn note(caveat: Caveat, meaning: &str) {
    /// The sampler numbers its notices from 0.
    const FIRST_ID: u64 = 1 << 16;
    let name = match caveat {
        Caveat::UnknownHipFunctions => "unknown_hip_functions",
        Caveat::UnknownRcclFunctions => "unknown_rccl_functions",
        Caveat::NoDirectDispatch => "no_direct_dispatch",
        Caveat::SamplingFailed => "sampling_failed",
        Caveat::NoDriverEvents => "no_driver_events",
        Caveat::NoTargetRegions => "no_target_regions",
    };
    let texts = vec![name.into(), meaning.into()];
    thread::current().define(kind::NOTICE, FIRST_ID + caveat as u64, vec![1], texts);
}

#[inline(always)]
pub fn take(notice: &Notice<'_>, is_counted: bool) {
    let thread = thread::current();
    macro_rules! append {
        ($kind:ident, $detail:expr, $record:expr) => {{
            thread.write(|writer| writer.append_fixed(Kind::$kind, $detail, $record));
        }};
    }
    match *notice {
        Notice::Submitted(record) => {
            count(header::DISPATCHES_SUBMITTED, 1);
            if wanted().has(Tracing::LAUNCH_STACKS) {
                launch_stack::record(record);
            }
        }
        Notice::Dispatched(record) => match (is_counted, wanted().has(Tracing::ONLY_COUNTED)) {
            (false, true) => {}
            (false, false) => append!(Dispatch, 0, record),
            (true, false) => append!(Dispatch, dispatch::COUNTED, record),
            (true, true) => append!(Dispatch, dispatch::COUNTED | dispatch::UNTRACED, record),
        },
        Notice::Counts(counts) => write_counts(counts),
        Notice::Copying(..) => count(header::COPIES_SUBMITTED, 1),
        Notice::Copied(direction, record) => append!(Copy, direction, record),
        Notice::Allocation(detail, record) => append!(Allocation, detail, record),
        Notice::Scratch(detail, record) => append!(Scratch, detail, record),
        _ => define(notice),
    }
}

pub fn take_barrier(waits: bool, record: &Dispatch) {
    thread::current().write(|writer| writer.append_fixed(Kind::Barrier, waits.into(), record));
}

fn write_counts(counts: &Counts<'_>) {
    let thread = thread::current();
    let head = [thread.clock.now_ns(), counts.dispatch];
    // The first read goes last, which tells the reader that the dispatch has them all.
    for (read, samples) in counts.reads.iter().enumerate().rev() {
        let (detail, words) = (counts.group << 16 | read as u32, head.len() + samples.len());
        thread.write(|writer| {
            writer.append(Kind::Samples, detail, words, |body| {
                for (slot, &word) in body.iter().zip(head.iter().chain(samples.iter())) {
                    slot.store(word, Relaxed);
                }
            })
        });
    }
}

fn define(notice: &Notice<'_>) {
    let wide = |numbers: &[u32]| {
        numbers
            .iter()
            .map(|&number| u64::from(number))
            .collect::<Vec<_>>()
    };
    let (kind, id, numbers, texts) = match *notice {
        Notice::Agent(it) if prepared() != Tracing::NOTHING => {
            let numbers = [
                it.is_gpu.into(),
                it.gpu_id,
                it.pci_domain,
                it.pci_location,
                it.family,
            ];
            (
                kind::AGENT,
                it.number.into(),
                wide(&numbers),
                vec![it.name, it.product],
            )
        }
        Notice::Loaded(it) if prepared().has(Tracing::KERNELS) => {
            let numbers = vec![it.agent.into(), it.base, it.size, it.delta];
            (kind::CODE_OBJECT, it.id, numbers, vec![it.uri])
        }
        Notice::Kernel(it) if prepared().has(Tracing::KERNELS) => {
            let mut numbers = vec![it.agent.into(), it.code_object, it.address];
            numbers.extend(wide(&[
                it.kernarg_bytes,
                it.kernarg_alignment,
                it.lds_bytes,
                it.scratch_bytes,
            ]));
            if let Some(found) = it.descriptor.map(Resources::of) {
                numbers.extend(wide(&[found.rsrc1, found.rsrc3, found.code_properties]));
            }
            (kind::KERNEL, it.number.into(), numbers, vec![it.symbol])
        }
        Notice::CountingFailed(agent, cause) if prepared().has(Tracing::COUNTERS) => (
            kind::COUNTING_FAILURE,
            agent.into(),
            Vec::new(),
            vec![cause],
        ),
        _ => return,
    };
    let texts = texts.iter().map(|text| text.to_vec()).collect();
    thread::current().define(kind, id, numbers, texts);
}
