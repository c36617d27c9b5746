//! The events of one process, table by table.

use std::cmp::Ordering;

use rocprof_events::{
    AgentKind, Allocation, AllocationKind, Call, CorrelationId, CounterValue, Counters, Dispatch,
    DispatchId, Domain, Event, MarkerKind, MemoryCopy, Origin, Parameter, PcSample, QueueId,
    Result, Scratch, ScratchKind, Span, StreamId, Value, WaveIssue,
};
use serde::Deserialize;

use super::Scope;
use super::info::Tables;
use crate::activity::{Activity, GRAPH_NODE, HIP_EVENT, HIP_GRAPH};
use crate::read::cells::{Extra, Invalid};
use crate::read::database::{Cells, Fault};
use crate::read::import::{Region, Session, sum_instances};
use crate::read::value;
use crate::{Named, names};

/// The `extdata` of an event.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EventData {
    extra: Extra,
    message: Option<String>,
    unfinished: bool,
    retval: serde_json::Value,
    dispatch_id: u64,
    exec_mask: u64,
    instruction: String,
    source: String,
    issued: Option<bool>,
    instruction_type: String,
    stall_reason: String,
    wave_count: u32,
}

impl EventData {
    /// Takes the next cell of a row. AMD's tools may put anything there, so what is no such object
    /// counts as an empty one.
    #[inline]
    fn take(row: &mut Cells<'_>) -> Result<Self> {
        Ok(match &*row.text()? {
            "{}" => Self::default(),
            json => serde_json::from_str(json).unwrap_or_default(),
        })
    }
}

fn fault(cause: impl Into<Invalid>) -> Fault {
    Fault(cause.into().0)
}

/// The rows that hang from events, read alongside rows that come in order of their event.
struct Attached<'a> {
    rows: rusqlite::Rows<'a>,
    is_started: bool,
}

impl Attached<'_> {
    fn of(
        &mut self,
        event: u64,
        mut visit: impl FnMut(&mut Cells<'_>) -> Result<()>,
    ) -> Result<()> {
        use rusqlite::fallible_streaming_iterator::FallibleStreamingIterator;
        if !std::mem::replace(&mut self.is_started, true) {
            self.rows.advance()?;
        }
        while let Some(row) = self.rows.get() {
            let mut cells = Cells::new(row);
            match cells.number()?.cmp(&event) {
                Ordering::Greater => break,
                Ordering::Equal => visit(&mut cells)?,
                Ordering::Less => {}
            }
            self.rows.advance()?;
        }
        Ok(())
    }
}

pub(super) fn read(
    scope: &mut Scope<'_, '_>,
    tables: &mut Tables,
    session: &mut Session<'_>,
) -> Result<()> {
    let mut reader = Reader { tables, session };
    let database = scope.set.database;
    let by_event = "OWN ORDER BY t.event_id";

    let (sql, parameters) = scope.query(
        "arg",
        "event_id, type, name, value",
        "ORDER BY event_id, position",
    )?;
    let mut statement = database.prepare(&sql)?;
    let mut arguments = Attached {
        rows: statement.query(parameters)?,
        is_started: false,
    };
    let columns = "event_id, name_id, tid, start, t.end, e.stack_id, e.parent_stack_id, \
        e.category_id, e.extdata";
    scope.each("region", columns, by_event, |row| {
        reader.region(row, &mut arguments)
    })?;

    let columns = "track_id, timestamp, e.stack_id, e.parent_stack_id, e.category_id, e.extdata";
    scope.each("sample", columns, "", |row| reader.sample(row))?;

    let (sql, parameters) =
        scope.query("pmc_event", "event_id, pmc_id, value", "ORDER BY event_id")?;
    let mut statement = database.prepare(&sql)?;
    let mut readings = Attached {
        rows: statement.query(parameters)?,
        is_started: false,
    };
    let columns = "event_id, kernel_id, region_name_id, dispatch_id, agent_id, queue_id, tid, \
        e.stack_id, stream_id, start, t.end, grid_size_x, grid_size_y, grid_size_z, workgroup_size_x, \
        workgroup_size_y, workgroup_size_z, group_segment_size, private_segment_size, e.extdata";
    let with_node = |scope: &Scope<'_, '_>, table: &str, columns: &str| match scope
        .set
        .has(table, GRAPH_NODE[1])
    {
        true => format!("{columns}, {}", GRAPH_NODE.join(", ")),
        false => format!("{columns}, 0, 0"),
    };
    let columns = &with_node(scope, "kernel_dispatch", columns);
    scope.each("kernel_dispatch", columns, by_event, |row| {
        reader.dispatch(row, &mut readings)
    })?;

    let columns = "name_id, src_agent_id, dst_agent_id, src_address, dst_address, size, tid, \
        e.stack_id, stream_id, start, t.end, e.extdata";
    let columns = &with_node(scope, "memory_copy", columns);
    scope.each("memory_copy", columns, "OWN", |row| reader.copy(row))?;

    for (domain, activity, name) in [
        (Domain::HipEvent, HIP_EVENT, "name_id"),
        (Domain::HipGraph, HIP_GRAPH, "0"),
    ] {
        if let Some(table) = activity.table.filter(|table| scope.set.has(table, "id")) {
            let columns = format!(
                "{name}, tid, e.stack_id, start, t.end, {}",
                activity.fields.join(", ")
            );
            scope.each(table, &columns, "OWN", |row| {
                reader.activity(row, domain, &activity)
            })?;
        }
    }

    let columns = "level, type, agent_id, address, size, tid, e.stack_id, stream_id, start, t.end, \
        queue_id, t.extdata";
    scope.each("memory_allocate", columns, "OWN ORDER BY start", |row| {
        reader.allocation(row)
    })
}

