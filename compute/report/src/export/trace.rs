//! The report on a trace, as JSON.

use rocprof_analysis::table::Table;
use rocprof_analysis::traces::prediction::CriticalPath;
use rocprof_analysis::traces::report::{StepSource, Steps};
use rocprof_analysis::traces::{Comparison, Report};
use serde_json::{Map, Value, json};

use super::Request;
use super::json::findings;
use super::rows::json_rows;

/// `comparison` is with the first trace, if this is a later one.
pub(super) fn report(report: &Report, comparison: Option<&Comparison>, request: &Request) -> Value {
    let figures = report.figures.iter();
    let figures = figures.map(|figure| (figure.name.clone(), json!(figure.value.as_ref().ok())));
    let latencies = json_rows(&report.latency_table(), request);
    let latency = |at: usize| Some(&latencies[at]).filter(|timing| timing["calls"] != 0);
    let idle = report.host.idle.iter().map(|idle| {
        let gpu = &report.gpus[idle.gpu];
        json!({"process": gpu.process, "gpu": gpu.id, "idle_ns": idle.idle_ns})
    });
    let has_host = !report.host.is_empty() || !report.host.launches.is_empty();
    let what_if = report.predictions.what_if.as_ref();
    let outcome = what_if.and_then(|what_if| what_if.outcome.as_ref().ok());
    let mut object = json!({
        "path": report.path.display().to_string(),
        "duration_ns": report.duration_ns,
        "window": {"start_ns": report.window_ns.start, "end_ns": report.window_ns.end},
        "processes": report.processes,
        "notes": report.caveats,
        "critical_path": report.predictions.critical_path.as_ref().map(path),
        "what_if": what_if.map(|what_if| json!({
            "changes": what_if.changes,
            "predicted_step_ns": outcome.and_then(|(prediction, _)| prediction.step_ns()),
            "before_ns": outcome.map(|(prediction, _)| prediction.before_ns),
            "after_ns": outcome.map(|(prediction, _)| prediction.after_ns),
            "critical_path": outcome.map(|(_, after)| path(after)),
        })),
        "steps": report.steps.as_ref().map(steps),
        "allocator": report.model.allocator.as_ref().map(|peak| json!({
            "process": peak.process,
            "peak_at_ns": peak.at_ns,
            "peak_bytes": peak.allocated_bytes,
            "reserved_bytes": peak.reserved_bytes,
        })),
        "figures": Map::from_iter(figures),
        "steady_from_ns": report.steady_from_ns,
        "launch_latency": {"all": latency(0), "when_idle": latency(1)},
        "pc_samples": {"count": report.pc_samples()},
        "host": has_host.then(|| json!({"while_idle": Vec::from_iter(idle)})),
        "balance": report.balance.as_ref().map(|balance| json!({
            "straggler": balance.ranks[balance.straggler].process,
            "imbalance_percent": balance.imbalance,
        })),
        "comparison": comparison.map(|comparison| changes(comparison, report, request)),
    });
    insert(&mut object, report.all_tables().iter(), request);
    if let Some((_, after)) = outcome {
        insert(
            &mut object,
            after.tables("what_if.critical_path").iter(),
            request,
        );
    }
    object
}

fn path(path: &CriticalPath) -> Value {
    json!({"of": if path.is_of_step { "step" } else { "run" }, "total_ns": path.total_ns()})
}

fn steps(steps: &Steps) -> Value {
    json!({
        "source": match steps.source {
            StepSource::Profiler => "profiler",
            StepSource::Range(_) => "range",
            StepSource::Pattern => "pattern",
        },
        "count": steps.count,
        "warm_up": steps.warm_up,
        "median_ns": steps.median_ns,
        "quartiles_ns": steps.quartiles_ns,
        "min_ns": steps.min_ns,
        "max_ns": steps.max_ns,
        "launches": steps.launches,
        "busy_ns": steps.busy_ns,
        "slow": steps.slow.as_ref().map(|(index, cause)| json!({"index": index, "cause": cause})),
    })
}

fn changes(comparison: &Comparison, report: &Report, request: &Request) -> Value {
    let mut object = json!({
        "like_for_like": comparison.is_like_for_like,
        "findings_gone": findings(&comparison.gone, &report.path, request),
        "findings_new": findings(&comparison.new, &report.path, request),
    });
    insert(&mut object, comparison.tables(), request);
    object
}

/// Puts each table where its name says. It is left out if the object that would hold it is null.
fn insert<'a>(object: &mut Value, tables: impl Iterator<Item = &'a Table>, request: &Request) {
    for table in tables {
        let pointer = format!("/{}", table.name.replace('.', "/"));
        if let Some((parent, name)) = pointer.rsplit_once('/')
            && let Some(Value::Object(parent)) = object.pointer_mut(parent)
        {
            parent.insert(name.to_owned(), json_rows(table, request).into());
        }
    }
}
