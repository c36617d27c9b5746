//! The cells that each kind of event has besides its times, as `sdk/formats/README.md` lists them.

use std::fmt::Write;

use rocprof_events::{
    ArgumentsIndex, Call, Category, Counters, Dispatch, Endpoint, Event, Kernel, Origin, PcSample,
    Process,
};
use serde::Serializer;

use crate::Named;
use crate::cells::{
    Cell, EndpointKind, FROM, GRID, Key, REGISTERS, TO, Table, WORKGROUP, marker_word,
};

pub(super) trait Row {
    fn put(&mut self, key: Key, cell: Cell<'_>);

    fn cell<'a>(&mut self, key: Key, cell: impl Into<Cell<'a>>) -> &mut Self {
        self.put(key, cell.into());
        self
    }
}

pub(super) fn table_of(event: &Event<'_>) -> Table {
    match event {
        Event::Call(_) => Table::Calls,
        Event::Marker(_) => Table::Markers,
        Event::Dispatch(_) => Table::Kernels,
        Event::Copy(_) => Table::Copies,
        Event::Allocation(_) => Table::Allocations,
        Event::Scratch(_) => Table::Scratch,
        Event::Counters(_) => Table::Counters,
        Event::PcSample(_) => Table::PcSamples,
        Event::Stack(_) => Table::Stacks,
        Event::Reading(_) => Table::Readings,
        Event::Edge(_) => Table::Edges,
    }
}

/// An id that is 0 when there is none.
pub(super) fn id(number: u64) -> Option<u64> {
    Some(number).filter(|number| *number != 0)
}

fn origin(row: &mut impl Row, origin: Origin) {
    row.cell(Key::Tid, id(origin.tid.into()))
        .cell(Key::Correlation, id(origin.correlation.0))
        .cell(Key::Stream, origin.stream.0);
}

/// Of counters, these are their dispatch's. Of a call, they lack [`arguments`].
pub(super) fn event(row: &mut impl Row, process: &Process, event: &Event<'_>) {
    match event {
        Event::Call(call) => {
            let function = &process[call.function];
            let result = call.result.map(|value| value.to_string());
            row.cell(Key::Name, &*function.name)
                .cell(Key::Domain, function.domain.name())
                .cell(Key::Tid, call.tid)
                .cell(Key::Correlation, id(call.correlation.0))
                .cell(Key::Parent, id(call.parent.0))
                .cell(Key::Unfinished, call.unfinished)
                .cell(Key::Result, result.as_deref());
        }
        Event::Dispatch(run) => dispatch(row, process, run, Key::Name),
        Event::Counters(counters) => dispatch(row, process, &counters.dispatch, Key::KernelName),
        Event::Marker(marker) => {
            row.cell(Key::Name, marker.text)
                .cell(Key::Kind, marker_word(marker.kind))
                .cell(Key::Tid, marker.tid)
                .cell(Key::Correlation, id(marker.correlation.0))
                .cell(Key::Parent, id(marker.parent.0))
                .cell(Key::Unfinished, marker.unfinished);
        }
        Event::Copy(copy) => {
            origin(row.cell(Key::Name, copy.direction.name()), copy.origin);
            let destination = &process[copy.destination_agent];
            row.cell(Key::SourceAgent, process[copy.source_agent].node_id)
                .cell(Key::DestinationAgent, destination.node_id)
                .cell(Key::Bytes, copy.bytes)
                .cell(Key::SourceAddress, id(copy.source_address))
                .cell(Key::DestinationAddress, id(copy.destination_address));
        }
        Event::Allocation(block) => {
            origin(row.cell(Key::Name, block.kind.name()), block.origin);
            row.cell(Key::Agent, block.agent.map(|agent| process[agent].node_id))
                .cell(Key::Address, block.address)
                .cell(Key::Bytes, block.bytes);
        }
        Event::Scratch(scratch) => {
            row.cell(Key::Name, scratch.kind.name())
                .cell(Key::Tid, scratch.tid)
                .cell(Key::Agent, process[scratch.agent].node_id)
                .cell(Key::Queue, scratch.queue.0)
                .cell(Key::Bytes, scratch.bytes)
                .cell(Key::Flags, scratch.flags);
        }
        Event::PcSample(sample) => pc_sample(row, sample),
        Event::Stack(sample) => {
            row.cell(Key::Tid, sample.tid)
                .cell(Key::Activity, sample.activity.name())
                .cell(Key::Weight, sample.weight_ns)
                .cell(Key::Dispatch, id(sample.dispatch.0))
                .cell(Key::Name, &*process[process[sample.stack].frame].function)
                .cell(Key::Stack, &*process.folded(sample.stack));
        }
        Event::Reading(reading) => {
            let gauge = &process[reading.gauge];
            row.cell(Key::Name, &*gauge.name)
                .cell(Key::Unit, &*gauge.unit)
                .cell(Key::Value, reading.value);
        }
        Event::Edge(_) => {}
    }
    extra(row, process, event, |_| Category::Kernel);
}

