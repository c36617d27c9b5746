//! A trace at a glance: for each lane, what filled most of each slice of the window.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rocprof_analysis::traces::Report;
use rocprof_run::{KernelId, Process, Run, Selection, SpanId, SpanRef, Stream, Table, Value};

/// The window is cut as finely as the first of these that gives no more than [`MOST_BARS`], or the last.
const SLICES: [usize; 3] = [16_000, 4000, 1000];
const MOST_BARS: usize = 12_000;
const MOST_LANES: usize = 64;
/// Kernels beyond these share a colour.
pub(crate) const KERNELS_IN_COLOUR: usize = 6;

/// Its size has a bound, whatever that of the trace.
#[derive(Clone)]
pub struct Timeline {
    pub(crate) window_ns: Range<u64>,
    pub(crate) slices: usize,
    pub(crate) lanes: Vec<Lane>,
    pub(crate) lanes_left_out: usize,
    /// The names of the kernels with the most time, in order.
    pub(crate) top_kernels: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Lane {
    pub label: String,
    pub bars: Vec<Bar>,
}

/// Neighbouring slices that look alike.
#[derive(Clone)]
pub(crate) struct Bar {
    pub slices: Range<usize>,
    pub kind: Kind,
    pub name: String,
    /// How much of their time was filled, from 1 to 4.
    pub quarters: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Range,
    Call,
    /// With its rank in total time.
    Kernel(usize),
    Copy,
    InFlight,
    Driver,
}

type Thing<'a> = (Kind, &'a str);

/// The time that each thing took of each slice. A lane's things come in order of their start.
struct Tally<'a> {
    slices: Vec<Vec<(Thing<'a>, f32)>>,
    /// In slices. Time before it is taken, so that what is nested or overlaps counts once.
    covered_until: f64,
}

impl<'a> Tally<'a> {
    /// A slice of more things than this is told by the first of them, with the time of all.
    const MOST_THINGS: usize = 32;

    fn add(&mut self, thing: Thing<'a>, start: f64, end: f64) {
        let (start, end) = (
            start.max(self.covered_until),
            end.min(self.slices.len() as f64),
        );
        if start > end || start >= self.slices.len() as f64 {
            return;
        }
        self.covered_until = end;
        let first = start as usize;
        for at in first..(end.ceil() as usize).max(first + 1) {
            let part = (end.min(at as f64 + 1.0) - start.max(at as f64)) as f32;
            let things = &mut self.slices[at];
            let is_same = |known: &Thing<'_>| known.0 == thing.0 && std::ptr::eq(known.1, thing.1);
            match things.iter().position(|(known, _)| is_same(known)) {
                Some(known) => things[known].1 += part,
                None if things.len() < Self::MOST_THINGS => things.push((thing, part)),
                None => things[Self::MOST_THINGS - 1].1 += part,
            }
        }
    }

    fn bars(&self) -> Vec<Bar> {
        let mut bars: Vec<Bar> = Vec::new();
        for (at, things) in self.slices.iter().enumerate() {
            let Some(&((kind, name), _)) = things.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                continue;
            };
            let filled: f32 = things.iter().map(|(_, part)| part).sum();
            let quarters = (filled * 4.0).round().clamp(1.0, 4.0) as u8;
            let name = match kind {
                Kind::Kernel(rank) => format!("#{rank} {}", crate::abridged(name, 1)),
                _ => name.to_owned(),
            };
            let name = rocprof_text::elide(&name, 80);
            match bars.last_mut() {
                Some(bar)
                    if (bar.slices.end, bar.kind, bar.quarters) == (at, kind, quarters)
                        && bar.name == name =>
                {
                    bar.slices.end += 1;
                }
                _ => bars.push(Bar {
                    slices: at..at + 1,
                    kind,
                    name,
                    quarters,
                }),
            }
        }
        bars
    }
}

/// Sorts as the lanes of a process are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    CriticalPath,
    Stream { gpu: u32, stream: u64, queue: u64 },
    Copies { gpu: u32 },
    InFlight { gpu: u64, queue: u64 },
    Driver,
    Ranges { tid: Option<u32> },
    Calls { tid: u32 },
}

impl Place {
    fn of_work(gpu: u32, Stream { id, queue, .. }: Stream) -> Self {
        match queue {
            None => Self::Copies { gpu },
            // Older traces know only queues.
            Some(queue) => Self::Stream {
                gpu,
                stream: id.0,
                queue: if id.0 == 0 { queue.0 } else { 0 },
            },
        }
    }

    fn label(self) -> String {
        match self {
            Self::CriticalPath => "critical path".to_owned(),
            Self::Stream {
                gpu,
                stream: 0,
                queue,
            } => format!("GPU {gpu} queue {queue}"),
            Self::Stream { gpu, stream, .. } => format!("GPU {gpu} stream {stream}"),
            Self::Copies { gpu } => format!("GPU {gpu} copies"),
            Self::InFlight { gpu, queue: 0 } => format!("GPU {gpu} in flight"),
            Self::InFlight { gpu, queue } => format!("GPU {gpu} queue {queue} in flight"),
            Self::Driver => "driver".to_owned(),
            Self::Ranges { tid: Some(tid) } => format!("ranges of {tid}"),
            Self::Ranges { tid: None } => "ranges".to_owned(),
            Self::Calls { tid } => format!("calls of {tid}"),
        }
    }
}

