//! `rocprof-compute analyze`: load, select, write, check.

mod arguments;
mod files;
mod inputs;
mod tui;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::ArgMatches;
use rocprof_analysis::traces::{Report, is_figure};
use rocprof_analysis::{Analysis, Filter, Id, Kernel, Workload, pair_kernels, regressions};
use rocprof_metrics::Catalog;
use rocprof_metrics::panels::Panels;
use rocprof_report::export::{self, Request};
use rocprof_report::{Content, Page, Style, text};

use crate::terminal::{self, complain};
use crate::{Misuse, is_closed_pipe};
use arguments::Format;
pub use arguments::{Arguments, EXAMPLES};
use files::Destination;
use inputs::Inputs;

/// Runs are known by the letters A to Z.
const MOST_RUNS: usize = 26;

/// `counted` stands for the one path, which is then not read.
pub fn run(
    arguments: &Arguments,
    matches: &ArgMatches,
    counted: Option<Workload>,
) -> Result<ExitCode> {
    let paths = arguments.paths(matches);
    if arguments.tui {
        return tui::run(arguments, matches, paths);
    }
    rocprof_formats::drafts::remove_on_signals()?;
    if let Some(arch) = &arguments.list_metrics {
        let recorded = || match paths.first() {
            Some(path) => inputs::counted_target(path, arguments, matches),
            None => Ok(None),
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
    let Inputs {
        workloads,
        mut traces,
        timelines,
        files,
    } = counted.map_or_else(
        || Inputs::load(&paths, &filters, arguments, matches),
        |workload| Ok(Inputs::of(workload)),
    )?;
    let analyse = |(workload, filter)| {
        Analysis::new(workload, filter, arguments.options())
            .with_context(|| workload.path().display().to_string())
    };
    let runs: Vec<Analysis<'_>> = workloads
        .iter()
        .zip(&filters)
        .map(analyse)
        .collect::<Result<_>>()?;
    traces
        .iter_mut()
        .zip(&runs)
        .for_each(|(trace, run)| trace.defer_to_counters(run.kernels()));
    let request = request(arguments, runs.first())?;

    // Pictures and checks still count when a reader of stdout has seen enough.
    let destination = Destination::new(arguments.output.as_deref(), &files)?;
    let content = Content {
        questions: &arguments.explain,
        lists_stats: arguments.list_stats,
        runs: &runs,
        traces: &traces,
        timelines: &timelines,
        request: &request,
    };
    let html = arguments.html.as_deref();
    let html_destination = Destination::new(html, &files)?;
    match destination.write(|out| write(out, &content, style(arguments), arguments.format())) {
        Err(error) if !is_closed_pipe(&error) => return Err(error),
        _ => {}
    }
    if let Some(path) = html {
        html_destination.write(|out| write(out, &content, style(arguments), Format::Html))?;
        complain("note", &format!("wrote {}", path.display()));
    }
    if let Some(folder) = &arguments.save_dfs {
        files::save_tables(folder, &runs, &request, &files)?;
    }
    if let Some(path) = &arguments.plot {
        files::save_plots(
            path,
            &runs,
            &request.ids,
            arguments.max_stat_num as usize,
            &files,
        )?;
    }
    let breaches = breaches(arguments, &paths, &runs, &traces)?;
    breaches.iter().for_each(|breach| complain("error", breach));
    Ok(if breaches.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn check_usage(arguments: &Arguments, runs: usize) -> Result<(), Misuse> {
    let is_text = matches!(arguments.format(), Format::Text | Format::Html);
    let prints_tables = arguments.all
        || arguments.list_stats
        || !arguments.block.is_empty()
        || arguments.per_kernel
        || arguments.per_dispatch;
    let faults = [
        (
            runs == 0,
            "name a workload folder, a counter file or a trace: rocprof-compute analyze PATH",
        ),
        (
            arguments
                .html
                .as_deref()
                .is_some_and(|path| path == "-" || Some(path) == arguments.output.as_deref()),
            "--html takes a file of its own; --format html puts the page in place of the text",
        ),
        (
            arguments
                .perfetto
                .as_ref()
                .is_some_and(|path| runs > 1 || path.extension() != Some("pftrace".as_ref())),
            "--perfetto takes a file that ends in .pftrace, and one run",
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

fn request(arguments: &Arguments, baseline: Option<&Analysis<'_>>) -> Result<Request> {
    let ids = arguments
        .block
        .iter()
        .filter_map(|block| Some(baseline?.resolve(block)));
    Ok(Request {
        ids: if arguments.list_stats {
            vec![Id::panel(0)]
        } else {
            ids.collect::<Result<_, _>>()?
        },
        per_kernel: arguments.per_kernel,
        per_dispatch: arguments.per_dispatch,
        has_raw_cells: !arguments.spreadsheet,
        kernel_verbosity: arguments.kernel_verbose,
    })
}

fn style(arguments: &Arguments) -> Style {
    let is_for_stdout = arguments.output.is_none();
    Style {
        width: terminal::width(is_for_stdout),
        colour: is_for_stdout && terminal::wants_colour(),
        ascii: arguments.ascii || terminal::lacks_unicode(),
        decimals: arguments.decimal.into(),
        kernel_verbosity: arguments.kernel_verbose,
        columns: arguments.cols.clone(),
        descriptions: arguments.include_cols.is_some(),
        time_unit: arguments.options().time_unit,
        most_rows: if arguments.list_stats {
            usize::MAX
        } else {
            arguments.max_stat_num as usize
        },
        is_full: arguments.all,
        has_source: arguments.source,
        findings_in_detail: if arguments.all {
            usize::MAX
        } else {
            Style::default().findings_in_detail
        },
    }
}

fn write(
    out: &mut (dyn Write + Send),
    content: &Content<'_>,
    style: Style,
    format: Format,
) -> Result<()> {
    let format = match format {
        Format::Text => return Ok(content.write_text(style, out)?),
        Format::Html => return Ok(content.write_html(style, out)?),
        Format::Tsv => export::Format::Tsv,
        Format::Csv => export::Format::Csv,
        Format::Json => export::Format::Json,
        Format::Parquet => export::Format::Parquet,
    };
    let ids = export::write(out, format, content.runs, content.traces, content.request)?;
    if !ids.is_empty() {
        let (ids, rest) = ids.split_at(ids.len().min(8));
        let more = if rest.is_empty() { "" } else { " and more" };
        let cause = "are above 100% or below 0, most likely because their counters come from different runs";
        complain(
            "warning",
            &format!("values of {}{more} {cause}", ids.join(", ")),
        );
    }
    Ok(())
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
    let mut page = Page::new(style(arguments));
    page.metric_list(
        &panels,
        &arguments.block.iter().map(id).collect::<Result<Vec<_>>>()?,
    );
    Destination::new(arguments.output.as_deref(), &[])?
        .write(|out| Ok(text::flush(&mut page, out)?))
}

/// With a baseline, conditions are about the runs that are compared with it. A trace's times count
/// before those of counter passes, which the profiler disturbs.
fn breaches(
    arguments: &Arguments,
    paths: &[PathBuf],
    runs: &[Analysis<'_>],
    traces: &[Report],
) -> Result<Vec<String>> {
    let kernels = |at: usize| -> Vec<&Kernel> {
        match traces.get(at) {
            Some(trace) => trace.kernels.iter().map(|row| &row.kernel).collect(),
            None => runs[at].kernels().collect(),
        }
    };
    let check = |at: usize| {
        let mut found = Vec::new();
        for threshold in &arguments.fail_if {
            let trace = traces
                .get(at)
                .filter(|_| runs.is_empty() || is_figure(&threshold.metric));
            match trace {
                Some(trace) => found.extend(trace.breaches(threshold)?),
                None => found.extend(threshold.breach(&runs[at])?),
            }
        }
        if let Some(percent) = arguments.fail_on_regression {
            match traces.get(at).filter(|trace| !trace.is_of_chosen_kernels) {
                Some(trace) => found.extend(trace.regression(&traces[0], percent)?),
                None => found.extend(regressions(
                    &pair_kernels(kernels(0), kernels(at)),
                    percent,
                )?),
            }
        }
        Ok::<_, anyhow::Error>(found)
    };
    let mut breaches = Vec::new();
    for (at, path) in paths.iter().enumerate().skip(usize::from(paths.len() > 1)) {
        let path = path.display();
        let found = check(at).with_context(|| path.to_string())?;
        breaches.extend(found.into_iter().map(|breach| format!("{path}: {breach}")));
    }
    Ok(breaches)
}
