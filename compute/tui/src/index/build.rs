//! Sorts the records of a trace into rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rocprof_events::{Activity, Span};
use rocprof_run::{Gpu, ProcessId, RowId, Run, Selection, SpanId, SpanRef, SparseColumn};

use super::{Event, Gauge, Index, Kind, Levels, Row};

/// Spans that nest deeper share the last row.
const MOST_DEPTHS: usize = 12;

/// Of more streams or threads than this, all but those with the most time share their rows.
const MOST_APART: usize = 8;

/// Those that get rows of their own, the most time first, and the number of the others.
fn main_ones<K: Ord + Copy>(spans: impl Iterator<Item = (K, Span)>) -> (Vec<K>, usize) {
    let mut totals: BTreeMap<K, u64> = BTreeMap::new();
    for (key, span) in spans {
        let total_ns = totals.entry(key).or_default();
        *total_ns = total_ns.saturating_add(span.duration_ns().unwrap_or(0));
    }
    let mut totals: Vec<(K, u64)> = totals.into_iter().collect();
    totals.sort_by_key(|&(_, total_ns)| Reverse(total_ns));
    let kept = if totals.len() > MOST_APART {
        MOST_APART - 1
    } else {
        totals.len()
    };
    (
        totals[..kept].iter().map(|&(key, _)| key).collect(),
        totals.len() - kept,
    )
}

/// What a row of a GPU's work is of, in the order of the rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Stream(u64),
    /// For the default stream, and for traces that do not know streams.
    Queue(u64),
    Others,
    Copies,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Process,
    Thread(u32),
    Others,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layer {
    Ranges,
    Calls,
    Running,
    Waiting,
}

/// The rows of one stream or thread. A span goes to the first in which it has room.
#[derive(Default)]
struct Stack(Vec<Depth>);

#[derive(Default)]
struct Depth {
    events: Vec<Event>,
    free_from_ns: u64,
}

impl Stack {
    fn add(&mut self, event: Event, start_ns: u64, free_from_ns: u64) {
        let has_room = self
            .0
            .iter()
            .position(|depth| depth.free_from_ns <= start_ns);
        let at = has_room.unwrap_or(self.0.len()).min(MOST_DEPTHS - 1);
        if at == self.0.len() {
            self.0.push(Depth::default());
        }
        self.0[at].events.push(event);
        self.0[at].free_from_ns = free_from_ns;
    }

    fn into_rows(
        self,
        mut title: String,
        kind: Kind,
        gpu: Option<u32>,
    ) -> impl Iterator<Item = Row> {
        self.0.into_iter().map(move |depth| Row {
            gpu,
            ..Row::new(std::mem::take(&mut title), kind, depth.events)
        })
    }
}

impl Row {
    fn new(title: String, kind: Kind, mut events: Vec<Event>) -> Self {
        events.shrink_to_fit();
        Self {
            title,
            kind,
            gpu: None,
            events,
            after: Vec::new(),
            active_ns: 0..0,
            gauge: None,
            levels: Levels::default(),
        }
    }

    fn heading(title: String) -> Self {
        Self::new(title, Kind::Heading, Vec::new())
    }
}

impl Index {
    /// Of the selected processes. `None` if `goes_on` said to stop.
    pub fn new(run: Arc<Run>, selection: &Selection, goes_on: impl Fn() -> bool) -> Option<Self> {
        let processes = run.processes.with_ids();
        let selected = processes.filter(|(_, process)| selection.has_process(process));
        let mut index = Self {
            processes: selected.map(|(id, _)| id).collect(),
            first_launched: SparseColumn::default(),
            kernel_rows: vec![None; run.kernels.len()],
            rows: Vec::new(),
            critical_path: None,
            run,
        };
        let mut rows = Vec::new();
        for &process in &index.processes {
            index.process_rows(process, &mut rows);
            goes_on().then_some(())?;
        }
        index.kernel_rows(&mut rows);
        for row in &mut rows {
            let levels = Levels::new(row.events.len(), index.spans(row).span);
            row.levels = levels;
            goes_on().then_some(())?;
        }
        index.rows = rows;
        index.link();
        Some(index)
    }

