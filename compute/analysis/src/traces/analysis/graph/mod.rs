//! What waited for what in a process or a job, as a graph that can be edited and replayed.
//!
//! Its nodes are the calls of the threads that launch work, and that work. The calls' arguments say
//! which stream or event a wait is for. Without them the edge is inferred: a wait is for what had
//! been launched before it and had finished when it ended.

mod build;
mod delays;
mod edit;
mod events;
mod path;
mod ranks;
mod replay;

use rocprof_run::SpanRef;

pub(super) use build::{is_graph_launch, is_pageable};
pub(super) use edit::Edit;
pub(super) use replay::Replay;

/// Positions in [`Graph::calls`] and [`Graph::works`].
type CallAt = u32;
type WorkAt = u32;

pub(super) struct Graph<'a> {
    pub calls: Vec<Call<'a>>,
    pub works: Vec<Work<'a>>,
    /// In recorded order, in which everything follows what it waited for.
    order: Vec<Step>,
    lanes: usize,
    streams: usize,
    /// For each steady step and the one before them, the work that may end it.
    steps: Vec<Vec<WorkAt>>,
    /// The usual time from one piece of work to the next of its queue.
    spacing_ns: f64,
    /// What [`Replay::total_ns`] was in the trace.
    pub recorded_ns: f64,
    /// The calls and the work of each come after those of the one before. The steps are the first's.
    pub processes: usize,
    meetings: Vec<Meeting>,
}

impl Graph<'_> {
    /// Whether nothing says why its work came late. A window may have only work that was queued before it.
    pub fn lacks_calls(&self) -> bool {
        self.calls.is_empty() && self.works.iter().all(|work| work.span.launch().is_none())
    }
}

/// One collective, which ends on all ranks a fixed time after the last has entered it.
struct Meeting {
    /// Each rank's kernel, with how far its clock is ahead of the first's.
    kernels: Vec<(WorkAt, f64)>,
    transfer_ns: f64,
}

#[derive(Clone, Copy)]
enum Step {
    Begin(CallAt),
    Run(WorkAt),
    Finish(WorkAt),
    Return(CallAt),
    /// All kernels of a meeting have started.
    Meet(u32),
}

/// Times count from the graph's first.
pub(super) struct Call<'a> {
    pub span: SpanRef<'a>,
    /// The calls of a lane follow one another. It is a thread, or all of PyTorch's threads.
    pub lane: usize,
    /// The host's own time since the lane's last call.
    pub before_ns: f64,
    /// Its time without that in which it waited.
    pub own_ns: f64,
    pub wait: Wait,
    /// The work that it waits for, if its arguments say.
    awaits: Option<Box<[WorkAt]>>,
    pub launches: bool,
    /// What a profiler's recording of operators is taken to have added before it.
    pub overhead_ns: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    None,
    /// It returns so long after all work of its lane that had finished by then.
    Finished(f64),
    /// It returns so long after its own copy, or before it.
    Copy(WorkAt, f64),
}

pub(super) struct Work<'a> {
    pub span: SpanRef<'a>,
    pub ns: f64,
    pub call: Option<CallAt>,
    /// From 1, or 0 outside the steps that are replayed.
    pub step: usize,
    stream: usize,
    /// From the start of its call, or without one from the graph's.
    launch_ns: f64,
    /// From the graph's start, if it waited behind work that the graph lacks.
    held_until_ns: Option<f64>,
    /// From the end of what is ahead in its stream, and of what that was told to wait for.
    queue_ns: f64,
    /// The work of other streams.
    pub waits_for: Vec<WorkAt>,
    /// That was worked out from times.
    has_inferred_waits: bool,
    /// Its recorded end, from the graph's start.
    end_ns: f64,
}
