//! The few lines on stderr when a run has been exported.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocprof_events::Ending;
use rocprof_formats::{Stats, StatsDomain};
use rocprof_launcher::signal_name;
use rocprof_text::{counted, duration, elide, grouped, shell_word};

use super::{Outcome, ProcessSummary};
use crate::messages::{Level, lines, note, warning};
use crate::options::Options;

const TOP_KERNELS: usize = 5;
const LISTED_FILES: usize = 12;
const LISTED_PROCESSES: usize = 16;
const NAME_COLUMNS: usize = 64;

pub fn report(outcome: &Outcome, options: &Options) {
    if outcome.is_below_minimum {
        return note("less than --minimum-output-data was recorded, so nothing is written");
    }
    warn_of_endings(&outcome.processes);
    warn_of_notices(outcome, options);
    if outcome.stats.events > 0 {
        let mut text = vec![headline(outcome)];
        text.extend(top_kernels(&outcome.stats));
        text.extend(files(&outcome.files));
        text.extend(next_steps(&outcome.files));
        lines(Level::Warning, &text);
    }
}

pub fn list_files(written: &[PathBuf]) {
    lines(Level::Warning, &files(written));
}

fn warn_of_endings(processes: &[ProcessSummary]) {
    let fate = |process: &ProcessSummary| {
        let fate = match process.ending {
            Ending::Signal(signal) => format!("died of {}", signal_name(signal)),
            Ending::Abrupt => {
                "died or left without its exit handlers (a signal, _exit or exec)".to_owned()
            }
            Ending::StillRunning => "is still running".to_owned(),
            Ending::Exited | Ending::Unknown => return None,
        };
        Some(format!(
            "process {} ({}) {fate}; its trace up to then is kept",
            process.pid, process.name
        ))
    };
    let fates: Vec<_> = processes.iter().filter_map(fate).collect();
    fates
        .iter()
        .take(LISTED_PROCESSES)
        .for_each(|fate| warning(fate));
    if fates.len() > LISTED_PROCESSES {
        warning(&format!(
            "so did {} more, which their output files name",
            fates.len() - LISTED_PROCESSES
        ));
    }
}

fn warn_of_notices(outcome: &Outcome, options: &Options) {
    let mut totals = BTreeMap::new();
    for notice in outcome
        .processes
        .iter()
        .flat_map(|process| &process.notices)
    {
        let (count, _) = totals
            .entry(notice.name.as_str())
            .or_insert((0u64, &notice.meaning));
        *count = count.saturating_add(notice.count);
    }
    // Only one who asked for scratch by name misses it on a runtime that does not report it.
    if options.scratch_memory_trace.is_none() {
        totals.remove("scratch_unsupported");
    }
    totals
        .values()
        .for_each(|(count, meaning)| warning(&format!("{} {meaning}", grouped(*count))));
    if outcome.stats.impossible_spans > 0 {
        let records = counted(outcome.stats.impossible_spans, "record ends", "records end");
        warning(&format!(
            "{records} before starting; the times are kept as measured"
        ));
    }
}

fn headline(outcome: &Outcome) -> String {
    use StatsDomain::*;
    let kinds: [(&[StatsDomain], _, _); 6] = [
        (&[KernelDispatch], "dispatch", "dispatches"),
        (&[MemoryCopy], "copy", "copies"),
        (&[HipApi, HsaApi, RcclApi], "API call", "API calls"),
        (&[MarkerApi], "marker", "markers"),
        (
            &[MemoryAllocation],
            "allocation or free",
            "allocations and frees",
        ),
        (&[ScratchMemory], "scratch event", "scratch events"),
    ];
    let part = |(domains, one, many): (&[StatsDomain], _, _)| {
        let count = domains
            .iter()
            .map(|&domain| outcome.stats.total(domain).calls)
            .sum();
        (count > 0).then(|| counted(count, one, many))
    };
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
            .collect::<Vec<_>>()
            .join(", ")
    );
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

fn top_kernels(stats: &Stats) -> Vec<String> {
    let mut rows = stats.rows(StatsDomain::KernelDispatch);
    rows.sort_by_key(|row| Reverse(row.durations.total_ns));
    let total_ns = stats.total(StatsDomain::KernelDispatch).total_ns;
    let heading = format!(
        "  {:>6} {:>9} {:>10} {:>9}  kernel",
        "share", "total", "calls", "mean"
    );
    let top = rows.iter().take(TOP_KERNELS).map(|row| {
        let times = &row.durations;
        format!(
            "  {:>5.1}% {:>9} {:>10} {:>9}  {}{}",
            times.percent_of(total_ns),
            duration(times.total_ns as f64),
            grouped(times.calls),
            duration(times.mean_ns()),
            elide(row.name, NAME_COLUMNS),
            if row.is_runtime_internal() {
                " (the runtime's own)"
            } else {
                ""
            },
        )
    });
    let more = (rows.len() > TOP_KERNELS)
        .then(|| format!("{:40}and {} more", "", rows.len() - TOP_KERNELS));
    (!rows.is_empty())
        .then_some(heading)
        .into_iter()
        .chain(top)
        .chain(more)
        .collect()
}

fn shown(path: &Path) -> String {
    path.strip_prefix(".")
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .unwrap_or(path)
        .display()
        .to_string()
}

fn files(written: &[PathBuf]) -> Vec<String> {
    let listed = written
        .iter()
        .take(LISTED_FILES)
        .map(|path| format!("rocprofv3: wrote {}", shown(path)));
    let more = (written.len() > LISTED_FILES)
        .then(|| format!("rocprofv3: and {} more", written.len() - LISTED_FILES));
    listed.chain(more).collect()
}

fn next_steps(written: &[PathBuf]) -> Vec<String> {
    let is =
        |path: &&PathBuf, extension: &str| path.extension().is_some_and(|found| found == extension);
    let readable: Vec<_> = written
        .iter()
        .filter(|path| {
            ["csv", "db", "json", "pftrace"]
                .iter()
                .any(|kind| is(path, kind))
        })
        .collect();
    let mut steps = Vec::new();
    if let Some(first) = readable.first() {
        let mut folders = first.ancestors().skip(1);
        let folder = folders.find(|folder| readable.iter().all(|path| path.starts_with(folder)));
        let folder = shown(folder.unwrap_or(Path::new(".")));
        steps.push(format!(
            "rocprofv3: to analyse: rocprof-compute analyze {}",
            shell_word(&folder)
        ));
    }
    if let Some(timeline) = written.iter().rfind(|path| is(path, "pftrace")) {
        steps.push(format!(
            "rocprofv3: for the timeline, open {} at https://ui.perfetto.dev",
            shown(timeline)
        ));
    }
    steps
}