struct Reader<'a, 's> {
    tables: &'a mut Tables,
    session: &'a mut Session<'s>,
}

impl Reader<'_, '_> {
    fn emit(&mut self, event: Event<'_>, extra: &Extra) -> Result<()> {
        let import = &mut self.tables.import;
        let event = extra.complete(import, event).map_err(fault)?;
        import.emit(self.session, event)
    }

    /// What is left of the row is the work's graph and node.
    fn emit_work(&mut self, event: Event<'_>, extra: &Extra, row: &mut Cells<'_>) -> Result<()> {
        let import = &mut self.tables.import;
        let mut event = extra.complete(import, event).map_err(fault)?;
        import.place_in_graph(&mut event, [row.number()?, row.number()?]);
        import.emit(self.session, event)
    }

    fn activity(&mut self, row: &mut Cells<'_>, domain: Domain, activity: &Activity) -> Result<()> {
        let name = row.number()?;
        let region = Region {
            tid: self.tables.tid(row.number()?),
            correlation: CorrelationId(row.number()?),
            span: row.span()?,
            ..Region::default()
        };
        let numbers = activity.fields.iter().map(|_| row.number());
        let numbers = numbers.collect::<rusqlite::Result<Vec<_>>>()?;
        let name = match domain {
            Domain::HipGraph => activity.operations[1],
            _ => self.tables.strings.need(name, "string")?,
        };
        self.tables
            .import
            .emit_activity(self.session, (domain, name), region, &numbers)
    }

    fn origin(&self, row: &mut Cells<'_>) -> Result<Origin> {
        Ok(Origin {
            tid: self.tables.tid(row.number()?),
            correlation: CorrelationId(row.number()?),
            stream: StreamId(row.number()?),
        })
    }

    fn region(&mut self, row: &mut Cells<'_>, attached: &mut Attached<'_>) -> Result<()> {
        let (event, name, thread, span) =
            (row.number()?, row.number()?, row.number()?, row.span()?);
        let (mut parameters, mut texts) = (Vec::new(), Vec::new());
        attached.of(event, |argument| {
            parameters.push(Parameter {
                type_name: argument.text()?.into(),
                name: argument.text()?.into(),
            });
            texts.push(argument.text()?.into_owned());
            Ok(())
        })?;
        let arguments: Vec<_> = texts.iter().map(|text| value::parse(text)).collect();
        self.hosted(row, (thread, name), span, &parameters, &arguments)
    }

    fn sample(&mut self, row: &mut Cells<'_>) -> Result<()> {
        let (track, ns) = (
            self.tables.tracks.get(row.number()?).copied(),
            row.number()?,
        );
        let span = Span {
            start_ns: ns,
            end_ns: ns,
        };
        track.map_or(Ok(()), |track| self.hosted(row, track, span, &[], &[]))
    }

