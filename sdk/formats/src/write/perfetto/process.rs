//! The tracks of one process, and the events on them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashMap;
use rocprof_events::{
    AgentIndex, AllocationKind, CounterIndex, Event, GaugeIndex, MarkerKind, Process, QueueId,
    ScratchKind, Span,
};

use super::annotations::{Annotations, category};
use super::packets::{Packets, Task};
use super::stacks::FlameChart;
use super::tasks::Tasks;
use crate::perfetto::{Category, PROCESS_METADATA, event, track};
use crate::write::timeline::{Lanes, Layout, Track};
use crate::{Named, facts};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gauge {
    CopyBytes,
    AllocatedBytes,
    ScratchBytes(QueueId),
    Counter(CounterIndex),
}

/// A counter track.
#[derive(Default)]
struct Level {
    uuid: u64,
    bytes: u64,
    /// When each copy in flight ends, and its size.
    falls: BinaryHeap<Reverse<(u64, u64)>>,
}

impl Level {
    fn fall_until(&mut self, packets: &mut Packets, until_ns: u64) {
        while let Some(&Reverse((ns, bytes))) = self.falls.peek()
            && ns <= until_ns
        {
            self.falls.pop();
            self.bytes = self.bytes.saturating_sub(bytes);
            packets.counter(ns, self.uuid, self.bytes as f64);
        }
    }
}

pub(super) struct ProcessTracks {
    layout: Layout,
    /// Of the process's own track. Its other tracks and its flows count on from here.
    uuid: u64,
    last_uuid: u64,
    /// Added to every time, wrapping.
    shift_ns: u64,
    last_ns: u64,
    description: String,
    tracks: HashMap<Track, (Lanes, Vec<u64>)>,
    levels: BTreeMap<(AgentIndex, Gauge), Level>,
    charts: BTreeMap<u32, FlameChart>,
    readings: HashMap<GaugeIndex, u64>,
}

impl ProcessTracks {
    pub fn new(layout: Layout, uuid: u64, shift_ns: u64) -> Self {
        Self {
            layout,
            uuid,
            last_uuid: uuid,
            shift_ns,
            last_ns: 0,
            description: String::new(),
            tracks: HashMap::default(),
            levels: BTreeMap::new(),
            charts: BTreeMap::new(),
            readings: HashMap::default(),
        }
    }

    /// Stores what the trace has no other place for, unless it is stored already.
    pub fn describe(&mut self, packets: &mut Packets, process: &Process) {
        let description = facts::description(process);
        if description != self.description {
            packets.metadata(&format!("{PROCESS_METADATA}{}", self.uuid), &description);
            self.description = description;
        }
    }

    fn shifted(&self, ns: u64) -> u64 {
        // The engine's times are signed.
        ns.wrapping_add(self.shift_ns).min(i64::MAX as u64)
    }

    pub fn event(
        &mut self,
        packets: &mut Packets,
        tasks: &mut Tasks,
        process: &Process,
        event: &Event<'_>,
    ) {
        let slice = self.layout.slice(process, event);
        let start_ns = self.shifted(slice.span.start_ns);
        let end_ns = self.shifted(slice.span.end_ns).max(start_ns);
        let span = Span { start_ns, end_ns };
        self.last_ns = self.last_ns.max(end_ns);
        match event {
            Event::Stack(sample) => {
                let chart = self.charts.entry(sample.tid).or_insert_with(|| {
                    self.last_uuid += 1;
                    let name = self.layout.lane_name(process, slice.track, 0);
                    packets.track(self.last_uuid, self.uuid, &name, |_| {});
                    FlameChart::new(self.last_uuid)
                });
                return chart.add(packets, process, sample, span);
            }
            Event::Reading(reading) => {
                let uuid = self.gauge(packets, process, reading.gauge);
                return packets.counter(start_ns, uuid, reading.value);
            }
            _ => {}
        }
        let lane = self.lane(packets, tasks, process, slice.track, span);
        let is_point = match event {
            Event::Marker(marker) => marker.kind == MarkerKind::Mark,
            Event::PcSample(_) | Event::Edge(_) => true,
            _ => false,
        };
        let has_flow = match event {
            Event::Call(call) => {
                let domain = process[call.function].domain;
                !domain.is_host() && !domain.is_activity()
            }
            _ => matches!(event, Event::Dispatch(_) | Event::Copy(_)),
        };
        let name_iid = packets.name_iid(slice.name);
        let kind = if is_point {
            event::INSTANT
        } else {
            event::BEGIN
        };
        packets.event(start_ns, kind, lane, |body| {
            body.number(event::CATEGORY_IID, category(process, event) as u64 + 1);
            match name_iid {
                Some(iid) => body.number(event::NAME_IID, iid),
                None => body.text(event::NAME, slice.name),
            };
            if has_flow && slice.correlation.0 != 0 {
                body.fixed(event::FLOW, self.uuid.wrapping_add(slice.correlation.0));
            }
            Annotations { body, process }.write(&slice, event);
        });
        // The engine sorts by time and keeps ties in order, so an end can follow its begin at once.
        if !is_point {
            packets.event(end_ns, event::END, lane, |_| {});
        }
        self.update_levels(packets, process, event, span);
    }

