//! Replays the trace for its critical path, for the user's changes and for the gain of each finding.

use rocprof_events::Span;
use rocprof_run::{Change, Role, Run, SpanRef};

use super::graph::{Edit, Graph, Replay, Wait};
use super::torch::{self, Fault, stack};
use super::{Analysis, remedies, what_if};
use crate::traces::prediction::{CriticalPath, PathCause, Prediction, Predictions, WhatIf};
use crate::traces::rules::{Measurements, Rulebook};
use crate::{Error, Finding, Result, Subject, sort_by_stake};

/// A replay that is off by more than this share of the recorded time predicts nothing.
const TOLERANCE: f64 = 0.02;
/// Without calls, a trace does not show whether its gaps would grow as its kernels shrink. So nothing
/// is predicted if they are more than this share of its time.
const MOST_UNKNOWN: f64 = 0.1;
/// A smaller share of the time is no gain.
const LEAST_GAIN: f64 = 0.01;
/// Findings are predicted from this many dispatches, in the last steps. More would tell no more.
pub(super) const MOST_WORK: usize = 100_000;
const TOGETHER: usize = 3;
const TOO_LONG: &str = "The trace has no steps, and is too long to replay unasked: \
    --start and --end choose a part for the critical path, and --what-if takes all.";
const NO_CALLS: &str = "Nothing is predicted, as the trace lacks the calls that would show whether \
    the host waits for the GPU in its gaps. Record with rocprofv3 --runtime-trace.";

/// The rules whose time may be lost before the steady steps, and is then gained once.
const OF_SET_UP: [&str; 4] = [
    "slow-calls",
    "host-bound",
    "pageable-copies",
    "small-copies",
];

/// One cause gives one finding: the first rule of each pair accounts for the second.
const EFFECTS: [(&str, &str); 3] = [
    ("small-copies", "needless-synchronisation"),
    ("pageable-copies", "copy-bound"),
    ("small-copies", "copy-bound"),
];

/// The graph with its replays as it is.
pub(super) struct Baseline<'a> {
    graph: Graph<'a>,
    recorded: Replay,
    /// Without the time that PyTorch's profiler took.
    plain: Replay,
}

/// The error says why there is none, if the user should know.
type Found<'a> = std::result::Result<Baseline<'a>, Option<String>>;

impl<'a> Baseline<'a> {
    fn outcome(&self, run: &Run, changes: &[Change]) -> Result<(Prediction, CriticalPath)> {
        let edit = what_if::edit(run, &self.graph, changes)?;
        let after = self.graph.replay(&edit, true);
        Ok((
            prediction(&self.recorded, &after),
            self.graph.critical_path(&after, run),
        ))
    }

    fn of(graph: Graph<'a>, run: &Run) -> std::result::Result<Self, String> {
        let [recorded, plain] =
            [true, false].map(|has_profiler| graph.replay(&Edit::none(&graph), has_profiler));
        if graph.lacks_calls() {
            let path = graph.critical_path(&recorded, run);
            let is_much = |&(cause, ns): &(PathCause, f64)| {
                cause == PathCause::Unknown && ns > MOST_UNKNOWN * path.total_ns()
            };
            if path.causes.iter().any(is_much) {
                return Err(NO_CALLS.to_owned());
            }
        }
        let error = (recorded.total_ns / graph.recorded_ns - 1.0).abs();
        if error > TOLERANCE {
            return Err(format!(
                "Replaying the trace misses its time by {:.0}%, so work waited for something that it lacks. Nothing is predicted.",
                100.0 * error
            ));
        }
        Ok(Self {
            graph,
            recorded,
            plain,
        })
    }
}

fn prediction(before: &Replay, after: &Replay) -> Prediction {
    let steps = before.step_ns.zip(after.step_ns);
    let (before_ns, after_ns) = steps.unwrap_or((before.total_ns, after.total_ns));
    Prediction {
        is_of_step: steps.is_some(),
        before_ns,
        after_ns,
    }
}

