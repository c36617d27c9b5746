//! Guesses where a program's set-up ends, so that a user can leave it out.

use super::scope::Scope;
use super::timeline::Timeline;

/// The end of the last long gap, if the gaps until then matter and most work comes after it.
pub(super) fn end(scope: &Scope<'_>, timeline: &Timeline) -> Option<u64> {
    let gaps = timeline.longest_gaps.iter().filter(|gap| {
        let usage = timeline.gpus[gap.gpu].usage;
        gap.duration_ns >= 1_000_000 && usage.share(gap.duration_ns as f64) >= 2.0
    });
    let (end_ns, idle_ns) = gaps.fold((0, 0.0), |(end_ns, idle_ns), gap| {
        let own_end_ns = gap.start_ns.saturating_add(gap.duration_ns);
        (own_end_ns.max(end_ns), idle_ns + gap.duration_ns as f64)
    });
    let (mut before, mut all) = (0, 0);
    for part in &scope.parts {
        for work in part.gpus.iter().map(|gpu| part.work(gpu)) {
            before += work.partition_point(|it| part.process.elapsed_ns(it.span.start_ns) < end_ns);
            all += work.len();
        }
    }
    (timeline.usage.share(idle_ns) >= 15.0 && 2 * before <= all).then_some(end_ns)
}
