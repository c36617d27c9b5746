//! The few lines on stderr when a run has been exported.

use rocprof_events::Ending;
use rocprof_formats::StatsDomain;
use rocprof_launcher::output::report::{
    ProcessSummary, files, next_steps, top_kernels, warn_of_endings, warn_of_notices,
};
use rocprof_text::{counted, duration, grouped};

use super::Outcome;
use crate::messages::{Level, lines, note, warning};
use crate::options::Options;

pub fn report(outcome: &Outcome, options: &Options) {
    if outcome.is_below_minimum {
        return note("less than --minimum-output-data was recorded, so nothing is written");
    }
    // That a job goes on is no news to one who has attached to it, or saved its flight recorder.
    let is_expected = |process: &&ProcessSummary| {
        process.ending == Ending::StillRunning && options.attach.or(options.dump).is_some()
    };
    warn_of_endings(
        outcome
            .processes
            .iter()
            .filter(|process| !is_expected(process)),
    );
    outcome.in_flight.print();
    warn_of_notices(
        &outcome.processes,
        &outcome.stats,
        options.scratch_memory_trace.is_some(),
    );
    let kernels = outcome.stats.total(StatsDomain::KernelDispatch);
    let has_failed = |process: &ProcessSummary| {
        process
            .notices
            .iter()
            .any(|notice| notice.name == "sampling_failed")
    };
    if crate::plan::samples(options)
        && outcome.stats.pc_samples == 0
        && kernels.calls > 0
        && !outcome.processes.iter().any(has_failed)
    {
        warning(&format!(
            "no wave was sampled, as kernels ran for only {}; shorten --pc-sampling-interval, or run them more often",
            duration(kernels.total_ns as f64)
        ));
    }
    if outcome.stats.events > 0 {
        let mut text = vec![headline(outcome)];
        text.extend(top_kernels(&outcome.stats));
        text.extend(files(&outcome.files));
        text.extend(next_steps(&outcome.files, None));
        lines(Level::Warning, &text);
    }
}

fn headline(outcome: &Outcome) -> String {
    use StatsDomain::*;
    let kinds: [(&[StatsDomain], _, _); 10] = [
        (&[KernelDispatch], "dispatch", "dispatches"),
        (&[MemoryCopy], "copy", "copies"),
        (
            &[HipApi, HsaApi, RcclApi, OpenClApi, RocDecodeApi, RocJpegApi],
            "API call",
            "API calls",
        ),
        (&[OpenMp], "OpenMP operation", "OpenMP operations"),
        (&[Kfd], "event of the driver", "events of the driver"),
        (&[MarkerApi], "marker", "markers"),
        (
            &[MemoryAllocation],
            "allocation or free",
            "allocations and frees",
        ),
        (&[ScratchMemory], "scratch event", "scratch events"),
        (&[HipEvent], "barrier of an event", "barriers of events"),
        (&[HipGraph], "launch of a graph", "launches of graphs"),
    ];
    let part = |(domains, one, many): (&[StatsDomain], _, _)| {
        let count = domains
            .iter()
            .map(|&domain| outcome.stats.total(domain).calls)
            .sum();
        (count > 0).then(|| counted(count, one, many))
    };
    let samples = outcome.stats.pc_samples;
    let with_counters = outcome.stats.counted_dispatches;
    let counters = (with_counters > 0).then(|| {
        format!(
            "the counters of {}",
            counted(with_counters, "dispatch", "dispatches")
        )
    });
    let mut text = format!(
        "rocprofv3: recorded {}",
        kinds
            .into_iter()
            .filter_map(part)
            .chain(counters)
            .chain((samples > 0).then(|| counted(samples, "PC sample", "PC samples")))
            .collect::<Vec<_>>()
            .join(", ")
    );
    if text.ends_with(' ') {
        text += "no finished work";
    }
    if outcome.processes.len() > 1 {
        text += &format!(" in {} processes", outcome.processes.len());
    }
    if outcome.filtered_out > 0 {
        text += &format!(
            "; the kernel filter left out {}",
            grouped(outcome.filtered_out)
        );
    }
    text
}
