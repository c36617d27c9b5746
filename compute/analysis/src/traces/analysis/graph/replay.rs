//! Works out when everything would happen after an edit.

use super::{CallAt, Edit, Graph, Step, Wait, WorkAt};

/// What a node waited for last.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Start,
    Begin(CallAt),
    Return(CallAt),
    Finish(WorkAt),
    /// The start of the last kernel to enter a collective.
    Run(WorkAt),
}

/// A time, with what set it.
pub(super) type Moment = (f64, Cause);

pub(in crate::traces::analysis) struct Replay {
    pub(super) begins: Vec<Moment>,
    pub(super) returns: Vec<Moment>,
    pub(super) starts: Vec<Moment>,
    pub(super) ends: Vec<f64>,
    /// The period of the median step.
    pub step_ns: Option<f64>,
    /// From the first call to the end of the last work.
    pub total_ns: f64,
}

const START: Moment = (0.0, Cause::Start);
const NEVER: Moment = (f64::NEG_INFINITY, Cause::Start);

fn later(a: Moment, b: Moment) -> Moment {
    if b.0 > a.0 { b } else { a }
}

fn after((ns, cause): Moment, delay_ns: f64) -> Moment {
    (ns + delay_ns, cause)
}

impl Graph<'_> {
    /// Whether the trace's profiler slowed the host in a way that a replay can take out.
    pub fn has_overhead(&self) -> bool {
        self.calls.iter().any(|call| call.overhead_ns > 0.0)
    }

    pub fn replay(&self, edit: &Edit, has_profiler: bool) -> Replay {
        let (mut begins, mut returns) =
            (vec![START; self.calls.len()], vec![START; self.calls.len()]);
        let (mut starts, mut ends) = (vec![START; self.works.len()], vec![0.0; self.works.len()]);
        // For each lane its last call, with when that began until it has returned.
        let mut lanes = vec![(START, None::<CallAt>); self.lanes];
        let (mut finished, mut free) = (vec![NEVER; self.lanes], vec![NEVER; 2 * self.streams]);
        for &step in &self.order {
            match step {
                Step::Begin(at) => {
                    let (call, share) = (
                        &self.calls[at as usize],
                        f64::from(edit.calls[at as usize].before),
                    );
                    let before_ns =
                        call.before_ns - if has_profiler { 0.0 } else { call.overhead_ns };
                    // A call of another thread of the lane may not have returned yet.
                    let (last, open) = lanes[call.lane];
                    let recorded =
                        |at: CallAt| self.calls[at as usize].span.times().start_ns as f64;
                    let before_ns = open.map_or(before_ns, |open| recorded(at) - recorded(open));
                    begins[at as usize] = after(last, before_ns.max(0.0) * share);
                    lanes[call.lane] = ((begins[at as usize].0, Cause::Begin(at)), Some(at));
                }
                Step::Run(at) => {
                    let (work, edit) = (&self.works[at as usize], edit.works[at as usize]);
                    let is_prompt = edit.is_prompt || edit.time == 0.0;
                    let [launch_ns, queue_ns] = match (edit.time == 0.0, is_prompt) {
                        (true, _) => [0.0; 2],
                        (false, true) => [work.launch_ns, work.queue_ns]
                            .map(|ns| ns.min(self.spacing_ns.min(1000.0))),
                        (false, false) => [work.launch_ns, work.queue_ns],
                    };
                    let called = work
                        .call
                        .map_or(START, |call| (begins[call as usize].0, Cause::Begin(call)));
                    let others = work.waits_for.iter().filter(|_| edit.waits_for_streams);
                    let other = others
                        .map(|&other| (ends[other as usize], Cause::Finish(other)))
                        .fold(NEVER, later);
                    let stream = &mut free[work.stream + self.streams * usize::from(edit.is_aside)];
                    let held = work.held_until_ns.map_or(NEVER, |ns| after(START, ns));
                    starts[at as usize] = later(
                        later(after(called, launch_ns), held),
                        after(later(*stream, other), queue_ns),
                    );
                    ends[at as usize] = starts[at as usize].0 + work.ns * f64::from(edit.time);
                    *stream = (ends[at as usize], Cause::Finish(at));
                }
                Step::Finish(at) => {
                    if let Some(call) = self.works[at as usize].call {
                        let last = &mut finished[self.calls[call as usize].lane];
                        *last = later(*last, (ends[at as usize], Cause::Finish(at)));
                    }
                }
                Step::Meet(at) => {
                    let meeting = &self.meetings[at as usize];
                    let entries = meeting.kernels.iter().map(|&(work, lead_ns)| {
                        (starts[work as usize].0 - lead_ns, Cause::Run(work))
                    });
                    let (entered_ns, last) = entries.fold(NEVER, later);
                    for &(work, lead_ns) in &meeting.kernels {
                        let edit = edit.works[work as usize];
                        if !matches!(last, Cause::Run(own) if own == work) {
                            starts[work as usize] = (entered_ns + lead_ns, last);
                        }
                        ends[work as usize] =
                            entered_ns + lead_ns + meeting.transfer_ns * f64::from(edit.time);
                        let stream = &mut free[self.works[work as usize].stream
                            + self.streams * usize::from(edit.is_aside)];
                        if matches!(stream.1, Cause::Finish(own) if own == work) {
                            stream.0 = ends[work as usize];
                        }
                    }
                }
                Step::Return(at) => {
                    let (call, edit) = (&self.calls[at as usize], edit.calls[at as usize]);
                    let share = f64::from(edit.own);
                    let waited = match call.wait {
                        Wait::Finished(ns) if edit.waits => {
                            let end = |&work: &WorkAt| (ends[work as usize], Cause::Finish(work));
                            let named = call
                                .awaits
                                .as_ref()
                                .map(|all| all.iter().map(end).fold(NEVER, later));
                            after(named.unwrap_or(finished[call.lane]), ns * share)
                        }
                        Wait::Copy(copy, ns) if edit.waits => {
                            (ends[copy as usize] + ns, Cause::Finish(copy))
                        }
                        _ => NEVER,
                    };
                    returns[at as usize] = later(
                        (
                            begins[at as usize].0 + call.own_ns * share,
                            Cause::Begin(at),
                        ),
                        waited,
                    );
                    let (last, open) = &mut lanes[call.lane];
                    if *open == Some(at) {
                        (*last, *open) = ((returns[at as usize].0, Cause::Return(at)), None);
                    }
                }
            }
        }
        let finish = |step: &Vec<WorkAt>| {
            step.iter()
                .map(|&work| ends[work as usize])
                .fold(0.0, f64::max)
        };
        let finishes = Vec::from_iter(self.steps.iter().map(finish));
        let mut periods =
            Vec::from_iter(finishes.windows(2).map(|pair| (pair[1] - pair[0]).max(0.0)));
        periods.sort_by(f64::total_cmp);
        let middle = |last: usize| periods[last / 2].midpoint(periods[last.div_ceil(2)]);
        let total_ns = ends.iter().copied().fold(0.0, f64::max);
        Replay {
            step_ns: periods.len().checked_sub(1).map(middle),
            total_ns,
            begins,
            returns,
            starts,
            ends,
        }
    }
}
