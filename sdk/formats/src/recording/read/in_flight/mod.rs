//! The work that had not finished when a recording ended, and the faults of its GPUs, as markers.
//!
//! `docs/reference/tables.md` lists their arguments.

mod faults;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use rocprof_events::{
    Arguments, ArgumentsIndex, Category, CopyDirection, Event, Marker, MarkerKind, Process, Result,
    Sink, Span,
};
use rocprof_protocol::live::in_flight::{Body, Work};
use rocprof_protocol::live::record::{
    self, Dispatch, Interval, Kind, MemoryCopy, Origin, close, marker,
};
use serde_json::json;

use super::chunks::Chunks;
use super::cut::Cut;
use super::index::Index;
use super::tables::Tables;
use crate::Named;

/// Of each queue. The last one listed says how many more stand behind it.
const MOST_LISTED: usize = 16;

/// The next one last.
#[derive(Default)]
pub struct InFlight(Vec<(String, Marker<'static>)>);

struct Item {
    name: String,
    submitted_ns: u64,
    origin: Origin,
    arguments: Arguments,
    /// The start of the innermost range found around its launch.
    range_ns: u64,
}

/// What tells a dispatch or a copy from all others, both in its slot and in its finished record.
fn key(kind: Kind, body: &[u64]) -> Option<[u64; 4]> {
    match kind {
        Kind::Dispatch => record::fixed(body).map(|it: &Dispatch| [it.id, 0, 0, 0]),
        Kind::Copy => record::fixed(body)
            .map(|it: &MemoryCopy| [it.origin.correlation, it.bytes, it.source, it.destination]),
        _ => None,
    }
}

impl InFlight {
    pub fn new(
        chunks: &Chunks,
        index: &Index,
        process: &mut Process,
        tables: &Tables,
        cut: Cut,
    ) -> Result<Self> {
        let mut items = queues(unfinished(chunks, index)?, process, tables);
        if !items.is_empty() {
            add_calls(&mut items, chunks, index, process, tables)?;
            add_ranges(&mut items, chunks, index)?;
        }
        let end_ns = process.span.end_ns;
        let work = items.into_iter().map(|item| {
            let marker = Marker {
                kind: MarkerKind::ProcessRange,
                category: Category::InFlight,
                tid: item.origin.tid,
                span: Span {
                    start_ns: item.submitted_ns,
                    end_ns,
                },
                unfinished: true,
                ..Marker::default()
            };
            (item.name, marker, item.arguments)
        });
        let mut all = Vec::new();
        for (name, marker, arguments) in
            work.chain(faults::markers(chunks, index, process, tables, cut)?)
        {
            process.span.start_ns = process.span.start_ns.min(marker.span.start_ns);
            process.argument_sets.push(arguments);
            all.push((
                name,
                Marker {
                    arguments: Some(ArgumentsIndex(process.argument_sets.len() as u32 - 1)),
                    ..marker
                },
            ));
        }
        all.reverse();
        all.sort_by_key(|(_, marker)| Reverse(marker.span.start_ns));
        Ok(Self(all))
    }

    #[inline]
    pub fn emit_until(
        &mut self,
        time_ns: u64,
        process: &Process,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        while let Some((text, marker)) =
            self.0.pop_if(|(_, marker)| marker.span.start_ns <= time_ns)
        {
            sink.event(
                process,
                &Event::Marker(Marker {
                    text: &text,
                    ..marker
                }),
            )?;
        }
        Ok(())
    }
}

/// A slot is cleared after its work has been recorded, and its copy may be older than that record.
fn unfinished(chunks: &Chunks, index: &Index) -> Result<Vec<Body>> {
    let key_of = |body: &Body| match Work::of(body) {
        Work::Dispatch(_) => key(Kind::Dispatch, body),
        Work::Copy(_) => key(Kind::Copy, body),
        Work::Barrier(_) => None,
    };
    let mut last_ends: HashMap<_, u64> = index
        .in_flight
        .iter()
        .filter_map(|body| Some((key_of(body)?, 0)))
        .collect();
    if !last_ends.is_empty() {
        index.each_record(chunks, |_, head, body| {
            if let Some(end_ns) = key(head.kind, body).and_then(|key| last_ends.get_mut(&key)) {
                *end_ns = body[1].max(*end_ns);
            }
        })?;
    }
    let is_unfinished = |body: &Body| key_of(body).is_none_or(|key| last_ends[&key] < body[0]);
    Ok(index
        .in_flight
        .iter()
        .copied()
        .filter(is_unfinished)
        .collect())
}

fn gpu_id(process: &Process, tables: &Tables, agent: u32) -> Option<u32> {
    tables
        .agents
        .get(&agent)
        .map(|&agent| process[agent].logical_node_id)
}

/// Without the members that are null.
fn arguments(object: serde_json::Value) -> Arguments {
    let mut members: Arguments = serde_json::from_value(object).unwrap_or_default();
    members.retain(|_, value| !value.is_null());
    members
}

/// The oldest of each queue, in its order. The copies of a GPU count as a queue.
fn queues(slots: Vec<Body>, process: &Process, tables: &Tables) -> Vec<Item> {
    let mut queues: BTreeMap<[u32; 2], BTreeMap<[u64; 2], Body>> = BTreeMap::new();
    for (body, number) in slots.into_iter().zip(0..) {
        let (dispatch, copy): (Dispatch, Option<&MemoryCopy>) =
            (bytemuck::cast(body), record::fixed(&body));
        let (queue, order) = match (Work::of(&body), copy) {
            (Work::Dispatch(index) | Work::Barrier(index), _) => {
                ([dispatch.agent, dispatch.queue], index)
            }
            (Work::Copy(direction), Some(copy)) => (
                [
                    if direction >= 2 {
                        copy.source_agent
                    } else {
                        copy.destination_agent
                    },
                    0,
                ],
                body[0],
            ),
            (_, None) => continue,
        };
        queues
            .entry(queue)
            .or_default()
            .insert([order, number], body);
    }
    let mut all = Vec::new();
    for ([agent, queue], slots) in queues {
        let mut listed = Vec::from_iter(
            slots
                .values()
                .take(MOST_LISTED)
                .filter_map(|body| item(body, process, tables)),
        );
        let (mut later_ns, count) = (u64::MAX, listed.len());
        for (at, item) in listed.iter_mut().enumerate().rev() {
            // A barrier is noticed only once it has waited, and it was submitted before what follows it.
            later_ns = later_ns.min(item.submitted_ns);
            item.submitted_ns = later_ns;
            item.arguments.append(&mut arguments(json!({
                "gpu": gpu_id(process, tables, agent),
                "queue": (queue != 0).then_some(queue),
                "stream": item.origin.stream,
                "position": at + 1,
                "behind": (at + 1 == count && slots.len() > count).then_some(slots.len() - count),
            })));
        }
        all.extend(listed);
    }
    all
}

fn item(body: &Body, process: &Process, tables: &Tables) -> Option<Item> {
    let dispatch: Dispatch = bytemuck::cast(*body);
    let (name, origin, fields) = match Work::of(body) {
        Work::Dispatch(_) => {
            let kernel = tables
                .kernels
                .get(&(dispatch.kernel, 0))
                .map(|&kernel| &*process[kernel].name);
            let [grid, workgroup] = [dispatch.grid, dispatch.workgroup.map(u32::from)]
                .map(|[x, y, z]| format!("{x}x{y}x{z}"));
            (
                kernel.unwrap_or("(unknown kernel)"),
                dispatch.origin,
                json!({"dispatch": dispatch.id, "grid": grid, "workgroup": workgroup}),
            )
        }
        Work::Barrier(_) => (
            "barrier",
            dispatch.origin,
            json!({"waits_for_queue": (dispatch.kernel != 0).then_some(dispatch.kernel)}),
        ),
        Work::Copy(direction) => {
            let copy: &MemoryCopy = record::fixed(body)?;
            (
                CopyDirection::ALL.get(direction as usize)?.name(),
                copy.origin,
                json!({"bytes": copy.bytes}),
            )
        }
    };
    Some(Item {
        name: name.to_owned(),
        submitted_ns: body[0],
        origin,
        arguments: arguments(fields),
        range_ns: 0,
    })
}

fn add_calls(
    items: &mut [Item],
    chunks: &Chunks,
    index: &Index,
    process: &Process,
    tables: &Tables,
) -> Result<()> {
    let mut calls: HashMap<u64, Option<(u32, u64)>> = items
        .iter()
        .map(|item| (item.origin.correlation, None))
        .collect();
    index.each_record(chunks, |_, head, body| {
        if let (Kind::Call, [start_ns, _, id, ..]) = (head.kind, body) {
            calls
                .entry(*id)
                .and_modify(|call| *call = Some((head.detail, *start_ns)));
        }
    })?;
    for item in items {
        if let Some((row, start_ns)) = calls[&item.origin.correlation]
            && let Some(Some(signature)) = tables.functions.get(row as usize)
        {
            item.arguments.insert(
                "call".to_owned(),
                process[signature.index].name.clone().into(),
            );
            item.submitted_ns = start_ns;
        }
    }
    Ok(())
}

fn add_ranges(items: &mut [Item], chunks: &Chunks, index: &Index) -> Result<()> {
    index.each_record(chunks, |tid, head, body| {
        let is_range = head.kind == Kind::Marker
            && [marker::THREAD_RANGE, marker::OPERATOR].contains(&head.detail);
        let Some(range) = record::fixed::<Interval>(body).filter(|_| is_range) else {
            return;
        };
        let end_ns = match range.end_ns {
            0 => index
                .close(close::CORRELATION, range.correlation, range.start_ns)
                .map_or(u64::MAX, |close| close.end_ns),
            end_ns => end_ns,
        };
        let is_inside = |item: &&mut Item| {
            item.origin.tid == tid
                && (range.start_ns..end_ns).contains(&item.submitted_ns)
                && range.start_ns >= item.range_ns
        };
        for item in items.iter_mut().filter(is_inside) {
            let text = body
                .get(Interval::REST_WORD..)
                .and_then(record::split_text)
                .unwrap_or_default()
                .0;
            let text = String::from_utf8_lossy(text);
            let name = text
                .lines()
                .nth(1)
                .filter(|_| head.detail == marker::OPERATOR)
                .unwrap_or(&text);
            item.arguments.insert("range".to_owned(), name.into());
            item.range_ns = range.start_ns;
        }
    })
}