impl Timeline {
    /// `report` is that of `selection`.
    pub fn new(run: &Run, selection: &Selection, report: &Report) -> Self {
        let [finest, fine, coarse] = SLICES;
        let is_small = |timeline: &Self| {
            timeline
                .lanes
                .iter()
                .map(|lane| lane.bars.len())
                .sum::<usize>()
                <= MOST_BARS
        };
        // Each try reads all spans, and many spans fill every slice anyway.
        let tries = [finest, fine]
            .into_iter()
            .filter(|_| run.all_spans().len() < 1 << 20);
        let small = tries
            .map(|slices| Self::cut(run, selection, report, slices))
            .find(is_small);
        small.unwrap_or_else(|| Self::cut(run, selection, report, coarse))
    }

    fn cut(run: &Run, selection: &Selection, report: &Report, slices: usize) -> Self {
        let kernels = report.kernels.iter().map(|row| row.kernel.name.as_str());
        let ranks: HashMap<&str, usize> = kernels.clone().zip(0..).collect();
        let ranks = (run.kernels).map(|kernel| ranks.get(&run.strings[kernel.name]).copied());
        let path = report.predictions.critical_path.as_ref();
        let path = path.map_or(&[][..], |path| &path.spans);
        let mut timeline = Self {
            window_ns: report.window_ns.clone(),
            slices,
            lanes: Vec::new(),
            lanes_left_out: 0,
            top_kernels: crate::distinct_names(&Vec::from_iter(kernels.take(KERNELS_IN_COLOUR))),
        };
        for process in run
            .processes
            .iter()
            .filter(|process| selection.has_process(process))
        {
            let owner = match report.processes {
                1 => String::new(),
                _ => format!("{}, ", process.label()),
            };
            for (place, tally) in timeline.tallies(run, process, selection, &ranks, path) {
                match tally.filter(|_| timeline.lanes.len() < MOST_LANES) {
                    Some(tally) => timeline.lanes.push(Lane {
                        label: format!("{owner}{}", place.label()),
                        bars: tally.bars(),
                    }),
                    None => timeline.lanes_left_out += 1,
                }
            }
        }
        timeline
    }

    /// Lanes past the limit have no tally. GPUs come first, so that threads are what is left out.
    fn tallies<'a>(
        &self,
        run: &'a Run,
        process: &Process,
        selection: &Selection,
        ranks: &Table<KernelId, Option<usize>>,
        path: &[SpanId],
    ) -> BTreeMap<Place, Option<Tally<'a>>> {
        let (window, filter) = (&self.window_ns, &selection.filter);
        let per_ns = self.slices as f64 / window.end.saturating_sub(window.start).max(1) as f64;
        let mut tallies = BTreeMap::new();
        let mut add = |place: Place, kind: Kind, span: SpanRef<'a>| {
            let times = span.times();
            let [start, end] = [times.start_ns, times.end_ns].map(|ns| process.elapsed_ns(ns));
            if end < window.start.max(start) || start >= window.end {
                return;
            }
            let has_room = self.lanes.len() + tallies.len() < MOST_LANES;
            let new = || Tally {
                slices: vec![Vec::new(); self.slices],
                covered_until: 0.0,
            };
            if let Some(tally) = tallies.entry(place).or_insert_with(|| has_room.then(new)) {
                let slice = |ns: u64| ns.saturating_sub(window.start) as f64 * per_ns;
                tally.add((kind, span.name()), slice(start), slice(end));
            }
        };
        let path = path.iter().map(|&id| run.span(id));
        for span in path.take_while(|span| std::ptr::eq(span.process(), process)) {
            let kind = match (span.kernel(), span.copy()) {
                (Some(kernel), _) => ranks[kernel].map(Kind::Kernel),
                (None, Some(_)) => Some(Kind::Copy),
                (None, None) => Some(Kind::Call),
            };
            kind.into_iter()
                .for_each(|kind| add(Place::CriticalPath, kind, span));
        }
        for gpu in process.gpus.iter().filter(|gpu| filter.has_gpu(gpu.id)) {
            for work in run
                .spans(gpu.work)
                .filter(|work| work.duration_ns().is_some())
            {
                let kind = match work.dispatch_id().zip(work.kernel()) {
                    None => (!filter.picks_dispatches()).then_some(Kind::Copy),
                    Some((id, kernel)) => ranks[kernel]
                        .filter(|_| filter.has_dispatch(id))
                        .map(Kind::Kernel),
                };
                if let Some((kind, stream)) = kind.zip(work.stream()) {
                    add(Place::of_work(gpu.id, stream), kind, work);
                }
            }
        }
        let number = |span: SpanRef<'_>, name| {
            span.argument(name).and_then(Value::number).unwrap_or(0.0) as u64
        };
        for span in run
            .in_flight(process)
            .filter(|&span| number(span, "position") <= 1 && filter.has_gpu(number(span, "gpu")))
        {
            add(
                Place::InFlight {
                    gpu: number(span, "gpu"),
                    queue: number(span, "queue"),
                },
                Kind::InFlight,
                span,
            );
        }
        run.driver_events(process)
            .for_each(|event| add(Place::Driver, Kind::Driver, event));
        for range in run.spans(process.ranges) {
            add(
                Place::Ranges {
                    tid: range.thread(),
                },
                Kind::Range,
                range,
            );
        }
        for call in run.spans(process.calls) {
            add(
                Place::Calls {
                    tid: call.track().tid,
                },
                Kind::Call,
                call,
            );
        }
        tallies
    }
}
