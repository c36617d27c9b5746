//! The critical path: the chain of waits that sets the time of a replay.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rocprof_run::{EdgeKind, KernelKind, Run, SpanRef};

use super::replay::Cause;
use super::{Graph, Replay, Wait, WorkAt};
use crate::traces::analysis::torch::operator_of;
use crate::traces::prediction::{CriticalPath, PathCause};

impl Replay {
    fn last_of(&self, works: impl Iterator<Item = WorkAt>) -> Option<WorkAt> {
        works.max_by(|&a, &b| self.ends[a as usize].total_cmp(&self.ends[b as usize]))
    }
}

impl<'a> Graph<'a> {
    /// From the end of the last step back to the end of the one before the first, or over all.
    pub fn critical_path(&self, replay: &Replay, run: &Run) -> CriticalPath {
        let [first, .., last] = &self.steps[..] else {
            return self.whole_path(replay, run);
        };
        let from_ns = replay
            .last_of(first.iter().copied())
            .map_or(0.0, |work| replay.ends[work as usize]);
        CriticalPath {
            is_of_step: true,
            ..self.walk(
                replay,
                run,
                replay.last_of(last.iter().copied()),
                from_ns,
                self.steps.len() - 1,
            )
        }
    }

    /// Through all that was replayed.
    pub fn whole_path(&self, replay: &Replay, run: &Run) -> CriticalPath {
        self.walk(
            replay,
            run,
            replay.last_of(0..self.works.len() as WorkAt),
            0.0,
            1,
        )
    }

    /// Back from the end of `last` to `from_ns`, with its times divided among `steps`.
    fn walk(
        &self,
        replay: &Replay,
        run: &Run,
        last: Option<WorkAt>,
        from_ns: f64,
        steps: usize,
    ) -> CriticalPath {
        let mut causes: HashMap<PathCause, f64> = HashMap::default();
        let [mut kernels, mut operators]: [HashMap<&str, f64>; 2] = Default::default();
        let (mut now_ns, mut cause) = last.map_or((0.0, Cause::Start), |work| {
            (replay.ends[work as usize], Cause::Finish(work))
        });
        let mut back_to =
            |ns: f64, cause: PathCause, span: Option<SpanRef<'a>>, now_ns: &mut f64| {
                let spent = (*now_ns - ns.max(from_ns)).max(0.0) / steps as f64;
                *now_ns = now_ns.min(ns);
                *causes.entry(cause).or_default() += spent;
                if let Some(kernel) = span.filter(|span| span.kernel().is_some()) {
                    *kernels.entry(kernel.name()).or_default() += spent;
                }
                if let Some(operator) = span.and_then(operator_of) {
                    *operators.entry(operator.name()).or_default() += spent;
                }
            };
        let time_of = |cause: Cause| match cause {
            Cause::Start => 0.0,
            Cause::Begin(call) => replay.begins[call as usize].0,
            Cause::Return(call) => replay.returns[call as usize].0,
            Cause::Finish(work) => replay.ends[work as usize],
            Cause::Run(work) => replay.starts[work as usize].0,
        };
        let (mut spans, mut edges) = (Vec::new(), BTreeMap::<EdgeKind, [u64; 2]>::new());
        let mut cross = |kind: EdgeKind, is_inferred: bool| {
            let [all, inferred] = edges.entry(kind).or_default();
            (*all, *inferred) = (*all + 1, *inferred + u64::from(is_inferred));
        };
        let lacks_calls = self.lacks_calls();
        while now_ns > from_ns {
            cause = match cause {
                Cause::Start => break,
                Cause::Finish(at) => {
                    let span = self.works[at as usize].span;
                    let kind = match span.kernel().map(|kernel| run.kernels[kernel].kind) {
                        None => PathCause::Copies,
                        Some(KernelKind::Collective) => PathCause::Collectives,
                        Some(_) => PathCause::Kernels,
                    };
                    back_to(time_of(Cause::Run(at)), kind, Some(span), &mut now_ns);
                    spans.push(span.id());
                    Cause::Run(at)
                }
                Cause::Run(at) => {
                    let (work, before) = (&self.works[at as usize], replay.starts[at as usize].1);
                    match before {
                        Cause::Run(_) => cross(EdgeKind::Collective, true),
                        Cause::Finish(other) if work.waits_for.contains(&other) => {
                            cross(EdgeKind::Event, work.has_inferred_waits)
                        }
                        Cause::Finish(_) => cross(EdgeKind::StreamOrder, false),
                        _ => cross(EdgeKind::Launch, work.call.is_none()),
                    }
                    let delay = match before {
                        _ if lacks_calls => PathCause::Unknown,
                        Cause::Start if work.span.launch().is_some() => PathCause::Unknown,
                        Cause::Start => PathCause::Host,
                        _ => PathCause::Latency,
                    };
                    back_to(time_of(before), delay, None, &mut now_ns);
                    before
                }
                Cause::Return(at) => {
                    let before = replay.returns[at as usize].1;
                    // Of a call that waited, the path has only the return.
                    let call = &self.calls[at as usize];
                    if matches!(before, Cause::Begin(_)) {
                        spans.push(call.span.id());
                    } else {
                        let is_stated = call.awaits.is_some()
                            || matches!(call.wait, Wait::Copy(..))
                            || call.span.name().contains("DeviceSynchronize");
                        cross(EdgeKind::HostWait, !is_stated);
                    }
                    back_to(
                        time_of(before),
                        PathCause::Calls,
                        Some(self.calls[at as usize].span),
                        &mut now_ns,
                    );
                    before
                }
                Cause::Begin(at) => {
                    let before = replay.begins[at as usize].1;
                    back_to(time_of(before), PathCause::Host, None, &mut now_ns);
                    before
                }
            };
        }
        fn sorted<K: Ord>(sums: impl Iterator<Item = (K, f64)>) -> Vec<(K, f64)> {
            let mut sums = Vec::from_iter(sums.filter(|&(_, ns)| ns > 0.0));
            sums.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            sums
        }
        let [kernels, operators] = [kernels, operators]
            .map(|sums| sorted(sums.into_iter().map(|(name, ns)| (name.to_owned(), ns))));
        spans.reverse();
        CriticalPath {
            spans,
            is_of_step: false,
            edges: edges.into_iter().collect(),
            causes: sorted(causes.into_iter()),
            kernels,
            operators,
        }
    }
}
