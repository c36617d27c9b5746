//! Makes the graph of a process from its spans.

use foldhash::{HashMap, HashSet};
use rocprof_events::Span;
use rocprof_run::{Category, Run, SpanId, SpanRef, Stream};

use super::{Call, CallAt, Graph, Step, Wait, Work, WorkAt};
use crate::traces::analysis::gaps::began_late;
use crate::traces::analysis::scope::Part;

/// What PyTorch's profiler adds for each operator and each call. Six programs on an NVIDIA H200 with
/// PyTorch 2.11 gave from 3.3 to 7 us.
const OVERHEAD_NS: f64 = 5000.0;

impl<'a> Graph<'a> {
    /// Of what starts in `window`, and the work launched there. `steps` has the work of each step, from the one before the steady ones.
    pub fn new(
        run: &'a Run,
        part: &Part<'a>,
        window: Span,
        steps: &[Vec<SpanRef<'a>>],
    ) -> Option<Self> {
        let launched = |work: &SpanRef<'_>| work.launch().unwrap_or(*work).times().start_ns;
        let late = Span {
            end_ns: u64::MAX,
            ..window
        };
        let works = part
            .gpus
            .iter()
            .flat_map(|gpu| run.spans(run.starting_in(gpu.work, late)));
        let is_inside = |work: &SpanRef<'_>| launched(work) < window.end_ns;
        let mut works =
            Vec::from_iter(works.filter(|work| work.duration_ns().is_some() && is_inside(work)));
        works.sort_by_key(|work| work.times().start_ns);
        let threads: HashSet<u32> = works
            .iter()
            .filter_map(|work| work.launch()?.thread())
            .collect();
        let is_node = |call: &SpanRef<'_>| {
            call.is_outermost_call()
                && call.duration_ns().is_some()
                && threads.contains(&call.track().tid)
        };
        let calls = Vec::from_iter(
            run.spans(run.starting_in(part.process.calls, window))
                .filter(is_node),
        );
        let firsts = [calls.first(), Some(works.first()?)].into_iter().flatten();
        let origin_ns = firsts.map(|span| span.times().start_ns).min()?;

        let mut builder = Builder {
            origin_ns,
            began_late: window.start_ns > 0 || began_late(part.process, works.iter().copied()),
            graph: Self::bare(part, &calls, &works),
        };
        builder.order();
        builder.time_host(run, part);
        let are_waits_recorded = super::events::link(&mut builder.graph);
        builder.time_edges(are_waits_recorded);
        let mut graph = builder.graph;
        for work in &mut graph.works {
            work.end_ns = work.span.times().end_ns.saturating_sub(origin_ns) as f64;
            graph.recorded_ns = graph.recorded_ns.max(work.end_ns);
        }
        let places: HashMap<SpanId, WorkAt> = works.iter().map(|work| work.id()).zip(0..).collect();
        let placed = |step: &Vec<SpanRef<'_>>| {
            step.iter()
                .map(|work| places.get(&work.id()).copied())
                .collect()
        };
        graph.steps = steps.iter().filter_map(placed).collect();
        for (step, works) in (1..).zip(&graph.steps) {
            works
                .iter()
                .for_each(|&at| graph.works[at as usize].step = step);
        }
        for call in graph.works.iter().filter_map(|work| work.call) {
            graph.calls[call as usize].launches = true;
        }
        Some(graph)
    }

    fn bare(part: &Part<'_>, calls: &[SpanRef<'a>], works: &[SpanRef<'a>]) -> Self {
        fn number<K: Eq + std::hash::Hash>(known: &mut HashMap<K, usize>, key: K) -> usize {
            let next = known.len();
            *known.entry(key).or_insert(next)
        }
        // PyTorch hands the backward pass to another thread, and waits for it.
        let is_one_lane = part.process.has_operators;
        let (mut lanes, mut streams) = (HashMap::default(), HashMap::default());
        let call = |&span: &SpanRef<'a>| Call {
            span,
            lane: number(&mut lanes, span.thread().filter(|_| !is_one_lane)),
            before_ns: 0.0,
            own_ns: span.duration_ns().unwrap_or(0) as f64,
            wait: Wait::None,
            awaits: None,
            launches: false,
            overhead_ns: 0.0,
        };
        let places: HashMap<SpanId, CallAt> = calls.iter().map(|call| call.id()).zip(0..).collect();
        // Where streams have no numbers, their queues stand for them.
        let has_streams = part.process.info.is_pytorch
            || works
                .iter()
                .any(|work| work.stream().is_some_and(|stream| stream.id.0 != 0));
        let has_streams = has_streams || works.iter().any(|work| work.copy().is_some());
        // The branches of a graph run on further queues, under the number of its stream.
        let mut own_queues = HashMap::default();
        let mut key = |stream: Stream, work: SpanRef<'_>| {
            let is_branch = |queue: &_| {
                own_queues.entry((stream.node, stream.id)).or_insert(*queue) != queue
                    && work.launch().is_some_and(is_graph_launch)
            };
            let queue = match has_streams {
                true => stream.queue.filter(is_branch),
                false => stream.queue,
            };
            (stream.node, stream.id, queue)
        };
        let work = |&span: &SpanRef<'a>| Work {
            span,
            ns: span.duration_ns().unwrap_or(0) as f64,
            call: span
                .launch()
                .and_then(|call| places.get(&call.id()).copied()),
            stream: number(&mut streams, span.stream().map(|stream| key(stream, span))),
            step: 0,
            launch_ns: 0.0,
            held_until_ns: None,
            queue_ns: 0.0,
            waits_for: Vec::new(),
            has_inferred_waits: false,
            end_ns: 0.0,
        };
        Self {
            calls: calls.iter().map(call).collect(),
            works: works.iter().map(work).collect(),
            order: Vec::new(),
            lanes: lanes.len(),
            streams: streams.len(),
            steps: Vec::new(),
            spacing_ns: 0.0,
            recorded_ns: 0.0,
            processes: 1,
            meetings: Vec::new(),
        }
    }
}