    fn gauge(&mut self, packets: &mut Packets, process: &Process, gauge: GaugeIndex) -> u64 {
        *self.readings.entry(gauge).or_insert_with(|| {
            self.last_uuid += 1;
            let name = format!("{} ({})", process[gauge].name, process[gauge].unit);
            packets.track(self.last_uuid, self.uuid, &name, |body| {
                body.message(track::COUNTER, |_| {});
            });
            self.last_uuid
        })
    }

    fn lane(
        &mut self,
        packets: &mut Packets,
        tasks: &mut Tasks,
        process: &Process,
        track: Track,
        span: Span,
    ) -> u64 {
        let (lanes, uuids) = self.tracks.entry(track).or_default();
        let lane = lanes.place(track, span);
        while uuids.len() <= lane {
            self.last_uuid += 1;
            let uuid = self.last_uuid;
            let name = self.layout.lane_name(process, track, uuids.len());
            match (track, uuids.first()) {
                (Track::Thread(tid), None) => {
                    let (pid, tid) = (process.pid, Some(tid));
                    tasks.add(
                        packets,
                        Task {
                            uuid,
                            name,
                            pid,
                            tid,
                        },
                    );
                }
                (Track::Thread(_), Some(&thread)) => packets.track(uuid, thread, &name, |_| {}),
                _ => packets.track(uuid, self.uuid, &name, |_| {}),
            }
            uuids.push(uuid);
        }
        uuids[lane]
    }

    fn update_levels(
        &mut self,
        packets: &mut Packets,
        process: &Process,
        event: &Event<'_>,
        span: Span,
    ) {
        let (agent, gauge, bytes, rises) = match event {
            Event::Copy(copy) => (
                Some(copy.destination_agent),
                Gauge::CopyBytes,
                copy.bytes,
                true,
            ),
            Event::Allocation(block) => {
                use AllocationKind::{Allocate, VirtualAllocate};
                let rises = matches!(block.kind, Allocate | VirtualAllocate);
                (block.agent, Gauge::AllocatedBytes, Some(block.bytes), rises)
            }
            Event::Scratch(scratch) => {
                let (gauge, rises) = (
                    Gauge::ScratchBytes(scratch.queue),
                    scratch.kind == ScratchKind::Allocate,
                );
                (Some(scratch.agent), gauge, Some(scratch.bytes), rises)
            }
            Event::Counters(counters) => {
                for reading in counters.values {
                    let Some(value) = reading.value else { continue };
                    let gauge = Gauge::Counter(reading.counter);
                    let level = self.level(packets, process, counters.dispatch.agent, gauge);
                    packets.counter(span.start_ns, level.uuid, value);
                    packets.counter(span.end_ns, level.uuid, 0.0);
                }
                return;
            }
            _ => return,
        };
        let (Some(agent), Some(bytes)) = (agent, bytes) else {
            return;
        };
        let level = self.level(packets, process, agent, gauge);
        level.fall_until(packets, span.start_ns);
        level.bytes = match (gauge, rises) {
            // A queue's new scratch takes the place of its old.
            (Gauge::ScratchBytes(_), _) => bytes * u64::from(rises),
            (_, true) => level.bytes.saturating_add(bytes),
            (_, false) => level.bytes.saturating_sub(bytes),
        };
        packets.counter(span.start_ns, level.uuid, level.bytes as f64);
        if gauge == Gauge::CopyBytes {
            level.falls.push(Reverse((span.end_ns, bytes)));
        }
    }

    fn level(
        &mut self,
        packets: &mut Packets,
        process: &Process,
        agent: AgentIndex,
        gauge: Gauge,
    ) -> &mut Level {
        self.levels.entry((agent, gauge)).or_insert_with(|| {
            let what = match gauge {
                Gauge::CopyBytes => "COPY BYTES to".to_owned(),
                Gauge::AllocatedBytes => "ALLOCATE BYTES on".to_owned(),
                Gauge::ScratchBytes(queue) => format!("SCRATCH BYTES of QUEUE [{}] on", queue.0),
                Gauge::Counter(counter) => format!("PMC {} on", process[counter].name),
            };
            let (place, kind) = (self.layout.agent_name(process, agent), process[agent].kind);
            let name = format!("{what} {place} ({})", kind.name());
            self.last_uuid += 1;
            packets.track(self.last_uuid, self.uuid, &name, |body| {
                body.message(track::COUNTER, |counter| {
                    if !matches!(gauge, Gauge::Counter(_)) {
                        counter.number(track::UNIT, track::UNIT_BYTES);
                    }
                });
            });
            Level {
                uuid: self.last_uuid,
                ..Level::default()
            }
        })
    }

    pub fn end(mut self, packets: &mut Packets, process: &Process) {
        for level in self.levels.values_mut() {
            level.fall_until(packets, u64::MAX);
        }
        for chart in self.charts.values_mut() {
            chart.close_to(packets, 0);
        }
        self.describe(packets, process);
        // Few people open the metadata, so a loss also shows on the timeline.
        let ns = if self.last_ns > 0 {
            self.last_ns
        } else {
            self.shifted(process.span.end_ns)
        };
        for notice in &process.notices {
            packets.event(ns, event::INSTANT, self.uuid, |body| {
                body.number(event::CATEGORY_IID, Category::Notice as u64 + 1);
                body.text(event::NAME, &format!("{} {}", notice.count, notice.meaning));
            });
        }
    }
}
