//! Where to see what a finding says.

use rocprof_analysis::traces::report::Cause;

use crate::data::counters::Listing;
use crate::data::{FindingRow, Summary};
use crate::views::{Tab, Target};

pub fn of(row: &FindingRow, summary: &Summary) -> Target {
    let finding = &row.finding;
    if row.is_from_counters {
        return Target::Metrics(Listing::Named {
            title: format!("Evidence for: {}", finding.title),
            names: finding
                .evidence
                .iter()
                .map(|value| value.name.clone())
                .collect(),
        });
    }
    if finding.place.is_some() {
        return Target::Code(Box::new(finding.clone()));
    }
    if row.kernel.is_some() {
        return Target::Tab(Tab::Kernels);
    }
    let has_stacks = summary
        .report
        .as_ref()
        .is_some_and(|report| !report.host.idle.is_empty());
    let causes: &[Cause] = match finding.rule.as_str() {
        "many-tiny-kernels" => return Target::KernelsByCount,
        "allocation-in-loop" => return Target::Calls("apis"),
        "small-copies" | "pageable-copies" | "copy-bound" | "copies-not-overlapped" => {
            return Target::Calls("copies");
        }
        "rank-imbalance" | "late-rank" | "collectives-not-overlapped" => {
            return Target::Calls("gpus");
        }
        "host-bound" | "launch-bound" | "unexplained-idle" if has_stacks => {
            return Target::IdleStacks;
        }
        "launch-bound" => &[Cause::Launching, Cause::Latency, Cause::Brief],
        "host-bound" => &[Cause::Host],
        "slow-calls" => &[Cause::Call],
        "unexplained-idle" => &[Cause::Unknown],
        "needless-synchronisation" => &[Cause::Synchronisation],
        "stream-dependency" => &[Cause::OtherStream],
        "shared-gpu" => &[Cause::OtherProcess],
        _ => &[],
    };
    let longest = summary.report.as_ref().and_then(|report| {
        let gap = report
            .longest_gaps
            .iter()
            .find(|gap| causes.contains(&gap.cause))?;
        Some(Target::Gap(
            report.gpus[gap.gpu].id,
            gap.start_ns..gap.start_ns + gap.duration_ns,
        ))
    });
    longest.unwrap_or(Target::Tab(Tab::Timeline))
}
