//! Works out from the recorded times what each call and each piece of work waited for, and how long after it.

use foldhash::HashMap;
use rocprof_run::Role;

use super::build::{Builder, is_graph_launch, is_pageable};
use super::{CallAt, Step, Wait, WorkAt};

/// A longer delay has a cause that the trace lacks. It is cut to this, and the replay falls short.
const DELAY_LIMIT_NS: f64 = 300_000.0;
/// A launch that takes long with this much work queued waits for room in the queue.
const FULL_QUEUE: usize = 500;
const CLOSE_NS: f64 = 20_000.0;
const SLOW_CALL_NS: f64 = 100_000.0;
/// Work without a call that starts this long after its queue was free came late.
const LATE_NS: f64 = 10_000.0;

fn median(mut values: Vec<f64>, otherwise: f64) -> f64 {
    match values.len() {
        0 => otherwise,
        count => *values.select_nth_unstable_by(count / 2, f64::total_cmp).1,
    }
}

impl Builder<'_> {
    /// For each launch of a graph, the streams that it ran on.
    fn branches(&self) -> HashMap<CallAt, Vec<usize>> {
        let mut branches: HashMap<CallAt, Vec<usize>> = HashMap::default();
        for work in &self.graph.works {
            let is_graph = |&call: &CallAt| is_graph_launch(self.graph.calls[call as usize].span);
            if let Some(streams) = work
                .call
                .filter(is_graph)
                .map(|call| branches.entry(call).or_default())
                && !streams.contains(&work.stream)
            {
                streams.push(work.stream);
            }
        }
        branches
    }

    /// The edge that a node waited for last has its recorded delay. Any other has the usual one.
    pub(super) fn time_edges(&mut self, are_waits_recorded: bool) {
        let (lanes, streams) = (self.graph.lanes, self.graph.streams);
        let (mut finished, mut queued) = (vec![f64::NEG_INFINITY; lanes], vec![0_usize; lanes]);
        let (mut ahead, mut done) = (vec![None::<WorkAt>; streams], vec![None::<WorkAt>; streams]);
        let (mut last_done, mut busy_until, mut has_waited) = (None::<WorkAt>, 0.0_f64, false);
        let mut own_copies: HashMap<CallAt, WorkAt> = HashMap::default();
        let branches = self.branches();
        let is_stream_wait =
            |&at: &CallAt| self.graph.calls[at as usize].span.role() == Role::StreamWait;
        let calls = 0..if are_waits_recorded {
            0
        } else {
            self.graph.calls.len() as CallAt
        };
        let stream_waits = Vec::from_iter(calls.filter(is_stream_wait));
        // A wrong time can put what was waited for after its wait.
        let mut has_run = vec![false; self.graph.works.len()];
        let (mut latencies, mut spacings, mut is_launch_last) =
            (Vec::new(), Vec::new(), vec![true; self.graph.works.len()]);
        for position in 0..self.graph.order.len() {
            let graph = &self.graph;
            let lane_of =
                |work: WorkAt| Some(graph.calls[graph.works[work as usize].call? as usize].lane);
            let end_of = |work: WorkAt| self.times(graph.works[work as usize].span)[1];
            match graph.order[position] {
                Step::Begin(at) => queued[graph.calls[at as usize].lane] += 1,
                Step::Run(at) => {
                    let work = &graph.works[at as usize];
                    let (start, previous) =
                        (self.times(work.span)[0], ahead[work.stream].replace(at));
                    let call_of = |work: WorkAt| graph.works[work as usize].call;
                    let last_call = previous.and_then(call_of);
                    // Each wait since the stream's last work is for one of the streams that finished last.
                    let [from, to] = [last_call, work.call]
                        .map(|call| stream_waits.partition_point(|&wait| Some(wait) < call));
                    let mut waits_for = work.waits_for.clone();
                    waits_for.retain(|&other| has_run[other as usize]);
                    let recorded = waits_for.len();
                    has_run[at as usize] = true;
                    if from < to {
                        waits_for.extend(done.iter().flatten().copied().filter(|&other| {
                            graph.works[other as usize].stream != work.stream
                                && call_of(other) < Some(stream_waits[to - 1])
                        }));
                        waits_for.sort_by(|&a, &b| end_of(b).total_cmp(&end_of(a)));
                        waits_for.truncate(to - from);
                    }
                    // A node of a graph, and what follows the graph, waits for what its other branches have finished.
                    let others = [last_call, work.call].into_iter();
                    let others = others.filter_map(|call| branches.get(&call?)).flatten();
                    let others = others.filter(|&&stream| stream != work.stream);
                    waits_for.extend(others.filter_map(|&stream| done[stream]));
                    let free_after = |others: &[WorkAt]| {
                        let ends = previous.iter().chain(others).map(|&other| end_of(other));
                        ends.fold(f64::NEG_INFINITY, f64::max)
                    };
                    // In a trace without calls, late work follows what finished last, and its gap keeps
                    // its length. So does work that was queued before the graph begins.
                    let was_queued = work
                        .span
                        .launch()
                        .is_some_and(|call| call.times().start_ns < self.origin_ns);
                    let is_late = start - free_after(&waits_for) > LATE_NS;
                    let follows =
                        last_done.filter(|_| is_late && (was_queued || graph.calls.is_empty()));
                    waits_for.extend(follows.filter(|&other| Some(other) != previous));
                    let free = free_after(&waits_for);
                    let called = work
                        .call
                        .map(|call| self.times(graph.calls[call as usize].span));
                    let (launch_ns, is_last) = match called {
                        // Work that follows its queue closely, while its call blocks, was waiting there.
                        Some([begun, returned]) => {
                            let is_last = free <= begun
                                || (free < returned
                                    && (start - free > CLOSE_NS || returned - begun < CLOSE_NS));
                            let explained = (start - begun).min(returned - begun + DELAY_LIMIT_NS);
                            latencies.extend(is_last.then_some(start - begun));
                            (explained, is_last)
                        }
                        // Other work without its call that came late is taken to be launched when it started.
                        None => (start, follows.is_none() && start - free > LATE_NS),
                    };
                    spacings.extend((!is_last && follows.is_none()).then_some(start - free));
                    let most_ns = follows.map_or(DELAY_LIMIT_NS, |_| f64::INFINITY);
                    if let Some(call) = work.call.filter(|_| work.span.copy().is_some()) {
                        own_copies.insert(call, at);
                    }
                    is_launch_last[at as usize] = is_last;
                    let work = &mut self.graph.works[at as usize];
                    // Until the host has waited for work of the graph, earlier work may hold a stream.
                    let may_be_held = self.began_late && previous.is_none() && !has_waited;
                    let is_held = called.is_some_and(|[_, returned]| {
                        start - returned.max(busy_until) > DELAY_LIMIT_NS
                    });
                    work.held_until_ns = (may_be_held && is_held).then_some(start);
                    busy_until = busy_until.max(start + work.ns);
                    work.has_inferred_waits = waits_for.len() > recorded;
                    (work.launch_ns, work.queue_ns, work.waits_for) =
                        (launch_ns, (start - free).min(most_ns), waits_for);
                }
                Step::Finish(at) => {
                    (done[graph.works[at as usize].stream], last_done) = (Some(at), Some(at));
                    if let Some(lane) = lane_of(at) {
                        finished[lane] = finished[lane].max(end_of(at));
                        queued[lane] = queued[lane].saturating_sub(1);
                    }
                }
                Step::Return(at) => {
                    let call = &graph.calls[at as usize];
                    let awaits = call
                        .awaits
                        .clone()
                        .filter(|all| all.iter().all(|&work| has_run[work as usize]));
                    let ends = awaits.iter().flatten().map(|&work| end_of(work));
                    let [begun, returned] = self.times(call.span);
                    let last = match awaits {
                        Some(_) => ends.fold(f64::NEG_INFINITY, f64::max).min(returned),
                        None => finished[call.lane],
                    };
                    let own = own_copies.remove(&at).filter(|&copy| {
                        let [start, end] = self.times(graph.works[copy as usize].span);
                        returned >= start.midpoint(end)
                            && (call.span.role() == Role::Copy
                                || is_pageable(graph.works[copy as usize].span)
                                || end - start > SLOW_CALL_NS)
                    });
                    let is_held = call.own_ns > SLOW_CALL_NS
                        && last > begun
                        && queued[call.lane] > FULL_QUEUE;
                    let waits = matches!(
                        call.span.role(),
                        Role::Synchronise | Role::Copy | Role::Free
                    ) || is_held;
                    let (wait, own_ns) = match own {
                        Some(copy) => (
                            Wait::Copy(copy, returned - end_of(copy)),
                            call.own_ns.min(5000.0),
                        ),
                        None if waits && last > begun => (
                            Wait::Finished(returned - last),
                            call.own_ns.min(returned - last),
                        ),
                        None if waits => (
                            Wait::Finished(call.own_ns.min(returned - last)),
                            call.own_ns,
                        ),
                        None => (Wait::None, call.own_ns),
                    };
                    if call.span.role() == Role::Synchronise {
                        has_waited |= last_done.is_some();
                        queued[call.lane] = 0;
                    }
                    let call = &mut self.graph.calls[at as usize];
                    (call.wait, call.own_ns, call.awaits) = (wait, own_ns, awaits);
                }
                Step::Meet(_) => {}
            }
        }
        let (latency_ns, spacing_ns) = (
            median(latencies, 0.0).min(10_000.0),
            median(spacings, 1000.0).clamp(0.0, 5000.0),
        );
        for (work, is_launch_last) in self.graph.works.iter_mut().zip(is_launch_last) {
            match (is_launch_last, work.call) {
                (true, _) => work.queue_ns = work.queue_ns.min(spacing_ns),
                (false, Some(_)) => work.launch_ns = work.launch_ns.min(latency_ns),
                (false, None) => work.launch_ns = 0.0,
            }
        }
        self.graph.spacing_ns = spacing_ns;
    }
}
