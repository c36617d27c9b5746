//! `rocprof-compute analyze`: load, select, write, check.

mod arguments;
mod files;
mod printing;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::ArgMatches;
use rocprof_analysis::{Analysis, Filter, Id, LoadOptions, Workload, pair_kernels, regressions};
use rocprof_metrics::Catalog;
use rocprof_metrics::panels::Panels;
use rocprof_views::export::{self, Request};
use rocprof_views::text::{Page, Style};

use crate::terminal::{self, Reading, complain};
use crate::{Misuse, is_closed_pipe};
use arguments::Format;
pub use arguments::{Arguments, EXAMPLES};
use files::Destination;

/// Runs are known by the letters A to Z.
const MOST_RUNS: usize = 26;

pub fn run(arguments: &Arguments, matches: &ArgMatches) -> Result<ExitCode> {
    let paths = arguments.paths(matches);
    if let Some(arch) = &arguments.list_metrics {
        let recorded = || {
            Ok::<_, anyhow::Error>(match paths.first() {
                Some(path) => load(path, arguments, &Filter::default(), false)?
                    .machine()
                    .target()
                    .map(str::to_owned),
                None => None,
            })
        };
        let arch = arch
            .clone()
            .or_else(|| arguments.arch.clone())
            .map_or_else(recorded, |arch| Ok(Some(arch)))?;
        list_metrics(
            &arch.ok_or_else(|| {
                Misuse("--list-metrics needs a target, such as gfx942".to_owned())
            })?,
            arguments,
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    check_usage(arguments, paths.len())?;

    let filters = (0..paths.len()).map(|run| Arguments::filter(matches, run, paths.len()));
    let filters: Vec<Filter> = filters.collect::<Result<_, _>>()?;
    let loaded = paths
        .iter()
        .zip(&filters)
        .map(|(path, filter)| load(path, arguments, filter, paths.len() > 1));
    let workloads: Vec<Workload> = loaded.collect::<Result<_>>()?;
    let analyse = |(workload, filter)| {
        Analysis::new(workload, filter, arguments.options())
            .with_context(|| workload.path().display().to_string())
    };
    let runs: Vec<Analysis<'_>> = workloads
        .iter()
        .zip(&filters)
        .map(analyse)
        .collect::<Result<_>>()?;
    let request = request(arguments, &runs[0])?;

    // Pictures and checks still count when a reader of stdout has seen enough.
    match write(arguments, &runs, &request) {
        Err(error) if !is_closed_pipe(&error) => return Err(error),
        _ => {}
    }
    if let Some(folder) = &arguments.save_dfs {
        files::save_tables(folder, &runs, &request.ids)?;
    }
    if let Some(path) = &arguments.plot {
        files::save_plots(path, &runs, &request.ids, arguments.max_stat_num as usize)?;
    }
    let breaches = breaches(arguments, &runs)?;
    breaches.iter().for_each(|breach| complain("error", breach));
    Ok(if breaches.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn check_usage(arguments: &Arguments, runs: usize) -> Result<(), Misuse> {
    let is_text = arguments.format() == Format::Text;
    let prints_tables = arguments.all
        || arguments.list_stats
        || !arguments.block.is_empty()
        || arguments.per_kernel
        || arguments.per_dispatch;
    let faults = [
        (
            runs == 0,
            "name a workload folder or a counter file: rocprof-compute analyze PATH",
        ),
        (runs > MOST_RUNS, "at most 26 runs can be compared at once"),
        (
            runs < 2 && arguments.fail_on_regression.is_some(),
            "--fail-on-regression needs two paths, the baseline first",
        ),
        (
            arguments.format() == Format::Parquet
                && arguments.output.is_none()
                && io::stdout().is_terminal(),
            "Parquet is not for a terminal; add -o FILE",
        ),
        (
            arguments
                .plot
                .as_deref()
                .is_some_and(|path| files::picture_format(path).is_none()),
            "--plot takes a file that ends in .svg or .png",
        ),
        (
            (!arguments.cols.is_empty() || arguments.include_cols.is_some())
                && !(is_text && prints_tables && runs == 1),
            "--cols and --include-cols shape the printed panels of one run; use them with -b or --all",
        ),
        (
            is_text && runs > 1 && (arguments.per_kernel || arguments.per_dispatch),
            "a printed comparison takes one kernel with -k; --per-kernel and --per-dispatch need --format here",
        ),
    ];
    faults
        .into_iter()
        .find(|(holds, _)| *holds)
        .map_or(Ok(()), |(_, fault)| Err(Misuse(fault.to_owned())))
}

fn load(
    path: &Path,
    arguments: &Arguments,
    filter: &Filter,
    is_one_of_several: bool,
) -> Result<Workload> {
    let options = LoadOptions {
        arch: arguments.arch.clone(),
        corrections: arguments.specs_correction.clone(),
        gpus: filter.gpus.clone(),
    };
    let mut reading = Reading::default();
    let workload = Workload::load(path, &options, &mut |done, total| {
        reading.update(done, total)
    })?;
    drop(reading);
    let source = if is_one_of_several {
        format!("{}: ", path.display())
    } else {
        String::new()
    };
    workload
        .warnings()
        .iter()
        .for_each(|warning| complain("warning", &format!("{source}{warning}")));
    Ok(workload)
}

fn request(arguments: &Arguments, baseline: &Analysis<'_>) -> Result<Request> {
    let ids = arguments.block.iter().map(|block| baseline.resolve(block));
    Ok(Request {
        ids: if arguments.list_stats {
            vec![Id::panel(0)]
        } else {
            ids.collect::<Result<_, _>>()?
        },
        per_kernel: arguments.per_kernel,
        per_dispatch: arguments.per_dispatch,
        kernel_verbosity: arguments.kernel_verbose,
    })
}

fn page(arguments: &Arguments) -> Page {
    let is_for_stdout = arguments.output.is_none();
    Page::new(Style {
        width: terminal::width(is_for_stdout),
        colour: is_for_stdout && terminal::wants_colour(),
        ascii: arguments.ascii || terminal::lacks_unicode(),
        decimals: arguments.decimal.into(),
        kernel_verbosity: arguments.kernel_verbose,
        columns: arguments.cols.clone(),
        descriptions: arguments.include_cols.is_some(),
    })
}

fn write(arguments: &Arguments, runs: &[Analysis<'_>], request: &Request) -> Result<()> {
    let format = match arguments.format() {
        Format::Text => None,
        Format::Tsv => Some(export::Format::Tsv),
        Format::Csv => Some(export::Format::Csv),
        Format::Json => Some(export::Format::Json),
        Format::Parquet => Some(export::Format::Parquet),
    };
    Destination::new(arguments.output.as_deref(), runs)?.write(|out| {
        let Some(format) = format else {
            return printing::print(&mut page(arguments), out, arguments, runs, request);
        };
        let doubted = export::write(out, format, runs, request)?;
        if !doubted.is_empty() {
            let ids: Vec<String> = doubted.iter().take(8).map(Id::to_string).collect();
            let more = if doubted.len() > ids.len() { " and more" } else { "" };
            let cause = "are above 100% or below 0, most likely because their counters come from different runs";
            complain("warning", &format!("values of {}{more} {cause}", ids.join(", ")));
        }
        Ok(())
    })
}

fn list_metrics(arch: &str, arguments: &Arguments) -> Result<()> {
    let catalog = Catalog::builtin(arch)?;
    let panels = Panels::for_lineage(catalog.lineage())?;
    if panels.tables.is_empty() {
        bail!("there are no panels for {}", catalog.target());
    }
    let id = |block: &String| {
        let id = block.parse().ok().or_else(|| panels.id_of(block));
        let is_known = |id: &Id| {
            [0, 1, 4].map(Id::panel).contains(&id.its_panel())
                || panels.tables.iter().any(|table| table.id.overlaps(*id))
        };
        id.filter(is_known).with_context(|| {
            format!(
                "{} has no panel, table or metric {block:?}",
                catalog.target()
            )
        })
    };
    let mut page = page(arguments);
    page.metric_list(
        &panels,
        &arguments.block.iter().map(id).collect::<Result<Vec<_>>>()?,
    );
    Destination::new(arguments.output.as_deref(), &[])?.write(|out| Ok(page.flush(out)?))
}

/// With a baseline, conditions are about the runs that are compared with it.
fn breaches(arguments: &Arguments, runs: &[Analysis<'_>]) -> Result<Vec<String>> {
    let mut breaches = Vec::new();
    for run in runs.iter().skip(usize::from(runs.len() > 1)) {
        let path = run.workload().path().display();
        let mut found = Vec::new();
        for threshold in &arguments.fail_if {
            found.extend(threshold.breach(run).with_context(|| path.to_string())?);
        }
        if let Some(percent) = arguments.fail_on_regression {
            let pairs = pair_kernels(runs[0].kernels(), run.kernels());
            found.extend(regressions(&pairs, percent).with_context(|| path.to_string())?);
        }
        breaches.extend(found.into_iter().map(|breach| format!("{path}: {breach}")));
    }
    Ok(breaches)
}