impl<'a> Analysis<'a> {
    /// That of the job, or else of its slowest process.
    fn baseline(&self, is_whole: bool) -> Found<'a> {
        let scope = &self.scope;
        if !self.has_true_gaps() || scope.filter.picks_dispatches() {
            return Err(None);
        }
        let busiest = (0..scope.parts.len()).max_by_key(|&at| {
            scope.parts[at]
                .gpus
                .iter()
                .map(|gpu| gpu.work.len())
                .sum::<usize>()
        });
        let part = &scope.parts[self.last_steps.part.or(busiest).ok_or(None)?];
        let (steps, mut window) = (&self.last_steps.works, part.window);
        if !is_whole
            && part
                .gpus
                .iter()
                .map(|gpu| scope.starting(part, gpu.work).len())
                .sum::<usize>()
                > 2 * MOST_WORK
        {
            let launched = |work: &SpanRef<'_>| work.launch().unwrap_or(*work).times().start_ns;
            window = Span {
                start_ns: steps
                    .first()
                    .and_then(|step| step.iter().map(launched).min())
                    .ok_or_else(|| Some(TOO_LONG.to_owned()))?,
                ..window
            };
        }
        let whole = || Graph::new(scope.run, part, window, steps);
        // The ranks of a job are replayed together if all of their traces can be.
        let work = scope.parts.iter().flat_map(|part| {
            part.gpus
                .iter()
                .map(move |gpu| scope.starting(part, gpu.work).len())
        });
        let is_job = self.balance.is_some()
            && self.timeline.usage.collective_ns > 0.0
            && (is_whole || work.sum::<usize>() <= 4 * MOST_WORK)
            && window == part.window;
        let others = scope
            .parts
            .iter()
            .filter(|other| !std::ptr::eq(*other, part));
        let others = others.filter_map(|other| Graph::new(scope.run, other, other.window, &[]));
        let job = is_job
            .then(|| Graph::join(scope.run, std::iter::once(whole()?).chain(others).collect()));
        match job.flatten().map(|job| Baseline::of(job, scope.run)) {
            Some(Ok(baseline)) => Ok(baseline),
            _ => Baseline::of(whole().ok_or(None)?, scope.run).map_err(Some),
        }
    }

    /// The last steps predict a step as well as all would. All are replayed only for a job, for a
    /// trace without steps, and for a change that matches nothing in the last.
    pub(super) fn baseline_and_what_if(
        &self,
        changes: &[Change],
    ) -> Result<(Found<'a>, Option<WhatIf>)> {
        if changes.is_empty() {
            return Ok((self.baseline(false), None));
        }
        let attempt = |is_whole: bool| {
            let baseline = self.baseline(is_whole);
            let outcome = match &baseline {
                Ok(baseline) => Ok(baseline.outcome(self.scope.run, changes)?),
                Err(Some(cause)) => Err(cause.clone()),
                Err(None) => {
                    let cause = "--what-if needs a whole trace of the GPU's work, without counters and without -k or -d";
                    return Err(Error::Request(cause.to_owned()));
                }
            };
            let changes = changes.iter().map(|change| change.text.clone()).collect();
            let lacks_calls = baseline
                .as_ref()
                .is_ok_and(|baseline| baseline.graph.lacks_calls());
            Ok((
                baseline,
                Some(WhatIf {
                    changes,
                    lacks_calls,
                    outcome,
                }),
            ))
        };
        match self.balance.is_some() || self.last_steps.works.is_empty() {
            true => attempt(true),
            false => attempt(false).or_else(|_| attempt(true)),
        }
    }

    /// Adds the findings about operators, and takes out those that gain nothing.
    pub(super) fn predict(
        &self,
        rules: &Rulebook,
        changes: &[Change],
        findings: &mut Vec<Finding>,
        caveats: &mut Vec<String>,
    ) -> Result<Predictions> {
        let (baseline, what_if) = self.baseline_and_what_if(changes)?;
        let Baseline {
            graph,
            recorded,
            plain,
        } = match baseline {
            Ok(baseline) => baseline,
            Err(caveat) => {
                caveats.extend(caveat);
                return Ok(Predictions {
                    what_if,
                    ..Predictions::default()
                });
            }
        };
        let (run, time_ns) = (self.scope.run, self.mean_time_ns());
        let mut edits = Vec::from_iter(findings.drain(..).map(|finding| {
            let total_ns = match finding.subject {
                Subject::Kernel(rank) => self
                    .kernels
                    .iter()
                    .find(|profile| profile.kernel.rank == rank)
                    .map(|profile| profile.timing.total_ns),
                _ => None,
            };
            let gpus = self.timeline.gpus.len() as f64;
            let share = finding
                .stake_ns
                .zip(total_ns)
                .map_or(0.0, |(stake_ns, total_ns)| {
                    (stake_ns * gpus / total_ns).min(0.95)
                });
            (remedies::of(run, &graph, &finding, share), finding)
        }));
        let process = graph.works[0].span.process();
        for fault in process
            .has_operators
            .then(|| torch::faults(run, process, &graph))
            .transpose()?
            .into_iter()
            .flatten()
        {
            edits.extend(self.finding_of(rules, fault));
        }

        let (mut kept, mut last_resort) = (Vec::new(), None);
        for (remedy, mut finding) in edits {
            let Some((edit, assumption)) = remedy else {
                kept.push((finding, None));
                continue;
            };
            let after = graph.replay(&edit, false);
            let prediction = prediction(&plain, &after);
            // What is lost before the steady steps is no part of them, and is gained once.
            let of_steps = 1.0 - prediction.after_ns / prediction.before_ns;
            let once = (plain.total_ns - after.total_ns) / time_ns;
            let is_set_up = of_steps < LEAST_GAIN && OF_SET_UP.contains(&finding.rule.as_str());
            let (share, prediction) = match is_set_up {
                true => (
                    once,
                    Prediction {
                        is_of_step: false,
                        before_ns: plain.total_ns,
                        after_ns: after.total_ns,
                    },
                ),
                false if prediction.is_of_step => (
                    of_steps
                        * (prediction.before_ns
                            * self.steps.as_ref().map_or(0, |steps| steps.count) as f64
                            / time_ns)
                            .min(1.0),
                    prediction,
                ),
                false => (once, prediction),
            };
            if (if prediction.is_of_step {
                of_steps
            } else {
                once
            }) >= LEAST_GAIN
            {
                name_the_waits(&graph, &mut finding);
                (finding.stake_ns, finding.prediction) =
                    (Some(share * time_ns), Some((prediction, assumption)));
                kept.push((finding, Some(edit)));
            } else if finding.subject == Subject::Straggler {
                // The others do wait for it, though this edit is not what would mend that.
                kept.push((finding, None));
            } else if finding.rule == "copy-bound" {
                last_resort = Some((finding, None));
            }
        }
        // A host that keeps step with its copies, and has no fault of its own, may wait for them unseen.
        if kept.is_empty() {
            kept.extend(last_resort);
        }
        let has = |kept: &[(Finding, Option<Edit>)], rule: &str| {
            kept.iter().any(|(finding, _)| finding.rule == rule)
        };
        for (cause, effect) in EFFECTS {
            let is_effect = has(&kept, cause);
            kept.retain(|(finding, _)| !(is_effect && finding.rule == effect));
        }
        kept.sort_by(|a, b| a.0.order(&b.0));
        let first = Vec::from_iter(
            kept.iter()
                .filter(|(finding, _)| finding.names_a_change())
                .filter_map(|(_, edit)| edit.as_ref())
                .take(TOGETHER),
        );
        let all = (first.len() > 1).then(|| {
            first
                .iter()
                .fold(Edit::none(&graph), |all, edit| all.and(edit))
        });
        let together = all.map(|all| (first.len(), prediction(&plain, &graph.replay(&all, false))));
        findings.extend(kept.into_iter().map(|(finding, _)| finding));
        sort_by_stake(findings);

        let slowdown = prediction(&plain, &recorded);
        if graph.has_overhead() && slowdown.after_ns > 1.05 * slowdown.before_ns {
            caveats.push(format!(
                "PyTorch's profiler slows the host, so some of the idle time is its doing. Predictions start from {}, \
                 an estimate of {} without it.",
                rocprof_text::duration(slowdown.before_ns),
                if slowdown.is_of_step { "the step" } else { "the run" }
            ));
        }
        Ok(Predictions {
            critical_path: Some(CriticalPath {
                spans: graph.whole_path(&recorded, run).spans,
                ..graph.critical_path(&recorded, run)
            }),
            what_if,
            together,
        })
    }

    fn finding_of(
        &self,
        rules: &Rulebook,
        fault: Fault,
    ) -> Option<(Option<(Edit, String)>, Finding)> {
        let time_ns = self.mean_time_ns();
        let facts = [
            ("time", time_ns),
            ("calls", fault.calls as f64),
            ("gpu_time", fault.gpu_ns),
        ];
        let all = rules.operators.with(Measurements::from_iter(
            facts.map(|(name, value)| (name.into(), value)),
        ));
        let mut finding = all
            .findings(Subject::Run, "", time_ns)
            .into_iter()
            .find(|finding| finding.rule == fault.rule)?;
        finding.message += &format!(" The chief of them is {}.", fault.place);
        Some((Some((fault.edit, fault.assumption)), finding))
    }
}

