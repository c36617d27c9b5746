//! What had not finished when the recording ended, and what that says of a hang or a fault.

use rocprof_events::Ending;
use rocprof_run::{Category, KernelKind, Process, SpanRef, Value};
use rocprof_text::{elide, is_collective};

use super::Analysis;
use super::scope::Scope;
use crate::kernels::short_name;
use crate::traces::prediction::Predictions;
use crate::traces::report::{FaultRow, InFlightRow};
use crate::traces::rules::{Measurements, Rulebook};
use crate::{Finding, Subject};

const MOST_NAMED: usize = 8;

fn text(span: SpanRef<'_>, name: &str) -> Option<String> {
    span.argument(name)?.text().map(str::to_owned)
}

fn number(span: SpanRef<'_>, name: &str) -> Option<u64> {
    span.argument(name)
        .and_then(Value::number)
        .map(|number| number as u64)
}

/// Only for a window that reaches the end, as that is what they are about.
fn spans<'a>(scope: &'a Scope<'_>, category: Category) -> impl Iterator<Item = SpanRef<'a>> {
    let parts = scope
        .parts
        .iter()
        .filter(|part| part.window.end_ns >= part.process.span.end_ns);
    let all = parts.flat_map(|part| scope.run.in_flight(part.process));
    all.filter(move |&span| {
        span.category() == category
            && number(span, "gpu").is_none_or(|gpu| scope.filter.has_gpu(gpu))
    })
}

/// The oldest of every queue first, and then the second of each.
pub(super) fn work(scope: &Scope<'_>) -> Vec<InFlightRow> {
    let row = |span: SpanRef<'_>| {
        let (process, times) = (span.process(), span.times());
        let [gpu, queue, position] = ["gpu", "queue", "position"].map(|name| number(span, name));
        let own = process.gpus.iter().filter(|own| Some(own.id.into()) == gpu);
        let ahead = own.filter_map(|own| {
            scope.run.spans(own.work).rfind(|work| {
                work.stream()
                    .is_some_and(|stream| stream.queue.map(|id| id.0) == queue)
            })
        });
        let first_since_ns = ahead
            .map(|work| work.times().end_ns)
            .fold(times.start_ns, u64::max);
        InFlightRow {
            process: process.label(),
            gpu,
            queue,
            position: position.unwrap_or(1),
            name: span.name().to_owned(),
            age_ns: span.duration_ns().unwrap_or(0),
            stalled_ns: (position == Some(1)).then(|| times.end_ns.saturating_sub(first_since_ns)),
            stream: number(span, "stream"),
            dispatch: number(span, "dispatch"),
            grid: text(span, "grid"),
            workgroup: text(span, "workgroup"),
            bytes: number(span, "bytes"),
            call: text(span, "call"),
            range: text(span, "range"),
            waits_for_queue: number(span, "waits_for_queue"),
            behind: number(span, "behind"),
        }
    };
    let mut rows = Vec::from_iter(
        spans(scope, Category::InFlight).map(|span| (span.track().process, row(span))),
    );
    rows.sort_by_key(|(process, row)| {
        (row.position > 1, *process, row.gpu, row.queue, row.position)
    });
    rows.into_iter().map(|(_, row)| row).collect()
}

pub(super) fn faults(scope: &Scope<'_>) -> Vec<FaultRow> {
    let row = |span: SpanRef<'_>| FaultRow {
        process: span.process().label(),
        gpu: number(span, "gpu"),
        name: span.name().to_owned(),
        at_ns: span.process().elapsed_ns(span.times().start_ns),
        address: text(span, "address"),
        reason: text(span, "reason"),
        buffer: text(span, "buffer"),
    };
    spans(scope, Category::Fault).map(row).collect()
}

impl InFlightRow {
    /// Its name, with where it came from.
    fn describe(&self) -> String {
        let parts = [
            self.queue.map(|queue| format!(" on queue {queue}")),
            self.waits_for_queue
                .map(|queue| format!(", waiting for queue {queue}")),
            self.grid.as_ref().map(|grid| format!(", grid {grid}")),
            self.call.as_ref().map(|call| format!(", from {call}")),
            self.range
                .as_ref()
                .map(|range| format!(", in {}", elide(range, 60))),
        ];
        elide(short_name(&self.name), 80) + &String::from_iter(parts.into_iter().flatten())
    }
}

fn listed(mut all: Vec<String>) -> String {
    all.dedup();
    let more = all.len().saturating_sub(MOST_NAMED);
    all.truncate(MOST_NAMED);
    all.extend((more > 0).then(|| format!("{more} more")));
    all.join("; ")
}

