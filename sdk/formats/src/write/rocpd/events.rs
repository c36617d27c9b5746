//! The rows that the events of one process make.

use foldhash::HashMap;
use rocprof_events::{
    Allocation, AllocationKind, Call, CorrelationId, Counters, Dispatch, DispatchId, Domain, Event,
    Marker, MarkerKind, MemoryCopy, PcSample, Process, Scratch, ScratchKind, Span, Value,
};
use rusqlite::{Connection, Result};
use serde_json::json;

use super::batch::Batch;
use super::info::{Info, Owner, Referred};
use crate::activity::{Activity, HIP_EVENT, HIP_GRAPH};
use crate::write::cells;
use crate::write::symbols::Instructions;
use crate::{Named, names};
use rocprof_events::{INSTRUCTION_TYPES, STALL_REASONS};

/// The id of the empty string, which stands where a dispatch or copy is in no named region.
const NO_REGION: (&str, &str) = ("region_name_id", "1");
const NO_DATA: &str = "{}";

pub(super) struct Rows {
    owner: Owner,
    referred: Referred,
    pub last_event: u64,
    /// The extra cells of the event being written.
    extra: Option<String>,
    /// The event of each dispatch that has come alone or with its counters, but not yet both ways.
    half_seen: HashMap<(DispatchId, u64, bool), u64>,
    events: Batch,
    arguments: Batch,
    regions: Batch,
    samples: Batch,
    dispatches: Batch,
    readings: Batch,
    copies: Batch,
    blocks: Batch,
    stacks: Batch,
    gauges: Batch,
    hip_events: Batch,
    graph_launches: Batch,
    pc_samples: Batch,
    disassembly: Batch,
    instructions: Instructions,
}

impl Rows {
    pub fn new(owner: Owner, last_event: u64) -> Self {
        let mut referred = Referred::default();
        referred.string("");
        let dispatch = "tid agent_id kernel_id dispatch_id queue_id stream_id start end \
            private_segment_size group_segment_size workgroup_size_x workgroup_size_y \
            workgroup_size_z grid_size_x grid_size_y grid_size_z event_id";
        let copy = "tid start end name_id dst_agent_id dst_address src_agent_id src_address size \
            stream_id event_id";
        let block =
            "tid start end agent_id type level address size queue_id stream_id event_id extdata";
        let event = "category_id stack_id parent_stack_id extdata";
        let activity = |activity: &Activity| {
            let columns = format!(
                "tid start end name_id event_id {}",
                activity.fields.join(" ")
            );
            owner.process_batch(activity.table.unwrap_or_default(), &[], &columns)
        };
        Self {
            referred,
            last_event,
            extra: None,
            half_seen: HashMap::default(),
            events: owner.batch("event", &[("correlation_id", "0")], event),
            arguments: owner.batch("arg", &[], "event_id position type name value"),
            regions: owner.process_batch("region", &[], "tid start end name_id event_id"),
            samples: owner.batch("sample", &[], "track_id timestamp event_id"),
            dispatches: owner.process_batch("kernel_dispatch", &[NO_REGION], dispatch),
            readings: owner.batch("pmc_event", &[], "event_id pmc_id value"),
            copies: owner.process_batch("memory_copy", &[NO_REGION, ("queue_id", "0")], copy),
            blocks: owner.process_batch("memory_allocate", &[], block),
            stacks: owner.process_batch(
                "stack_sample",
                &[],
                "tid start end activity weight dispatch_id stack_id",
            ),
            gauges: owner.process_batch("reading", &[], "gauge_id timestamp value"),
            hip_events: activity(&HIP_EVENT),
            graph_launches: activity(&HIP_GRAPH),
pc_samples: owner.process_batch("gpu_pc_sample", &[], "timestamp agent_id dispatch_id correlation_id exec_mask code_object_id \
                 code_object_offset instruction_id wave_issued inst_type stall_reason wave_count extdata"),
disassembly: owner.process_batch("disassembly_data", &[], "instruction_id code_object_id code_object_offset instruction comment"),
instructions: Instructions::default(),
            owner,
        }
    }