/// Says which of the user's operators waits, or frees.
fn name_the_waits(graph: &Graph<'_>, finding: &mut Finding) {
    if finding.rule == "allocation-in-loop" {
        let frees = graph
            .calls
            .iter()
            .filter(|call| call.span.role() == Role::Free);
        let is_pytorchs = graph.works[0].span.process().has_operators;
        if is_pytorchs
            && frees
                .clone()
                .any(|call| torch::operator_of(call.span).is_none())
        {
            finding.message +=
                " Memory is freed outside any operator, as by torch.cuda.empty_cache().";
        }
    }
    if finding.rule != "needless-synchronisation" {
        return;
    }
    let waits = graph
        .calls
        .iter()
        .take_while(|call| call.span.track().process == graph.calls[0].span.track().process)
        .filter(|call| call.span.role() == Role::Synchronise && call.wait != Wait::None);
    let outermost = waits.filter_map(|call| {
        stack(call.span)
            .filter(|outer| outer.name().starts_with("aten::"))
            .last()
    });
    let mut names = Vec::from_iter(outermost.map(SpanRef::name));
    names.sort_unstable();
    if let Some(most) = names.chunk_by(|a, b| a == b).max_by_key(|same| same.len()) {
        let source = match most[0] {
            "aten::item" | "aten::is_nonzero" => {
                ": .item(), or a tensor used as a number or a truth"
            }
            "aten::index" | "aten::index_put_" | "aten::masked_select" | "aten::nonzero" => {
                ": a boolean mask, whose result's size the host must learn"
            }
            "aten::to" | "aten::copy_" => ": .cpu() or .to() without non_blocking=True",
            _ => "",
        };
        finding.message += &format!(" {} of the waits are in {}{source}.", most.len(), most[0]);
    }
}
