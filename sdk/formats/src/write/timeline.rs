//! Lays events out on tracks, for the formats that viewers draw.
//!
//! A viewer needs the slices of one track to nest or to follow each other. Measured times do not
//! always, and are never shifted, so a track has as many lanes as its overlaps need.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rocprof_events::{
    AgentIndex, AgentKind, Category, CorrelationId, Event, MarkerKind, Process, QueueId, Span,
    StreamId,
};

use super::ExportOptions;
use crate::{AgentIndexing, Named, StatsDomain};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Track {
    Thread(u32),
    ProcessRanges,
    Stream(AgentIndex, StreamId),
    Queue(AgentIndex, QueueId),
    CopiesTo(AgentIndex),
    Memory,
    Counted(AgentIndex),
    PcSamples,
    Stacks(u32),
    Readings,
    Edges,
    Activity(StatsDomain),
    CriticalPath,
    InFlight,
}

/// What every viewer shows of an event.
pub(super) struct Slice<'a> {
    pub track: Track,
    pub name: &'a str,
    /// As measured.
    pub span: Span,
    pub tid: u32,
    pub correlation: CorrelationId,
    pub unfinished: bool,
}

impl Slice<'_> {
    /// One that ends before it starts is drawn as a point at its start.
    pub fn drawn(&self) -> Span {
        Span {
            start_ns: self.span.start_ns,
            end_ns: self.span.end_ns.max(self.span.start_ns),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    agent_index: AgentIndexing,
    by_queue: bool,
}

impl Layout {
    pub fn new(options: &ExportOptions) -> Self {
        Self {
            agent_index: options.agent_index,
            by_queue: options.group_by_queue,
        }
    }

    pub fn slice<'a>(self, process: &'a Process, event: &Event<'a>) -> Slice<'a> {
        let none = CorrelationId(0);
        let (name, tid, correlation) = match event {
            Event::Call(call) => (&*process[call.function].name, call.tid, call.correlation),
            Event::Marker(marker) => (marker.text, marker.tid, marker.correlation),
            Event::Dispatch(run)
            | Event::Counters(rocprof_events::Counters { dispatch: run, .. }) => (
                &*process[run.kernel].name,
                run.origin.tid,
                run.origin.correlation,
            ),
            Event::Copy(copy) => (
                copy.direction.name(),
                copy.origin.tid,
                copy.origin.correlation,
            ),
            Event::Allocation(a) => (a.kind.name(), a.origin.tid, a.origin.correlation),
            Event::Scratch(scratch) => (scratch.kind.name(), scratch.tid, none),
            Event::PcSample(sample) => (sample.instruction, 0, sample.correlation),
            Event::Stack(sample) => (
                &*process[process[sample.stack].frame].function,
                sample.tid,
                none,
            ),
            Event::Reading(reading) => (&*process[reading.gauge].name, 0, none),
            Event::Edge(edge) => (edge.kind.name(), 0, none),
        };
        let unfinished = match event {
            Event::Call(call) => call.unfinished,
            Event::Marker(marker) => marker.unfinished,
            _ => false,
        };
        let (track, span) = (self.track(process, event), event.span());
        Slice {
            track,
            name,
            span,
            tid,
            correlation,
            unfinished,
        }
    }

    fn track(self, process: &Process, event: &Event<'_>) -> Track {
        match event {
            Event::Call(call) => match process[call.function].domain {
                domain if domain.is_activity() => Track::Activity(domain.into()),
                _ => Track::Thread(call.tid),
            },
            Event::Marker(marker) if marker.category == Category::CriticalPath => {
                Track::CriticalPath
            }
            Event::Marker(marker)
                if matches!(marker.category, Category::InFlight | Category::Fault) =>
            {
                Track::InFlight
            }
            Event::Marker(marker) if marker.kind == MarkerKind::ProcessRange => {
                Track::ProcessRanges
            }
            Event::Marker(marker) => Track::Thread(marker.tid),
            Event::Dispatch(run) if self.by_queue => Track::Queue(run.agent, run.queue),
            Event::Dispatch(run) => Track::Stream(run.agent, run.origin.stream),
            Event::Copy(copy) if self.by_queue => Track::CopiesTo(copy.destination_agent),
            Event::Copy(copy) => match process[copy.source_agent].kind {
                AgentKind::Gpu => Track::Stream(copy.source_agent, copy.origin.stream),
                AgentKind::Cpu => Track::Stream(copy.destination_agent, copy.origin.stream),
            },
            Event::Allocation(_) | Event::Scratch(_) => Track::Memory,
            Event::Counters(counters) => Track::Counted(counters.dispatch.agent),
            Event::PcSample(_) => Track::PcSamples,
            Event::Stack(sample) => Track::Stacks(sample.tid),
            Event::Reading(_) => Track::Readings,
            Event::Edge(_) => Track::Edges,
        }
    }

    /// `AGENT [2]` or `GPU [0]`.
    pub fn agent_name(self, process: &Process, agent: AgentIndex) -> String {
        let (word, number) = self.agent_index.label(&process[agent]);
        format!("{} [{number}]", word.to_ascii_uppercase())
    }

    pub fn lane_name(self, process: &Process, track: Track, lane: usize) -> String {
        let on = |agent| self.agent_name(process, agent);
        let kind = |agent: AgentIndex| process[agent].kind.name();
        let name = match track {
            Track::Thread(tid) => match process.thread_names.get(&tid) {
                Some(name) => name.clone(),
                None => format!("THREAD ({tid})"),
            },
            Track::ProcessRanges => "RANGES".to_owned(),
            Track::Stream(a, stream) => format!("STREAM [{}] {} ({})", stream.0, on(a), kind(a)),
            Track::Queue(a, queue) => format!("COMPUTE {} QUEUE [{}] (GPU)", on(a), queue.0),
            Track::CopiesTo(agent) => format!("COPY to {} ({})", on(agent), kind(agent)),
            Track::Memory => "MEMORY".to_owned(),
            Track::Counted(agent) => format!("COUNTED KERNELS on {}", on(agent)),
            Track::PcSamples => "PC SAMPLES".to_owned(),
            Track::Stacks(tid) => format!(
                "STACKS of {} ({tid})",
                process.thread_names.get(&tid).map_or("THREAD", |name| name)
            ),
            Track::Readings => "READINGS".to_owned(),
            Track::Edges => "DEPENDENCIES".to_owned(),
            Track::Activity(domain) => domain.name().replace('_', " "),
            Track::CriticalPath => "CRITICAL PATH".to_owned(),
            Track::InFlight => "IN FLIGHT".to_owned(),
        };
        match lane {
            0 => name,
            _ => format!("{name} lane {}", lane + 1),
        }
    }
}

/// The lanes of one track. Any order of slices is laid out validly, order of start in fewest lanes.
#[derive(Default)]
pub(super) struct Lanes {
    /// The ends of the slices open on the first lane, outermost first.
    open_ends: Vec<u64>,
    /// No slice may start on the first lane before this.
    floor_ns: u64,
    /// The further lanes, with the end of their last slice.
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BinaryHeap<Reverse<(usize, u64)>>,
}

impl Lanes {
    pub fn place(&mut self, track: Track, span: Span) -> usize {
        if span.start_ns >= self.floor_ns {
            while let Some(end) = self.open_ends.pop_if(|end| *end <= span.start_ns) {
                self.floor_ns = self.floor_ns.max(end);
            }
            let nests = matches!(track, Track::Thread(_));
            let fits = |end: &u64| nests && span.end_ns <= *end;
            if self.open_ends.last().is_none_or(fits) {
                self.floor_ns = span.start_ns;
                self.open_ends.push(span.end_ns);
                return 0;
            }
        }
        self.place_beside(span)
    }

    fn place_beside(&mut self, span: Span) -> usize {
        while let Some(&Reverse((end, lane))) = self.busy.peek()
            && end <= span.start_ns
        {
            self.busy.pop();
            self.free.push(Reverse((lane, end)));
        }
        let lane = match self.free.peek() {
            Some(&Reverse((lane, end))) if end <= span.start_ns => {
                self.free.pop();
                lane
            }
            _ => self.busy.len() + self.free.len() + 1,
        };
        self.busy.push(Reverse((span.end_ns, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_of_a_lane_nest_or_follow_in_any_order() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut spans: Vec<_> = (0..40)
                .map(|_| (random.u64(..100), random.u64(..30)))
                .collect();
            if seed % 4 < 2 {
                spans.sort();
            }
            let track = [Track::Thread(1), Track::Memory][seed as usize % 2];
            let (mut lanes, mut placed) = (Lanes::default(), Vec::<(usize, u64, u64)>::new());
            for (start_ns, length) in spans {
                let end_ns = start_ns + length;
                let lane = lanes.place(track, Span { start_ns, end_ns });
                for &(_, start, end) in placed.iter().filter(|(other, ..)| *other == lane) {
                    let nests = track != Track::Memory && start <= start_ns && end_ns <= end;
                    assert!(end <= start_ns || nests, "seed {seed}");
                }
                placed.push((lane, start_ns, end_ns));
            }
        }
    }
}