/// The cells that AMD's formats have no field for. All are null in a plain ROCTx range or kernel.
/// So is a kernel's category where it is the `implied` one.
#[inline]
fn extra(
    row: &mut impl Row,
    process: &Process,
    event: &Event<'_>,
    implied: impl Fn(&Kernel) -> Category,
) {
    let unless = |plain, category: Category| (category != plain).then(|| category.name());
    let json = |set: Option<ArgumentsIndex>| serde_json::to_string(&process[set?]).ok();
    match event {
        Event::Marker(marker) => {
            row.cell(Key::Category, unless(Category::Marker, marker.category))
                .cell(Key::Sequence, marker.sequence)
                .cell(Key::Arguments, json(marker.arguments).as_deref());
        }
        Event::Dispatch(dispatch) | Event::Counters(Counters { dispatch, .. }) => {
            let kernel = &process[dispatch.kernel];
            let category = unless(Category::Kernel, kernel.category);
            row.cell(
                Key::Category,
                category.filter(|_| kernel.category != implied(kernel)),
            )
            .cell(Key::Arguments, json(dispatch.arguments).as_deref());
        }
        Event::Copy(copy) => {
            row.cell(Key::Arguments, json(copy.arguments).as_deref());
        }
        Event::PcSample(sample) => {
            row.cell(Key::CodeObject, id(sample.code_object)).cell(
                Key::Offset,
                id(sample.code_object | sample.offset).map(|_| sample.offset),
            );
        }
        Event::Edge(edge) => {
            row.cell(Key::Kind, edge.kind.name());
            endpoint(row, FROM, edge.from);
            endpoint(row, TO, edge.to);
            row.cell(Key::Inferred, edge.is_inferred);
        }
        _ => {}
    }
}

fn endpoint(row: &mut impl Row, [kind_key, id_key]: [Key; 2], endpoint: Endpoint) {
    let (kind, id) = match endpoint {
        Endpoint::Host(correlation) => (EndpointKind::Host, correlation.0),
        Endpoint::Work(correlation) => (EndpointKind::Work, correlation.0),
        Endpoint::Dispatch(dispatch) => (EndpointKind::Dispatch, dispatch.0),
    };
    row.cell(kind_key, kind.name()).cell(id_key, id);
}

/// The extra cells that are not null, as a JSON object. `None` if there are none.
#[inline]
pub(super) fn extra_json(process: &Process, event: &Event<'_>) -> Option<String> {
    let mut object = OpenObject(String::new());
    // The records of the runtime's own kernels stay as AMD's are.
    extra(&mut object, process, event, Kernel::category_by_name);
    (!object.0.is_empty()).then(|| object.0 + "}")
}

/// A JSON object that lacks its closing brace. It is empty until it has a member.
struct OpenObject(String);

impl OpenObject {
    fn member(&mut self, key: Key, json: impl std::fmt::Display) {
        let before = if self.0.is_empty() { '{' } else { ',' };
        // Writing to a `String` cannot fail.
        let _ = write!(self.0, "{before}\"{}\":{json}", key.name());
    }
}

impl Row for OpenObject {
    #[inline]
    fn put(&mut self, key: Key, cell: Cell<'_>) {
        match cell {
            Cell::Whole(Some(number)) => self.member(key, number),
            Cell::Real(Some(number)) => self.member(key, serde_json::Value::from(number)),
            Cell::Truth(Some(truth)) => self.member(key, truth),
            Cell::Text(Some(json)) if key == Key::Arguments => self.member(key, json),
            Cell::Text(Some(text)) => self.member(key, serde_json::Value::from(text)),
            _ => {}
        }
    }
}

/// A JSON object, in the order of the function's parameters.
pub(super) fn arguments(process: &Process, call: &Call<'_>) -> Option<String> {
    if call.arguments.is_empty() {
        return None;
    }
    let pairs = process[call.function].parameters.iter().zip(call.arguments);
    let pairs = pairs.map(|(parameter, value)| (&parameter.name, value.to_string()));
    let mut json = serde_json::Serializer::new(Vec::new());
    json.collect_map(pairs).ok()?;
    String::from_utf8(json.into_inner()).ok()
}

fn dispatch(row: &mut impl Row, process: &Process, dispatch: &Dispatch, name: Key) {
    let kernel = &process[dispatch.kernel];
    origin(row.cell(name, &*kernel.name), dispatch.origin);
    row.cell(Key::Dispatch, dispatch.id.0)
        .cell(Key::Kernel, id(kernel.id))
        .cell(Key::Agent, process[dispatch.agent].node_id)
        .cell(Key::Queue, dispatch.queue.0);
    for (keys, size) in [(GRID, dispatch.grid), (WORKGROUP, dispatch.workgroup)] {
        for (key, axis) in keys.into_iter().zip(size) {
            row.cell(key, axis);
        }
    }
    row.cell(Key::Lds, dispatch.lds_bytes)
        .cell(Key::Scratch, dispatch.scratch_bytes);
    let counts = kernel
        .registers
        .map(|used| [used.vgpr, used.accum_vgpr, used.sgpr]);
    for (at, key) in REGISTERS.into_iter().enumerate() {
        row.cell(key, counts.map(|counts| counts[at]));
    }
    row.cell(Key::RuntimeInternal, kernel.is_runtime_internal());
}

fn pc_sample(row: &mut impl Row, sample: &PcSample<'_>) {
    let issue = sample.issue;
    row.cell(Key::Dispatch, sample.dispatch.0)
        .cell(Key::Correlation, id(sample.correlation.0))
        .cell(Key::ExecMask, sample.exec_mask)
        .cell(Key::Instruction, sample.instruction)
        .cell(Key::Source, sample.source)
        .cell(Key::Issued, issue.map(|issue| issue.issued))
        .cell(
            Key::InstructionType,
            issue.map(|issue| issue.instruction_type),
        )
        .cell(Key::StallReason, issue.map(|issue| issue.stall_reason))
        .cell(Key::WaveCount, issue.map(|issue| issue.wave_count));
}
