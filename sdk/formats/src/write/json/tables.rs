//! What a JSON file says once of a process.

use std::collections::BTreeMap;
use std::io::Write;

use rocprof_events::{
    AgentKind, AllocationKind, CopyDirection, MarkerKind, Process, Result, ScratchKind,
};
use serde_json::{Value, json};

use super::records::Tables;
use crate::activity::{HIP_EVENT, HIP_GRAPH};
use crate::write::file::Output;
use crate::write::symbols::{Ids, code_object_json, kernel_json};
use crate::{Durations, Named, Stats, agent, facts, names};

/// The members of the process's object that are small enough to build in memory.
pub(super) fn members(process: &Process, stats: &Stats) -> Value {
    json!({
        "metadata": {
            "node": {"hostname": process.host, "system_name": "Linux"},
            "pid": process.pid,
            "init_time": process.span.start_ns,
            "fini_time": process.span.end_ns,
            "command": process.command,
            "config": {},
            "environment": process.environment,
            "facts": facts::of(process),
        },
        "agents": agent::all_to_json(process),
        "counters": counters(process),
        "host_functions": [],
        "summary": summary(stats),
    })
}

/// Writes the members that list code objects and kernels.
pub(super) fn write_symbols(
    output: &mut Output,
    process: &Process,
    tables: &mut Tables,
) -> Result<()> {
    let (objects, kernels, mut object_ids) =
        (&process.code_objects, &process.kernels, Ids::default());
    let ids = object_ids.update(objects, |object| object.id);
    if !process.listings.is_empty() {
        write!(
            output.buffer,
            "\n\"listings\":{},",
            serde_json::to_string(&process.listings)?
        )?;
    }
    write_by_id(output, "code_objects", objects, ids, code_object_json)?;
    let ids = tables.kernel_ids.update(kernels, |kernel| kernel.id);
    write_by_id(output, "kernel_symbols", kernels, ids, kernel_json)
}

/// Readers index these lists by id, so gaps are filled with blank entries.
fn write_by_id<T: Default>(
    output: &mut Output,
    key: &str,
    table: &[T],
    ids: &[u64],
    to_json: fn(&T, u64) -> Value,
) -> Result<()> {
    let by_id: BTreeMap<_, _> = ids.iter().copied().zip(table).collect();
    let blank = to_json(&T::default(), 0).to_string();
    write!(output.buffer, "\n\"{key}\":[{blank}")?;
    for id in 1..=by_id.last_key_value().map_or(0, |(id, _)| *id) {
        match by_id.get(&id) {
            Some(entry) => write!(output.buffer, ",\n{}", to_json(entry, id)),
            None => write!(output.buffer, ",{blank}"),
        }?;
        output.drain_if_full()?;
    }
    Ok(write!(output.buffer, "],")?)
}

fn counters(process: &Process) -> Vec<Value> {
    let gpu = process.agents.iter().position(|a| a.kind == AgentKind::Gpu);
    let counters = process.counters.iter().zip(1..);
    let describe = |(counter, id): (&rocprof_events::Counter, u64)| {
        json!({
            "agent_id": {"handle": gpu.map_or(0, |index| index + 1)},
            "id": {"handle": id},
            "is_constant": 0,
            "is_derived": u8::from(counter.expression.is_some()),
            "name": counter.name,
            "description": counter.description,
            "block": counter.event.as_ref().map_or("", |(block, _)| block),
            "event": counter.event.as_ref().map(|(_, event)| event),
            "expression": counter.expression.as_deref().unwrap_or(""),
            "dimensions": [],
        })
    };
    counters.map(describe).collect()
}

fn summary(stats: &Stats) -> Vec<Value> {
    let figures = |durations: Durations| {
        json!({
            "count": durations.calls,
            "sum": durations.total_ns,
            "sqr": durations.squares as f64,
            "min": durations.min_ns,
            "max": durations.max_ns,
            "mean": durations.mean_ns(),
            "stddev": durations.deviation_ns(),
            "variance": durations.deviation_ns().powi(2),
        })
    };
    let of_domain = |domain| {
        let rows = stats.rows(domain).into_iter();
        let rows = rows.map(|row| json!({"key": row.name, "value": figures(row.durations)}));
        let mut total = figures(stats.total(domain));
        total["operations"] = rows.collect();
        json!({"domain": domain.name(), "stats": total})
    };
    stats.domains().map(of_domain).collect()
}

/// The members of `strings`, but for the markers' texts.
pub(super) fn strings(process: &Process, tables: &Tables) -> Value {
    let kinds = names::KINDS.iter();
    let kinds = kinds.map(|kind| json!({"kind": kind, "operations": operations(process, kind)}));
    let kinds: Value = kinds.collect();
    let (texts, comments): (Vec<_>, Vec<_>) = tables
        .instructions
        .all
        .iter()
        .map(|(text, line)| (text, line))
        .unzip();
    json!({
        "callback_records": kinds,
        "buffer_records": kinds,
        "correlation_id": {"external": []},
        "counters": {"dimension_ids": []},
        "pc_sample_instructions": texts,
        "pc_sample_comments": comments,
        "att_filenames": [],
        "code_object_snapshot_filenames": [],
    })
}

fn operations<'a>(process: &'a Process, kind: &str) -> Vec<&'a str> {
    fn listed<T: Named>(first: &[&'static str]) -> Vec<&'static str> {
        let all = T::ALL.iter().map(|value| value.name());
        first.iter().copied().chain(all).collect()
    }
    match kind {
        names::KERNEL_DISPATCH => {
            vec![
                "KERNEL_DISPATCH_NONE",
                "KERNEL_DISPATCH_ENQUEUE",
                "KERNEL_DISPATCH_COMPLETE",
            ]
        }
        names::MEMORY_COPY => listed::<CopyDirection>(&["MEMORY_COPY_NONE"]),
        names::MEMORY_ALLOCATION => listed::<AllocationKind>(&["MEMORY_ALLOCATION_NONE"]),
        names::SCRATCH_MEMORY => listed::<ScratchKind>(&["SCRATCH_MEMORY_NONE"]),
        names::MARKER_RANGE => listed::<MarkerKind>(&[]),
        "HIP_EVENT" => HIP_EVENT.operations.to_vec(),
        "HIP_GRAPH" => HIP_GRAPH.operations.to_vec(),
        _ => {
            let functions = process.functions.iter().filter(|f| f.domain.name() == kind);
            functions.map(|function| &*function.name).collect()
        }
    }
}