    pub fn show_critical_path(&mut self, spans: &[SpanId]) {
        let mut events = Vec::from_iter(spans.iter().copied().map(Event::Span));
        events.sort_by_key(|&event| self.span(event).start);
        let mut row = Row::new("critical path".to_owned(), Kind::Path, events);
        let levels = Levels::new(row.events.len(), self.spans(&row).span);
        row.levels = levels;
        self.critical_path = Some(row);
    }

    fn process_rows(&self, id: ProcessId, rows: &mut Vec<Row>) {
        let (run, process) = (&*self.run, &self.run.processes[id]);
        if run.processes.len() > 1 {
            let title = format!("{} {}", process.label(), process.info.host);
            rows.push(Row::heading(title.trim_end().to_owned()));
        }
        for gpu in &process.gpus {
            self.gpu_rows(gpu, rows);
        }
        // Only the oldest of each queue: the rest stands behind it.
        let oldest = run.in_flight(process).filter(|span| {
            span.argument("position")
                .is_none_or(|position| position.number() == Some(1.0))
        });
        for (title, spans) in [
            ("in flight", Vec::from_iter(oldest)),
            ("driver", run.driver_events(process).collect()),
        ] {
            let mut stack = Stack::default();
            for event in spans.into_iter().map(|span| Event::Span(span.id())) {
                stack.add(event, self.span(event).start, self.span(event).end);
            }
            rows.extend(stack.into_rows(title.to_owned(), Kind::Ranges, None));
        }
        let spans = run.spans(process.calls).chain(run.spans(process.ranges));
        let of_spans = spans.filter_map(|span| Some((span.thread()?, span.times())));
        let running = (process.stacks.iter()).filter(|sample| sample.activity == Activity::Running);
        let (main, others) =
            main_ones(of_spans.chain(running.map(|sample| (sample.tid, sample.span))));
        let owner = |tid| {
            if main.contains(&tid) {
                Owner::Thread(tid)
            } else {
                Owner::Others
            }
        };
        let mut threads: BTreeMap<(Owner, Layer), Stack> = BTreeMap::new();
        let mut add = |owner: Owner, layer: Layer, event: Event| {
            let (span, stack) = (self.span(event), threads.entry((owner, layer)).or_default());
            stack.add(event, span.start, span.end);
        };
        for (layer, spans) in [
            (Layer::Calls, process.calls),
            (Layer::Ranges, process.ranges),
        ] {
            for span in run.spans(spans) {
                add(
                    span.thread().map_or(Owner::Process, owner),
                    layer,
                    Event::Span(span.id()),
                );
            }
        }
        for (at, sample) in (0..).zip(&process.stacks) {
            let layer = match sample.activity {
                Activity::Running => Layer::Running,
                _ if main.contains(&sample.tid) => Layer::Waiting,
                // Threads that never work would only fill the screen with their waits.
                _ => continue,
            };
            add(owner(sample.tid), layer, Event::Sample(id, at));
        }
        for ((owner, layer), stack) in threads {
            let (noun, kind) = match layer {
                Layer::Ranges => ("ranges", Kind::Ranges),
                Layer::Calls => ("thread", Kind::Calls),
                Layer::Running => ("CPU", Kind::Samples),
                Layer::Waiting => ("waits", Kind::Samples),
            };
            let title = match owner {
                Owner::Process => noun.to_owned(),
                Owner::Thread(tid) => format!("{noun} {tid}"),
                Owner::Others => format!("{noun}, {others} more"),
            };
            rows.extend(stack.into_rows(title, kind, None));
        }
        for readings in &process.gauges {
            let gauge = Some(Gauge::new(readings, process)).filter(|gauge| gauge.greatest > 0.0);
            if gauge.is_some() {
                rows.push(Row {
                    gauge,
                    ..Row::new(readings.name.clone(), Kind::Gauge, Vec::new())
                });
            }
        }
    }

