//! The event that each of rocprofv3's records is.

use rocprof_events::{
    AgentIndex, Allocation, Call, CorrelationId, CounterValue, Counters, Dispatch, DispatchId,
    Domain, Event, MarkerKind, MemoryCopy, Origin, Parameter, PcSample, QueueId, Result, Scratch,
    Span, StreamId, Value, WaveIssue,
};

use super::shapes::{CounterRecord, Handle, Record, SampleRecord, Size};
use super::stream::Stream;
use super::tables::Tables;
use crate::activity::{HIP_EVENT, HIP_GRAPH};
use crate::read::cells::Invalid;
use crate::read::import::{Region, Session, address, sum_instances};
use crate::read::value;
use crate::{Named, names};

type Checked<T> = std::result::Result<T, Invalid>;

/// Reads `buffer_records` or `callback_records`.
pub(super) fn read(
    stream: &mut Stream,
    tables: &mut Tables,
    session: &mut Session<'_>,
) -> Result<()> {
    tables.settle();
    stream.enter(b'{')?;
    while let Some(list) = stream.next_key()? {
        match &*list {
            "edges" => stream.each_record(|record: Record| {
                tables
                    .import
                    .emit(session, record.extra.edge(record.span()?)?)
            })?,
            "counter_collection" => {
                stream.each_record(|record| counters(tables, session, record))?
            }
            _ if list.starts_with("pc_sample") => {
                stream.each_record(|record| sample(tables, session, record))?
            }
            // Each of AMD's releases has another shape for the driver's events.
            _ if list.starts_with("kfd_") || list == "page_migration" => stream.skip()?,
            "kfd" => stream.each_record(|record: serde_json::Value| match record.get("args") {
                Some(_) => timed(tables, session, &serde_json::from_value(record)?),
                None => Ok(()),
            })?,
            "hip_event" | "hip_graph" => {
                stream.each_record(|record| gpu_activity(tables, session, &list, &record))?
            }
            _ => stream.each_record(|record| timed(tables, session, &record))?,
        }
    }
    Ok(())
}

fn timed(tables: &mut Tables, session: &mut Session<'_>, record: &Record) -> Result<()> {
    let arguments: Vec<_> = record
        .args
        .iter()
        .map(|arg| value::parse(&arg.value))
        .collect();
    let mut text = String::new();
    let event = event(tables, record, &arguments, &mut text)?;
    let mut event = record.extra.complete(&mut tables.import, event)?;
    tables.import.place_in_graph(
        &mut event,
        [
            record.graph_exec_id.as_u64().unwrap_or(0),
            record.graph_node_id,
        ],
    );
    tables.import.emit(session, event)
}

/// The barrier of an event, or the launch of a graph.
fn gpu_activity(
    tables: &mut Tables,
    session: &mut Session<'_>,
    list: &str,
    record: &Record,
) -> Result<()> {
    let node = agent(tables, record.agent_id)
        .map_or(0, |agent| tables.import.process[agent].node_id.into());
    let (queue, stream) = (record.queue_id.handle, record.stream_id.handle);
    let graph = record.graph_exec_id["handle"].as_u64().unwrap_or(0);
    let (domain, name, numbers) = match list {
        "hip_event" => (
            Domain::HipEvent,
            HIP_EVENT
                .operations
                .get(record.operation)
                .unwrap_or(&HIP_EVENT.operations[0]),
            &[
                node,
                queue,
                stream,
                record.hip_event_handle,
                record.source_queue_id.handle,
            ][..],
        ),
        _ => (
            Domain::HipGraph,
            &HIP_GRAPH.operations[1],
            &[node, queue, graph, record.kernel_dispatch_count][..],
        ),
    };
    tables
        .import
        .emit_activity(session, (domain, name), region(record)?, numbers)
}

fn region(record: &Record) -> Checked<Region> {
    Ok(Region {
        tid: record.thread_id,
        correlation: CorrelationId(record.correlation_id.internal),
        parent: CorrelationId(record.correlation_id.ancestor),
        span: record.span()?,
        unfinished: record.unfinished,
    })
}

/// `text` lends room for a marker's text.
fn event<'a>(
    tables: &mut Tables,
    record: &'a Record,
    arguments: &'a [Value<'a>],
    text: &'a mut String,
) -> Checked<Event<'a>> {
    if record.dispatch_info.is_some() {
        return dispatch(tables, record).map(Event::Dispatch);
    }
    let (kind, number) = (record.kind, record.operation);
    let listed = tables
        .kinds
        .get(kind)
        .and_then(|k| Some((&*k.kind, &**k.operations.get(number)?)));
    let (kind, operation) = listed.ok_or_else(|| {
        Invalid(format!(
            "strings.buffer_records lacks operation {number} of kind {kind}"
        ))
    })?;
    let (origin, span, region) = (origin(record), record.span()?, region(record)?);
    Ok(match (kind, Domain::from_name(kind)) {
        (names::MEMORY_COPY, _) => Event::Copy(MemoryCopy {
            direction: Named::parse(operation, "direction")?,
            source_agent: agent(tables, record.src_agent_id)?,
            destination_agent: agent(tables, record.dst_agent_id)?,
            source_address: record.src_address.handle,
            destination_address: record.dst_address.handle,
            bytes: Some(record.bytes).filter(|bytes| *bytes > 0),
            origin,
            span,
            ..MemoryCopy::default()
        }),
        (names::MEMORY_ALLOCATION, _) => {
            let place = &record.address;
            let number = place.as_u64().or(place["handle"].as_u64());
            let block = Allocation {
                kind: Named::parse(operation, "operation")?,
                agent: agent(tables, record.agent_id).ok(),
                address: number.or_else(|| address(place.as_str()?)).unwrap_or(0),
                bytes: record.allocation_size,
                origin,
                span,
            };
            Event::Allocation(tables.import.paired(block))
        }
        (names::SCRATCH_MEMORY, _) => Event::Scratch(Scratch {
            kind: Named::parse(operation, "operation")?,
            agent: agent(tables, record.agent_id)?,
            queue: QueueId(record.queue_id.handle),
            tid: origin.tid,
            flags: record.flags,
            bytes: record.allocation_size,
            span,
        }),
        (_, Some(domain)) => {
            let function = tables
                .import
                .function(domain, operation, &parameters(record));
            Event::Call(Call {
                arguments,
                result: result(record),
                ..region.call(function)
            })
        }
        (_, None) => {
            let listed = tables.marker_texts.get(&origin.correlation.0);
            text.push_str(
                record
                    .message
                    .as_ref()
                    .or(listed)
                    .map_or(operation, |text| text),
            );
            region.marker(MarkerKind::from_name(operation), text)
        }
    })
}