    /// A call, a marker, a PC sample or an edge. What is left of the row is its event's.
    fn hosted(
        &mut self,
        row: &mut Cells<'_>,
        (thread, name): (u64, u64),
        span: Span,
        parameters: &[Parameter],
        arguments: &[Value<'_>],
    ) -> Result<()> {
        let [correlation, parent] = [row.number()?, row.number()?].map(CorrelationId);
        let tid = self.tables.tid(thread);
        let Tables {
            import, strings, ..
        } = &mut *self.tables;
        let (name, category) = (
            strings.need(name, "string")?,
            strings.need(row.number()?, "string")?,
        );
        let data = EventData::take(row)?;
        let region = Region {
            tid,
            correlation,
            parent,
            span,
            unfinished: data.unfinished,
        };
        let event = match Domain::from_name(category) {
            _ if category == names::PC_SAMPLING => pc_sample(&data, region),
            _ if category == names::EDGE => data.extra.edge(span).map_err(fault)?,
            Some(domain) => {
                let returned = &data.retval;
                let result = (returned.as_i64().map(Value::Signed))
                    .or(returned.as_u64().map(Value::Unsigned))
                    .or(returned.as_str().map(value::parse));
                Event::Call(Call {
                    result,
                    arguments,
                    ..region.call(import.function(domain, name, parameters))
                })
            }
            None => region.marker(
                MarkerKind::from_name(name),
                data.message.as_ref().unwrap_or(name),
            ),
        };
        let event = data.extra.complete(import, event).map_err(fault)?;
        import.emit(self.session, event)
    }

    fn dispatch(&mut self, row: &mut Cells<'_>, attached: &mut Attached<'_>) -> Result<()> {
        let event = row.number()?;
        let mut kernel = *self.tables.kernels.need(row.number()?, "kernel")?;
        if let Some(name) = self
            .tables
            .strings
            .get(row.number()?)
            .filter(|name| !name.is_empty())
        {
            kernel = self.tables.import.renamed(kernel, name);
        }
        let dispatch = Dispatch {
            kernel,
            id: DispatchId(row.number()?),
            agent: *self.tables.agents.need(row.number()?, "agent")?,
            queue: QueueId(row.number()?),
            origin: self.origin(row)?,
            span: row.span()?,
            grid: row.size()?,
            workgroup: row.size()?,
            lds_bytes: row.small()?,
            scratch_bytes: row.small()?,
            ..Dispatch::default()
        };
        let extra = EventData::take(row)?.extra;
        let mut values = Vec::new();
        attached.of(event, |reading| {
            let counter = *self.tables.counters.need(reading.number()?, "counter")?;
            values.push(CounterValue {
                counter,
                value: reading.get()?,
            });
            Ok(())
        })?;
        // An untimed dispatch is there only for its counters to hang from.
        if values.is_empty() || dispatch.span != Span::default() {
            self.emit_work(Event::Dispatch(dispatch), &extra, row)?;
        }
        if values.is_empty() {
            return Ok(());
        }
        sum_instances(&mut values);
        let values = &values;
        self.emit(
            Event::Counters(Counters {
                dispatch,
                values,
                row: None,
            }),
            &extra,
        )
    }

    fn copy(&mut self, row: &mut Cells<'_>) -> Result<()> {
        let direction = self.tables.strings.need(row.number()?, "string")?;
        let copy = MemoryCopy {
            direction: Named::parse(direction, "direction").map_err(fault)?,
            source_agent: *self.tables.agents.need(row.number()?, "agent")?,
            destination_agent: *self.tables.agents.need(row.number()?, "agent")?,
            source_address: row.number()?,
            destination_address: row.number()?,
            bytes: Some(row.number()?).filter(|bytes| *bytes > 0),
            origin: self.origin(row)?,
            span: row.span()?,
            ..MemoryCopy::default()
        };
        self.emit_work(Event::Copy(copy), &EventData::take(row)?.extra, row)
    }

    fn allocation(&mut self, row: &mut Cells<'_>) -> Result<()> {
        let (level, operation) = (row.text()?, row.text()?);
        let agent = row
            .get::<i64>()?
            .and_then(|id| self.tables.agents.get(id as u64).copied());
        let (address, bytes, origin, span) =
            (row.number()?, row.number()?, self.origin(row)?, row.span()?);
        let block = |kind| Allocation {
            kind,
            agent,
            address,
            bytes,
            origin,
            span,
        };
        let import = &mut self.tables.import;
        let event = match (&*level, &*operation) {
            ("SCRATCH", operation) => Event::Scratch(Scratch {
                kind: match operation {
                    "FREE" => ScratchKind::Free,
                    "RECLAIM" => ScratchKind::AsyncReclaim,
                    _ => ScratchKind::Allocate,
                },
                // AMD's rows of frees name no agent.
                agent: agent.unwrap_or_else(|| import.of_kind(AgentKind::Gpu, 0)),
                queue: QueueId(row.number()?),
                tid: origin.tid,
                flags: row.json()?["flags"].as_u64().unwrap_or(0) as u32,
                bytes,
                span,
            }),
            ("VIRTUAL", "FREE") => {
                Event::Allocation(import.paired(block(AllocationKind::VirtualFree)))
            }
            ("VIRTUAL", _) => {
                Event::Allocation(import.paired(block(AllocationKind::VirtualAllocate)))
            }
            (_, "FREE") => Event::Allocation(import.paired(block(AllocationKind::Free))),
            _ => Event::Allocation(import.paired(block(AllocationKind::Allocate))),
        };
        import.emit(self.session, event)
    }
}

/// As files of format version 1 have them.
fn pc_sample(data: &EventData, region: Region) -> Event<'_> {
    Event::PcSample(PcSample {
        span: region.span,
        dispatch: DispatchId(data.dispatch_id),
        correlation: region.correlation,
        exec_mask: data.exec_mask,
        instruction: &data.instruction,
        source: &data.source,
        issue: data.issued.map(|issued| WaveIssue {
            issued,
            instruction_type: &data.instruction_type,
            stall_reason: &data.stall_reason,
            wave_count: data.wave_count,
        }),
        ..PcSample::default()
    })
}
