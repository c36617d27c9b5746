//! The lines on stderr when a run has been exported.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::{Run, Sighting, signal_name};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rocprof_events::{Ending, Notice, Process};
use rocprof_formats::{Stats, StatsDomain};
use rocprof_text::{counted, duration, elide, grouped, shell_word};

use crate::output::messages::{Level, command, lines, shows, warning};

const TOP_KERNELS: usize = 5;
const LISTED_FILES: usize = 12;
const LISTED_PROCESSES: usize = 16;
const NAME_COLUMNS: usize = 64;
/// A smaller recording is exported before a progress bar could be read.
const PROGRESS_BYTES: u64 = 32 << 20;

/// What the closing report says of a process that recorded or lost something.
pub struct ProcessSummary {
    pub pid: u32,
    pub name: String,
    pub ending: Ending,
    pub notices: Vec<Notice>,
}

impl ProcessSummary {
    pub fn of(process: &Process, has_events: bool) -> Option<Self> {
        let matters =
            has_events || !process.notices.is_empty() || process.ending == Ending::StillRunning;
        let program = process
            .command
            .first()
            .and_then(|program| program.rsplit('/').next());
        matters.then(|| Self {
            pid: process.pid,
            name: program.unwrap_or("unknown").to_owned(),
            ending: process.ending,
            notices: process.notices.clone(),
        })
    }
}

pub fn progress_bar(bytes: u64) -> ProgressBar {
    let is_shown = bytes >= PROGRESS_BYTES && shows(Level::Warning);
    let target = if is_shown {
        ProgressDrawTarget::stderr()
    } else {
        ProgressDrawTarget::hidden()
    };
    let style = ProgressStyle::with_template(&format!(
        "{}: writing {{wide_bar}} {{percent:>3}}% {{eta}}",
        command()
    ));
    ProgressBar::with_draw_target(Some(bytes), target)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub fn list_files(written: &[PathBuf]) {
    lines(Level::Warning, &files(written));
}

pub fn warn_of_endings<'a>(processes: impl IntoIterator<Item = &'a ProcessSummary>) {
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
    let fates: Vec<_> = processes.into_iter().filter_map(fate).collect();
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

pub fn warn_of_notices(processes: &[ProcessSummary], stats: &Stats, wants_scratch: bool) {
    let mut totals = BTreeMap::new();
    for notice in processes.iter().flat_map(|process| &process.notices) {
        let (count, _) = totals
            .entry(notice.name.as_str())
            .or_insert((0u64, &notice.meaning));
        *count = count.saturating_add(notice.count);
    }
    // Only one who asked for scratch by name misses it on a runtime that does not report it.
    if !wants_scratch {
        totals.remove("scratch_unsupported");
    }
    totals
        .values()
        .for_each(|(count, meaning)| warning(&rocprof_text::tally(*count, meaning)));
    if stats.impossible_spans > 0 {
        let records = counted(stats.impossible_spans, "record ends", "records end");
        warning(&format!(
            "{records} before starting; the times are kept as measured"
        ));
    }
}

/// Our own failure shows in the exit status, unless the program's does.
pub fn as_failure(ending: crate::Ending) -> crate::Ending {
    if ending == crate::Ending::Exit(0) {
        crate::Ending::Exit(1)
    } else {
        ending
    }
}

pub fn warn_of_sightings(run: &Run) {
    if run.saw(Sighting::OtherProfiler) {
        warning(
            "the program has a profiler of its own, as PyTorch has, which saw no GPU work with --serve-tools=no",
        );
    }
    if run.saw(Sighting::RuntimeRefused) {
        warning(
            "the HSA runtime's function tables have a layout that this release does not know, so it was \
             left alone and its GPU work was not seen; please report the output of rocprofv3 --doctor",
        );
    }
    let missed = run.sightings(Sighting::RuntimeMissed);
    if missed > 0 {
        warning(&format!(
            "the GPU work of {} was not seen, as the HSA runtime never called the profiler; \
             does the program change HSA_TOOLS_LIB?",
            counted(missed, "launch", "launches")
        ));
    }
    let children = run.sightings(Sighting::ChildMissed);
    if children > 0 {
        warning(&format!(
            "the profiler could not follow {} into a cleared environment",
            counted(children, "process", "processes")
        ));
    }
    let unrecorded = run.sightings(Sighting::NoLiveFile);
    if unrecorded > 0 {
        warning(&format!(
            "all records of {} were dropped, as no file could be created for them; \
             set ROCPROF_TMPDIR to a local folder with room",
            counted(unrecorded, "process", "processes")
        ));
    }
}

pub fn mention_survivors(run: &Run) {
    const NAMED: usize = 8;
    let named = run
        .survivors
        .iter()
        .take(NAMED)
        .map(|one| format!("{} ({})", one.pid, one.name));
    let more = run
        .survivors
        .len()
        .checked_sub(NAMED + 1)
        .map(|more| format!("{} more", more + 1));
    let all: Vec<_> = named.chain(more).collect();
    if !all.is_empty() {
        warning(&format!(
            "still running, and no longer traced: {}",
            all.join(", ")
        ));
    }
}

pub fn top_kernels(stats: &Stats) -> Vec<String> {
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

pub fn files(written: &[PathBuf]) -> Vec<String> {
    let command = command();
    let listed = written
        .iter()
        .take(LISTED_FILES)
        .map(|path| format!("{command}: wrote {}", shown(path)));
    let more = (written.len() > LISTED_FILES)
        .then(|| format!("{command}: and {} more", written.len() - LISTED_FILES));
    listed.chain(more).collect()
}

/// What to analyse is `input`, or else the folder of the files.
pub fn next_steps(written: &[PathBuf], input: Option<&PathBuf>) -> Vec<String> {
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
    let (command, mut steps) = (command(), Vec::new());
    if let Some(first) = readable.first() {
        let mut folders = first.ancestors().skip(1);
        let folder = folders.find(|folder| readable.iter().all(|path| path.starts_with(folder)));
        let folder = shown(
            input
                .map(PathBuf::as_path)
                .or(folder)
                .unwrap_or(Path::new(".")),
        );
        steps.push(format!(
            "{command}: to analyse: rocprof-compute analyze {}",
            shell_word(&folder)
        ));
    }
    if let Some(timeline) = written.iter().rfind(|path| is(path, "pftrace")) {
        steps.push(format!(
            "{command}: for the timeline, open {} at https://ui.perfetto.dev",
            shown(timeline)
        ));
    }
    steps
}