fn parameters(record: &Record) -> Vec<Parameter> {
    let arguments = record.args.iter();
    arguments
        .map(|arg| Parameter {
            name: arg.name.clone(),
            type_name: arg.type_name.clone(),
        })
        .collect()
}

fn result(record: &Record) -> Option<Value<'_>> {
    let returned = record.retval.as_ref()?;
    let number = returned
        .uint64_t_retval
        .map(|bits| Value::Signed(bits as i64));
    number.or(returned.text.as_deref().map(value::parse))
}

fn origin(record: &Record) -> Origin {
    Origin {
        tid: record.thread_id,
        correlation: CorrelationId(record.correlation_id.internal),
        stream: StreamId(record.stream_id.handle),
    }
}

fn agent(tables: &Tables, Handle { handle }: Handle) -> Checked<AgentIndex> {
    let found = tables.agents.get(&handle).copied();
    found.ok_or_else(|| Invalid(format!("the list of agents lacks handle {handle}")))
}

fn dispatch(tables: &mut Tables, record: &Record) -> Checked<Dispatch> {
    let info = record
        .dispatch_info
        .as_ref()
        .ok_or_else(|| Invalid("a dispatch lacks dispatch_info".to_owned()))?;
    let kernel = tables.kernels.get(&info.kernel_id).copied();
    let mut kernel =
        kernel.ok_or_else(|| Invalid(format!("kernel_symbols lacks kernel {}", info.kernel_id)))?;
    if let Some(name) = tables.renames.get(&record.correlation_id.external) {
        kernel = tables.import.renamed(kernel, name);
    }
    let size = |Size { x, y, z }| [x, y, z];
    Ok(Dispatch {
        id: DispatchId(info.dispatch_id),
        kernel,
        agent: agent(tables, info.agent_id)?,
        queue: QueueId(info.queue_id.handle),
        origin: origin(record),
        span: record.span()?,
        grid: size(info.grid_size),
        workgroup: size(info.workgroup_size),
        lds_bytes: info.group_segment_size,
        scratch_bytes: info.private_segment_size,
        ..Dispatch::default()
    })
}

fn counters(tables: &mut Tables, session: &mut Session<'_>, record: CounterRecord) -> Result<()> {
    let mut data = Record {
        thread_id: record.thread_id,
        stream_id: record.stream_id,
        ..record.dispatch_data
    };
    // 6.2 does not time counted dispatches.
    data.start_timestamp.get_or_insert(0);
    data.end_timestamp.get_or_insert(0);
    let values = record.records.iter().map(|reading| {
        let handle = reading.counter_id.handle;
        let counter = tables
            .counters
            .get(&handle)
            .ok_or_else(|| Invalid(format!("the list of counters lacks {handle}")))?;
        let old = reading.record_counter.as_ref().map(|old| old.counter_value);
        Ok(CounterValue {
            counter: *counter,
            value: reading.value.or(old),
        })
    });
    let mut values = values.collect::<Checked<Vec<_>>>()?;
    sum_instances(&mut values);
    let (dispatch, values) = (dispatch(tables, &data)?, &values);
    let event = Event::Counters(Counters {
        dispatch,
        values,
        row: None,
    });
    let event = record.extra.complete(&mut tables.import, event)?;
    tables.import.emit(session, event)
}

fn sample(
    tables: &mut Tables,
    session: &mut Session<'_>,
    SampleRecord { inst_index, record }: SampleRecord,
) -> Result<()> {
    let [instruction, source] = [&tables.instructions, &tables.comments]
        .map(|texts| texts.get(inst_index as usize).map_or("", |text| text));
    let sample = PcSample {
        span: Span {
            start_ns: record.timestamp,
            end_ns: record.timestamp,
        },
        dispatch: DispatchId(record.dispatch_id),
        correlation: CorrelationId(record.corr_id.internal),
        exec_mask: record.exec_mask,
        code_object: record.pc.code_object_id,
        offset: record.pc.code_object_offset,
        instruction,
        source,
        issue: record.wave_issued.map(|issued| WaveIssue {
            issued: issued != 0,
            instruction_type: &record.inst_type,
            stall_reason: &record.snapshot.stall_reason,
            wave_count: record.wave_cnt,
        }),
        wave: None,
    };
    tables.import.emit(session, Event::PcSample(sample))
}