impl Analysis<'_> {
    /// Adds the findings on a job that stopped. If it stood still for much of the trace, the others go, as
    /// they weigh only the work that finished.
    pub(super) fn add_stoppages(
        &self,
        rules: &Rulebook,
        findings: &mut Vec<Finding>,
        predictions: &mut Predictions,
    ) {
        let oldest = || self.in_flight.iter().filter(|row| row.position == 1);
        // A barrier or a copy waits for other work, so a kernel says more.
        let chief = oldest().max_by_key(|row| (row.dispatch.is_some(), row.stalled_ns));
        let waiting = Vec::from_iter(oldest().filter(|row| is_collective(&row.name)));
        let is_absent = |process: &&Process| {
            self.is_rank(process) && waiting.iter().all(|row| row.process != process.label())
        };
        let absent = Vec::from_iter(
            self.scope
                .parts
                .iter()
                .map(|part| part.process)
                .filter(|_| !waiting.is_empty())
                .filter(is_absent),
        );
        let stalled_ns = chief.and_then(|row| row.stalled_ns).unwrap_or(0) as f64;
        let facts = [
            ("faults", self.faults.len() as f64),
            ("stalled", stalled_ns),
            (
                "longest_kernel",
                self.kernels
                    .iter()
                    .map(|kernel| kernel.timing.max_ns)
                    .fold(0.0, f64::max),
            ),
            (
                "collective_wait",
                waiting
                    .iter()
                    .filter_map(|row| row.stalled_ns)
                    .max()
                    .unwrap_or(0) as f64,
            ),
            ("absent_ranks", absent.len() as f64),
        ];
        let mut found = rules
            .stoppage
            .with(Measurements::from_iter(
                facts.map(|(name, value)| (name.into(), value)),
            ))
            .findings(Subject::Run, "", 0.0);
        let whose = |row: &InFlightRow| {
            if self.scope.parts.len() > 1 {
                format!("{}: {}", row.process, row.describe())
            } else {
                row.describe()
            }
        };
        for finding in &mut found {
            finding.stake_ns = None;
            finding.message += &match (finding.rule.as_str(), self.faults.first()) {
                ("gpu-fault", Some(fault)) => {
                    let there = oldest().filter(|row| {
                        (&row.process, row.gpu) == (&fault.process, fault.gpu)
                            && row.dispatch.is_some()
                    });
                    let there = Some(listed(there.map(InFlightRow::describe).collect()))
                        .filter(|there| !there.is_empty());
                    format!(
                        " {}{}",
                        fault.describe(),
                        there
                            .map(|there| format!(" In flight there: {there}."))
                            .unwrap_or_default()
                    )
                }
                ("rank-not-in-collective", _) => format!(
                    " Not in it: {}. Waiting: {}.",
                    listed(
                        absent
                            .iter()
                            .map(|process| self.whereabouts(process))
                            .collect()
                    ),
                    listed(waiting.iter().map(|row| row.process.clone()).collect())
                ),
                _ => format!(" The oldest is {}.", chief.map(whose).unwrap_or_default()),
            };
        }
        let window = self.scope.window_ns();
        if !found.is_empty() && stalled_ns >= window.end.saturating_sub(window.start) as f64 / 4.0 {
            findings.clear();
            predictions.together = None;
        }
        findings.splice(..0, found);
    }

    fn is_rank(&self, process: &Process) -> bool {
        let run = self.scope.run;
        let mut kernels = process
            .gpus
            .iter()
            .flat_map(|gpu| run.spans(gpu.work))
            .filter_map(SpanRef::kernel);
        process.info.rank.is_some()
            || kernels.any(|kernel| run.kernels[kernel].kind == KernelKind::Collective)
    }

    /// What a rank was doing instead.
    fn whereabouts(&self, process: &Process) -> String {
        let (label, run) = (process.label(), self.scope.run);
        let work = self
            .in_flight
            .iter()
            .filter(|row| row.process == label && row.position == 1)
            .max_by_key(|row| row.dispatch.is_some());
        let open = run
            .spans(process.calls)
            .rfind(|call| call.is_unfinished())
            .or_else(|| {
                run.spans(process.ranges)
                    .rfind(|range| range.is_unfinished())
            });
        match (work, open, process.info.ending) {
            (Some(work), ..) => format!("{label}, which has {} in flight", work.describe()),
            (_, Some(open), _) => {
                format!("{label}, whose host is inside {}", elide(open.name(), 60))
            }
            (.., Ending::Exited) => format!("{label}, which has exited"),
            _ => format!("{label}, which has nothing in flight"),
        }
    }
}

impl FaultRow {
    pub fn describe(&self) -> String {
        let parts = [
            self.gpu.map(|gpu| format!(" on GPU {gpu}")),
            Some(format!(" of {}", self.process)),
            self.address
                .as_ref()
                .map(|address| format!(" at {address}")),
            self.reason.as_ref().map(|reason| format!(": {reason}")),
            self.buffer
                .as_ref()
                .map(|buffer| format!(". The address is {buffer}")),
        ];
        format!(
            "A {}{}.",
            self.name,
            String::from_iter(parts.into_iter().flatten())
        )
    }
}
