//! Fills the columns of a [`Run`] from events.

mod link;
mod order;
mod overruns;
mod samples;
mod spans;
mod windows;

use foldhash::HashMap;
use rocprof_events::stacks::StackId;
use rocprof_events::{self as events, ArgumentsIndex, Category, Event, Span};

use crate::arguments::ArgumentsBuilder;
use crate::table::{Interner, LabelId};
use crate::{
    ArgumentsId, CodeAddress, FunctionId, InstructionId, ListingId, Process, ProcessId, RowId, Run,
    SpanRef, SpanRows, StringId, Table, Track, TrackId, VariantId, WaveStateId, clocks,
};

#[derive(Default)]
pub(crate) struct Collector {
    run: Run,
    arguments: ArgumentsBuilder,
    labels: Interner<LabelId>,
    tracks: Interner<TrackId>,
    instructions: Interner<InstructionId>,
    wave_states: Interner<WaveStateId>,
    /// By their symbol.
    listings: HashMap<String, Vec<ListingId>>,
    functions: HashMap<StringId, FunctionId>,
    current: Current,
    /// The first span of the process being read.
    first_span: usize,
}

/// The process being read, and what the positions in its own tables stand for in the run's.
#[derive(Default)]
struct Current {
    process: Process,
    extent: Option<Span>,
    /// Python frames begin before the profiler does, so they count only if there is nothing else.
    python_extent: Option<Span>,
    dispatch_ids: DispatchIds,
    edges: Vec<events::Edge>,
    last_track: Option<(Track, TrackId)>,
    /// For each kernel, its last dispatch. The next is most often launched alike.
    last_launches: Vec<Option<(spans::LaunchKey, LabelId)>>,
    variants: HashMap<[u32; 4], VariantId>,
    functions: Vec<Option<spans::Signature>>,
    arguments: HashMap<ArgumentsIndex, Option<ArgumentsId>>,
    stacks: Vec<StackId>,
    instructions: HashMap<CodeAddress, InstructionId>,
}

#[derive(Default)]
struct DispatchIds {
    /// The least and the greatest.
    bounds: Option<(u64, u64)>,
    count: u64,
}

impl DispatchIds {
    #[inline]
    fn add(&mut self, id: u64) {
        let (least, greatest) = self.bounds.unwrap_or((id, id));
        self.bounds = Some((least.min(id), greatest.max(id)));
        self.count += 1;
    }

    fn missing(&self) -> u64 {
        let missing =
            |(least, greatest): (u64, u64)| (greatest - least).saturating_sub(self.count - 1);
        self.bounds.map_or(0, missing)
    }
}

impl Collector {
    #[inline]
    pub fn event(&mut self, source: &events::Process, event: &Event<'_>) {
        match event {
            Event::Dispatch(dispatch) => self.dispatch(source, dispatch),
            Event::Copy(copy) => self.copy(source, copy),
            Event::Call(call) => self.call(source, call),
            Event::Marker(marker) if marker.category == Category::CriticalPath => return,
            Event::Marker(marker) => self.marker(source, marker),
            Event::Allocation(allocation) => self.current.process.allocations.push(*allocation),
            Event::Scratch(scratch) => self.current.process.scratch.push(*scratch),
            Event::PcSample(sample) => self.pc_sample(sample),
            Event::Stack(sample) => self.stack_sample(source, sample),
            Event::Reading(reading) => self.reading(source, reading),
            Event::Edge(edge) => return self.current.edges.push(*edge),
            // They may be of another pass, so their times do not count.
            Event::Counters(_) => return self.current.process.has_counters = true,
        }
        let extent = match event {
            Event::Marker(marker) if marker.is_python() => &mut self.current.python_extent,
            _ => &mut self.current.extent,
        };
        let span = event.span();
        if span.start_ns <= span.end_ns && span.end_ns > 0 {
            let extent = extent.get_or_insert(span);
            extent.start_ns = extent.start_ns.min(span.start_ns);
            extent.end_ns = extent.end_ns.max(span.end_ns);
        }
    }

    pub fn end(&mut self, source: &events::Process) {
        let current = std::mem::take(&mut self.current);
        let first_span = std::mem::replace(&mut self.first_span, self.run.spans.len());
        let extent = current.extent.or(current.python_extent);
        let listings = self.listings(source);
        if extent.is_none() && first_span == self.first_span {
            return;
        }
        let mut process = Process {
            info: events::Process {
                kernels: Vec::new(),
                functions: Vec::new(),
                argument_sets: Vec::new(),
                counters: Vec::new(),
                gauges: Vec::new(),
                listings: Vec::new(),
                ..source.clone()
            },
            listings,
            span: extent.unwrap_or_default(),
            missing_dispatches: current.dispatch_ids.missing(),
            ..current.process
        };
        order::sort(&mut self.run, &mut process, first_span);
        let is_operator = |range: SpanRef<'_>| range.category() == Category::Operator;
        process.has_operators = self.run.spans(process.ranges).any(is_operator);
        // Conversions keep PyTorch's operators, but not who recorded them. We record the command.
        process.info.is_pytorch |= process.has_operators && process.info.command.is_empty();
        overruns::remove(
            &mut self.run,
            &mut process,
            SpanRows::new(first_span..self.first_span),
        );
        link::link(&mut self.run, &process, &current.edges);
        self.run.processes.push(process);
    }

    pub fn finish(self) -> Run {
        let mut run = self.run;
        run.arguments = self.arguments.built;
        clocks::align(&mut run.processes);
        windows::merge(&mut run);
        sort_by_rank(&mut run);
        let end = |process: &Process| process.elapsed_ns(process.span.end_ns);
        run.duration_ns = run.processes.iter().map(end).max().unwrap_or(0);
        run
    }
}

fn sort_by_rank(run: &mut Run) {
    let processes = std::mem::take(&mut run.processes);
    let mut new_ids: Table<ProcessId, ProcessId> = processes.map(|_| ProcessId::new(0));
    let mut processes: Vec<_> = (0..).map(ProcessId::new).zip(processes).collect();
    processes.sort_by_key(|(_, process)| process.info.rank);
    for (old_id, process) in processes {
        new_ids[old_id] = run.processes.push(process);
    }
    for track in run.tracks.iter_mut() {
        track.process = new_ids[track.process];
    }
}