    pub fn write(&mut self, db: &Connection, process: &Process, event: &Event<'_>) -> Result<()> {
        self.extra = cells::extra_json(process, event);
        match event {
            Event::Call(call) => self.call(db, process, call),
            Event::Marker(marker) => self.marker(db, marker),
            Event::Dispatch(dispatch) => self.dispatch(db, process, dispatch, false).map(drop),
            Event::Copy(copy) => self.copy(db, process, copy),
            Event::Allocation(block) => self.allocation(db, process, block),
            Event::Scratch(scratch) => self.scratch(db, process, scratch),
            Event::Counters(counters) => self.counters(db, process, counters),
            Event::PcSample(sample) => self.pc_sample(db, process, sample),
            Event::Edge(edge) => {
                let event = self.event(db, names::EDGE, [CorrelationId(0); 2], NO_DATA)?;
                self.sample(db, names::EDGE, 0, edge.span.start_ns, event)
            }
            Event::Stack(sample) => {
                self.referred.has_host_events = true;
                let tid = self.thread(sample.tid);
                let row = self.stacks.number(tid).span(sample.span);
                row.text(sample.activity.name()).number(sample.weight_ns);
                row.number(sample.dispatch.0)
                    .number(sample.stack.0 + 1)
                    .end_row(db)
            }
            Event::Reading(reading) => {
                self.referred.has_host_events = true;
                let row = self
                    .gauges
                    .number(reading.gauge.0 + 1)
                    .number(reading.span.start_ns);
                row.real(Some(reading.value)).end_row(db)
            }
        }
    }

    pub fn end(self, connection: &Connection, process: &Process) -> Result<()> {
        let batches = [
            self.events,
            self.arguments,
            self.regions,
            self.samples,
            self.dispatches,
            self.readings,
            self.copies,
            self.blocks,
            self.stacks,
            self.gauges,
            self.hip_events,
            self.graph_launches,
            self.pc_samples,
            self.disassembly,
        ];
        for mut batch in batches {
            batch.flush(connection)?;
        }
        let owner = &self.owner;
        Info {
            connection,
            owner,
            process,
        }
        .write(self.referred)
    }