pub(super) struct Builder<'a> {
    pub origin_ns: u64,
    /// Work that the graph lacks may be ahead of its first.
    pub began_late: bool,
    pub graph: Graph<'a>,
}

impl Builder<'_> {
    pub fn times(&self, span: SpanRef<'_>) -> [f64; 2] {
        let Span { start_ns, end_ns } = span.times();
        [start_ns, end_ns].map(|ns| ns.saturating_sub(self.origin_ns) as f64)
    }

    /// The GPU's clock may be a little behind the host's, so work is put no earlier than its call.
    fn order(&mut self) {
        let Graph { calls, works, .. } = &self.graph;
        let mut steps = Vec::with_capacity(2 * (calls.len() + works.len()));
        for (call, at) in calls.iter().zip(0..) {
            let Span { start_ns, end_ns } = call.span.times();
            steps.extend([
                (start_ns, 2, Step::Begin(at)),
                (
                    end_ns,
                    if end_ns == start_ns { 5 } else { 1 },
                    Step::Return(at),
                ),
            ]);
        }
        let mut last_ns = vec![0; self.graph.streams];
        for (work, at) in works.iter().zip(0..) {
            let called_ns = work
                .call
                .map_or(0, |call| calls[call as usize].span.times().start_ns);
            let start_ns = work
                .span
                .times()
                .start_ns
                .max(called_ns)
                .max(last_ns[work.stream]);
            let end_ns = work.span.times().end_ns.max(start_ns);
            last_ns[work.stream] = start_ns;
            steps.extend([
                (start_ns, 3, Step::Run(at)),
                (
                    end_ns,
                    if end_ns == start_ns { 4 } else { 0_u8 },
                    Step::Finish(at),
                ),
            ]);
        }
        // At one moment, what finishes comes first, then what returns, begins and runs.
        steps.sort_by_key(|&(ns, rank, _)| (ns, rank));
        self.graph.order = steps.into_iter().map(|(.., step)| step).collect();
    }

    fn time_host(&mut self, run: &Run, part: &Part<'_>) {
        let mut returned = vec![0.0; self.graph.lanes];
        let (ranges, is_slowed) = (
            part.process.ranges,
            part.process.info.is_pytorch && part.process.has_operators,
        );
        for at in 0..self.graph.calls.len() {
            let [start, end] = self.times(self.graph.calls[at].span);
            let call = &mut self.graph.calls[at];
            let last = std::mem::replace(&mut returned[call.lane], end);
            call.before_ns = start - last;
            if is_slowed && call.before_ns > 0.0 {
                let [start_ns, end_ns] = [last, start].map(|ns| self.origin_ns + ns as u64);
                let between = run.spans(run.starting_in(ranges, Span { start_ns, end_ns }));
                let events = 1 + between
                    .filter(|range| range.category() == Category::Operator)
                    .count();
                call.overhead_ns = (events as f64 * OVERHEAD_NS).min(call.before_ns * 0.6);
            }
        }
    }
}

pub(in crate::traces::analysis) fn is_graph_launch(call: SpanRef<'_>) -> bool {
    call.name().contains("GraphLaunch")
}

/// Only PyTorch's traces say so.
pub(in crate::traces::analysis) fn is_pageable(copy: SpanRef<'_>) -> bool {
    let name = copy.argument("name").and_then(|name| name.text());
    name.is_some_and(|name| name.contains("Pageable"))
}