    fn gpu_rows(&self, gpu: &Gpu, rows: &mut Vec<Row>) {
        let mut gaps = Row::new(format!("GPU {}", gpu.id), Kind::Gpu, Vec::new());
        gaps.gpu = Some(gpu.id);
        let line = |work: SpanRef<'_>| match work.stream().map(|stream| (stream.id.0, stream.queue))
        {
            Some((0, Some(queue))) => Line::Queue(queue.0),
            Some((stream, Some(_))) => Line::Stream(stream),
            _ => Line::Copies,
        };
        let lines = self
            .run
            .spans(gpu.work)
            .map(|work| (line(work), work.times()));
        let (main, others) = main_ones(lines.filter(|(line, _)| *line != Line::Copies));
        let mut streams: BTreeMap<Line, Stack> = BTreeMap::new();
        let mut last = None;
        for work in self.run.spans(gpu.work) {
            let event = Event::Span(work.id());
            let span = self.span(event);
            let key = Some(line(work))
                .filter(|line| *line == Line::Copies || main.contains(line))
                .unwrap_or(Line::Others);
            // Neighbours in a queue often overlap a little, which is not worth another row.
            let middle_ns = span.start.midpoint(span.end);
            streams
                .entry(key)
                .or_default()
                .add(event, span.start, middle_ns);
            if work.duration_ns().is_none() {
                continue;
            }
            match last {
                None => gaps.active_ns = span.start..span.start,
                Some(last) if span.start > gaps.active_ns.end => {
                    gaps.events.push(event);
                    gaps.after.push(last);
                }
                Some(_) => {}
            }
            if span.end >= gaps.active_ns.end {
                (gaps.active_ns.end, last) = (span.end, Some(work.id()));
            }
        }
        if streams.is_empty() {
            return;
        }
        rows.push(gaps);
        let mut streams = Vec::from_iter(streams);
        if others > 0 {
            streams.sort_by_key(|(own, _)| {
                main.iter()
                    .position(|line| line == own)
                    .unwrap_or(MOST_APART)
            });
        }
        for (line, stack) in streams {
            let title = match line {
                Line::Stream(number) => format!(" stream {number}"),
                Line::Queue(number) => format!(" queue {number}"),
                Line::Others => format!(" {others} more"),
                Line::Copies => " copies".to_owned(),
            };
            rows.extend(stack.into_rows(title, Kind::Work, Some(gpu.id)));
        }
    }

    /// The most time first.
    fn kernel_rows(&mut self, rows: &mut Vec<Row>) {
        let mut kernels = vec![(0_u64, Vec::new()); self.run.kernels.len()];
        let gpus = self.gpus().count();
        for work in self.gpus().flat_map(|gpu| self.run.spans(gpu.work)) {
            if let Some(kernel) = work.kernel() {
                let (total_ns, events) = &mut kernels[kernel.index()];
                *total_ns = total_ns.saturating_add(work.duration_ns().unwrap_or(0));
                events.push(Event::Span(work.id()));
            }
        }
        let used = kernels
            .into_iter()
            .enumerate()
            .filter(|(_, (_, events))| !events.is_empty());
        let mut used: Vec<_> = used.collect();
        used.sort_by_key(|(_, (total_ns, _))| Reverse(*total_ns));
        if !used.is_empty() {
            let title = if gpus > 1 {
                "By kernel, on all GPUs"
            } else {
                "By kernel"
            };
            rows.push(Row::heading(title.to_owned()));
        }
        for (kernel, (_, mut events)) in used {
            if gpus > 1 {
                events.sort_by_cached_key(|&event| (self.span(event).start, event));
            }
            self.kernel_rows[kernel] = Some(rows.len());
            rows.push(Row::new(String::new(), Kind::Kernel(kernel), events));
        }
    }

    fn link(&mut self) {
        let mut first_launched = SparseColumn::<Option<_>>::default();
        for work in self.gpus().flat_map(|gpu| self.run.spans(gpu.work)) {
            if let Some(call) = work.launch()
                && first_launched.get(call.id()).is_none()
            {
                first_launched.set(call.id(), Some(work.id()));
            }
        }
        self.first_launched = first_launched;
    }

    fn gpus(&self) -> impl Iterator<Item = &Gpu> {
        (self.processes.iter()).flat_map(|&id| &self.run.processes[id].gpus)
    }
}
