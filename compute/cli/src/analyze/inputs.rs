//! Opens the run of each path, and keeps what the report needs of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::ArgMatches;
use rocprof_analysis::traces::Report;
use rocprof_analysis::{Filter, LoadOptions, Workload};
use rocprof_report::Timeline;
use rocprof_report::export::write_perfetto;
use rocprof_run::{Need, OpenOptions, Progress, Run};

use super::Arguments;
use super::files::Destination;
use crate::Misuse;
use crate::terminal::{Counting, Reading, complain};

/// Each list is empty, or has an item for every path.
#[derive(Default)]
pub struct Inputs {
    pub workloads: Vec<Workload>,
    pub traces: Vec<Report>,
    /// Of the traces, for a web page.
    pub timelines: Vec<Timeline>,
    /// All that were read.
    pub files: Vec<PathBuf>,
}

impl Inputs {
    pub fn of(workload: Workload) -> Self {
        (workload.warnings().iter()).for_each(|warning| complain("warning", warning));
        Self {
            workloads: vec![workload],
            ..Self::default()
        }
    }

    pub fn load(
        paths: &[PathBuf],
        filters: &[Filter],
        arguments: &Arguments,
        matches: &ArgMatches,
    ) -> Result<Self> {
        let mut options = open_options(arguments, matches);
        match (&options.counters, &options.trace) {
            (Need::RequiredBy(one), Need::RequiredBy(other)) => {
                let conflict =
                    format!("{one} is for counters and {other} for a trace; use one at a time");
                return Err(Misuse(conflict).into());
            }
            (_, Need::RequiredBy(_)) => options.counters = Need::Unwanted,
            _ if arguments.shows_only_counters() => options.trace = Need::Unwanted,
            _ => {}
        }
        let mut inputs = Self::default();
        let (mut workloads, mut traces) = (Vec::new(), Vec::new());
        for (path, filter) in paths.iter().zip(filters) {
            options.load.gpus.clone_from(&filter.gpus);
            // Only the report is kept, so that memory holds one trace at a time.
            let run = open(path, &options)?;
            for warning in &run.warnings {
                let place = path.display().to_string();
                match paths.len() > 1 && !warning.starts_with(&place) {
                    true => complain("warning", &format!("{place}: {warning}")),
                    false => complain("warning", warning),
                }
            }
            traces.push(run.has_trace().then(|| report(&run, arguments, filter)));
            workloads.push(run.workload);
            inputs.files.extend(run.files);
        }
        let workloads = in_all(workloads, paths, "counters");
        let traces = in_all(traces, paths, "trace");
        match (&workloads, &traces) {
            (Err(Some(one)), Err(Some(other))) => {
                bail!("nothing can be compared: {one}, and {other}")
            }
            (Err(Some(lack)), _) | (_, Err(Some(lack))) => {
                let note = format!("{lack}, so that part is left out of the comparison");
                complain("note", &note);
            }
            _ => {}
        }
        inputs.workloads = workloads.unwrap_or_default();
        for trace in traces.unwrap_or_default() {
            let (report, timeline) = trace?;
            inputs.traces.push(report);
            inputs.timelines.extend(timeline);
        }
        Ok(inputs)
    }
}

pub fn open_options(arguments: &Arguments, matches: &ArgMatches) -> OpenOptions {
    let need = |option: Option<String>| option.map_or(Need::IfPresent, Need::RequiredBy);
    OpenOptions {
        run: arguments.run,
        trace: need(Arguments::option_for_trace(matches)),
        counters: need(arguments.option_for_counters(matches)),
        load: LoadOptions {
            arch: arguments.arch.clone(),
            corrections: arguments.specs_correction.clone(),
            gpus: Vec::new(),
        },
    }
}

/// The gfx target that the counters at a path were recorded on.
pub fn counted_target(
    path: &Path,
    arguments: &Arguments,
    matches: &ArgMatches,
) -> Result<Option<String>> {
    let options = OpenOptions {
        trace: Need::Unwanted,
        counters: Need::RequiredBy("--list-metrics without a target".to_owned()),
        ..open_options(arguments, matches)
    };
    let workload = open(path, &options)?.workload;
    Ok(workload.and_then(|workload| workload.machine().target().map(str::to_owned)))
}

fn open(path: &Path, options: &OpenOptions) -> Result<Run> {
    let (mut reading, mut counting) = (Reading::default(), Counting::default());
    let mut show = |progress| match progress {
        Progress::Bytes { done, total } => reading.update(done, total),
        Progress::Records(records) => counting.update(records),
    };
    Ok(Run::open(path, options, &mut show)?)
}

fn report(run: &Run, arguments: &Arguments, filter: &Filter) -> Result<(Report, Option<Timeline>)> {
    let selection = arguments.selection(filter);
    let report = Report::new(run, &selection).with_context(|| run.path.display().to_string())?;
    if let Some(path) = &arguments.perfetto {
        Destination::new(Some(path), &run.files)?;
        write_perfetto(run, arguments.run, &report, &path.with_extension(""))
            .map_err(|cause| anyhow!(cause))?;
        complain("note", &format!("wrote {}", path.display()));
    }
    let timeline = (arguments.wants_html()).then(|| Timeline::new(run, &selection, &report));
    Ok((report, timeline))
}

/// The items if every path has one. Otherwise says which path lacks it, unless all do.
fn in_all<T>(
    items: Vec<Option<T>>,
    paths: &[PathBuf],
    noun: &str,
) -> Result<Vec<T>, Option<String>> {
    match items.iter().position(Option::is_none) {
        None => Ok(items.into_iter().flatten().collect()),
        Some(_) if items.iter().all(Option::is_none) => Err(None),
        Some(at) => Err(Some(format!("{} has no {noun}", paths[at].display()))),
    }
}