    /// `data` is a JSON object. Returns the id of the row: SQLite numbers them, so counting gives it.
    fn event(
        &mut self,
        db: &Connection,
        kind: &str,
        [own, parent]: [CorrelationId; 2],
        data: impl std::fmt::Display,
    ) -> Result<u64> {
        let row = self.events.number(self.referred.string(kind));
        row.number(own.0).number(parent.0);
        match self.extra.take() {
            None => row.text(data),
            Some(extra) => {
                let data = data.to_string();
                let comma = if data == NO_DATA { "" } else { "," };
                row.text(format_args!(r#"{{"extra":{extra}{comma}{}"#, &data[1..]))
            }
        }
        .end_row(db)?;
        self.last_event += 1;
        Ok(self.last_event)
    }

    fn thread(&mut self, tid: u32) -> u32 {
        self.referred.threads.insert(tid);
        tid
    }

    fn region(
        &mut self,
        db: &Connection,
        name: &str,
        tid: u32,
        span: Span,
        event: u64,
    ) -> Result<()> {
        let (tid, name) = (self.thread(tid), self.referred.string(name));
        let row = self.regions.number(tid).span(span);
        row.number(name).number(event).end_row(db)
    }

    fn sample(&mut self, db: &Connection, name: &str, tid: u32, ns: u64, event: u64) -> Result<()> {
        let key = (self.thread(tid), self.referred.string(name));
        let fresh = self.referred.tracks.len() as u32 + 1;
        let track = *self.referred.tracks.entry(key).or_insert(fresh);
        self.samples
            .number(track)
            .number(ns)
            .number(event)
            .end_row(db)
    }

    fn call(&mut self, db: &Connection, process: &Process, call: &Call<'_>) -> Result<()> {
        let function = &process[call.function];
        let (kind, ids) = (function.domain.name(), [call.correlation, call.parent]);
        let event = match (call.unfinished, call.result) {
            (true, _) => self.event(db, kind, ids, r#"{"unfinished":true}"#),
            (_, None) => self.event(db, kind, ids, NO_DATA),
            (_, Some(number @ (Value::Signed(_) | Value::Unsigned(_)))) => {
                self.event(db, kind, ids, format_args!(r#"{{"retval":{number}}}"#))
            }
            (_, Some(other)) => self.event(db, kind, ids, json!({"retval": other.to_string()})),
        }?;
        if let Some(activity) =
            Activity::of_call(process, call).filter(|activity| activity.table.is_some())
        {
            let (tid, name) = (self.thread(call.tid), self.referred.string(&function.name));
            let row = match function.domain {
                Domain::HipEvent => &mut self.hip_events,
                _ => &mut self.graph_launches,
            };
            row.number(tid).span(call.span).number(name).number(event);
            for (_, number) in activity.values(function, call) {
                row.number(number.unwrap_or(0));
            }
            return row.end_row(db);
        }
        for ((parameter, value), at) in function.parameters.iter().zip(call.arguments).zip(0u32..) {
            let row = self.arguments.number(event).number(at);
            row.text(&parameter.type_name).text(&parameter.name);
            row.text(value).end_row(db)?;
        }
        self.region(db, &function.name, call.tid, call.span, event)
    }

    fn marker(&mut self, db: &Connection, marker: &Marker<'_>) -> Result<()> {
        let mut data = json!({"message": marker.text});
        if marker.unfinished {
            data["unfinished"] = true.into();
        }
        let (kind, ids) = (names::MARKER_RANGE, [marker.correlation, marker.parent]);
        let event = self.event(db, kind, ids, data)?;
        match marker.kind {
            MarkerKind::Mark => self.sample(db, kind, marker.tid, marker.span.start_ns, event),
            range => self.region(db, range.name(), marker.tid, marker.span, event),
        }
    }

    fn dispatch(
        &mut self,
        db: &Connection,
        process: &Process,
        dispatch: &Dispatch,
        is_counted: bool,
    ) -> Result<u64> {
        let (key, origin) = (
            |way| (dispatch.id, dispatch.span.start_ns, way),
            dispatch.origin,
        );
        if let Some(event) = self.half_seen.remove(&key(!is_counted)) {
            return Ok(event);
        }
        let event = self.event(db, names::KERNEL_DISPATCH, [origin.correlation; 2], NO_DATA)?;
        if !process.counters.is_empty() {
            self.half_seen.insert(key(is_counted), event);
        }
        self.referred.queues.insert(dispatch.queue.0);
        self.referred.streams.insert(origin.stream.0);
        let tid = self.thread(origin.tid);
        let row = self
            .dispatches
            .number(tid)
            .number(process[dispatch.agent].node_id);
        row.number(self.referred.kernel_ids.of_kernel(process, dispatch.kernel));
        row.number(dispatch.id.0).number(dispatch.queue.0);
        row.number(origin.stream.0).span(dispatch.span);
        row.number(dispatch.scratch_bytes)
            .number(dispatch.lds_bytes);
        row.numbers(dispatch.workgroup).numbers(dispatch.grid);
        row.number(event).end_row(db).map(|()| event)
    }

    fn counters(
        &mut self,
        db: &Connection,
        process: &Process,
        counters: &Counters<'_>,
    ) -> Result<()> {
        let event = self.dispatch(db, process, &counters.dispatch, true)?;
        for reading in counters.values {
            let row = self.readings.number(event).number(reading.counter.0 + 1);
            row.real(reading.value).end_row(db)?;
        }
        Ok(())
    }

    fn copy(&mut self, db: &Connection, process: &Process, copy: &MemoryCopy) -> Result<()> {
        let event = self.event(
            db,
            names::MEMORY_COPY,
            [copy.origin.correlation; 2],
            NO_DATA,
        )?;
        self.referred.streams.insert(copy.origin.stream.0);
        let tid = self.thread(copy.origin.tid);
        let row = self.copies.number(tid).span(copy.span);
        row.number(self.referred.string(copy.direction.name()));
        row.number(process[copy.destination_agent].node_id)
            .number(copy.destination_address);
        row.number(process[copy.source_agent].node_id)
            .number(copy.source_address);
        row.number(copy.bytes.unwrap_or(0))
            .number(copy.origin.stream.0);
        row.number(event).end_row(db)
    }

    fn allocation(&mut self, db: &Connection, process: &Process, block: &Allocation) -> Result<()> {
        let ids = [block.origin.correlation, CorrelationId(0)];
        let event = self.event(db, names::MEMORY_ALLOCATION, ids, NO_DATA)?;
        let (operation, level) = match block.kind {
            AllocationKind::Allocate => ("ALLOC", "REAL"),
            AllocationKind::Free => ("FREE", "REAL"),
            AllocationKind::VirtualAllocate => ("ALLOC", "VIRTUAL"),
            AllocationKind::VirtualFree => ("FREE", "VIRTUAL"),
        };
        self.referred.streams.insert(block.origin.stream.0);
        let tid = self.thread(block.origin.tid);
        let row = self.blocks.number(tid).span(block.span);
        row.optional(block.agent.map(|agent| process[agent].node_id));
        row.text(operation)
            .text(level)
            .number(block.address)
            .number(block.bytes);
        row.number(0u32).number(block.origin.stream.0);
        row.number(event).text(NO_DATA).end_row(db)
    }

    fn scratch(&mut self, db: &Connection, process: &Process, scratch: &Scratch) -> Result<()> {
        let event = self.event(db, names::SCRATCH_MEMORY, [CorrelationId(0); 2], NO_DATA)?;
        let operation = match scratch.kind {
            ScratchKind::Allocate => "ALLOC",
            ScratchKind::Free => "FREE",
            ScratchKind::AsyncReclaim => "RECLAIM",
        };
        self.referred.queues.insert(scratch.queue.0);
        let tid = self.thread(scratch.tid);
        let row = self.blocks.number(tid).span(scratch.span);
        row.number(process[scratch.agent].node_id)
            .text(operation)
            .text("SCRATCH");
        row.number(0u32)
            .number(scratch.bytes)
            .number(scratch.queue.0)
            .number(0u32);
        row.number(event)
            .text(json!({"flags": scratch.flags}))
            .end_row(db)
    }

    fn pc_sample(
        &mut self,
        db: &Connection,
        process: &Process,
        sample: &PcSample<'_>,
    ) -> Result<()> {
        let (instruction, is_new) = self.instructions.position(sample);
        if is_new {
            let row = self
                .disassembly
                .number(instruction as u64)
                .number(sample.code_object)
                .number(sample.offset);
            row.text(sample.instruction)
                .text(sample.source)
                .end_row(db)?;
        }
        let objects = &process.code_objects;
        let object = objects
            .binary_search_by_key(&sample.code_object, |object| object.id)
            .ok();
        let agent = object.and_then(|at| process.agents.get(objects[at].agent.0 as usize));
        let row = self
            .pc_samples
            .number(sample.span.start_ns)
            .optional(agent.map(|agent| agent.node_id));
        row.number(sample.dispatch.0)
            .number(sample.correlation.0)
            .number(sample.exec_mask);
        row.number(sample.code_object)
            .number(sample.offset)
            .number(instruction as u64);
        let Some(issue) = sample.issue else {
            return row
                .optional(None)
                .optional(None)
                .optional(None)
                .optional(None)
                .text(NO_DATA)
                .end_row(db);
        };
        let number = |names: &[&str], name| {
            names
                .iter()
                .position(|&known| known == name)
                .map(|at| at as u32)
        };
        let (kind, reason) = (
            number(&INSTRUCTION_TYPES, issue.instruction_type),
            number(&STALL_REASONS, issue.stall_reason),
        );
        row.number(issue.issued)
            .optional(kind)
            .optional(reason)
            .number(issue.wave_count);
        match kind.and(reason) {
            Some(_) => row.text(NO_DATA),
            // A later release of ROCm may have more names.
            None => row.text(json!({"instruction_type": issue.instruction_type, "stall_reason": issue.stall_reason})),
        }
        .end_row(db)
    }
}
