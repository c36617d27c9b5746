//! `rocpd summary`.

use std::io::Write;

use rocprof_events::{Event, Process, Result, Sink};
use rocprof_formats::earlier::with_ending;
use rocprof_formats::{Durations, Named, Stats, StatsDomain};
use rocprof_text::counted;
use serde_json::{Value, json};

use crate::options::{Category, Summary};
use crate::select::{Clock, Selection};
use crate::table::{Style, Table};
use crate::warn;

const SECTIONS: [(&str, &[StatsDomain]); 6] = {
    use StatsDomain::*;
    [
        ("kernels", &[KernelDispatch]),
        (
            "apis",
            &[
                HipApi,
                HsaApi,
                RcclApi,
                RocDecodeApi,
                RocJpegApi,
                OpenClApi,
                MpiApi,
                PthreadApi,
            ],
        ),
        ("functions", &[UserFunction, OpenMp, Python]),
        ("copies", &[MemoryCopy]),
        ("markers", &[MarkerApi]),
        ("memory", &[MemoryAllocation, ScratchMemory]),
    ]
};

const PROCESS_COLUMNS: [&str; 3] = ["rank", "host", "pid"];
const COLUMNS: [&str; 10] = [
    "name",
    "calls",
    "total_ns",
    "average_ns",
    "percent",
    "min_ns",
    "max_ns",
    "stddev_ns",
    "domain",
    "runtime_internal",
];

struct Section {
    name: String,
    is_by_rank: bool,
    rows: Vec<Vec<Value>>,
}

#[derive(Default)]
struct Gathered {
    all: Stats,
    open: Stats,
    /// The cells that name each process, and its stats, if they are wanted.
    processes: Option<Vec<(Vec<Value>, Stats)>>,
    notices: Vec<Value>,
}

impl Sink for Gathered {
    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        self.open.event(process, event)
    }

    fn end(&mut self, process: &Process) -> Result<()> {
        let mut stats = std::mem::take(&mut self.open);
        stats.end(process)?;
        self.all.merge(&stats);
        if let Some(processes) = &mut self.processes {
            processes.push((
                vec![json!(process.rank), json!(process.host), json!(process.pid)],
                stats,
            ));
        }
        for notice in &process.notices {
            let (name, count, meaning) = (&notice.name, notice.count, &notice.meaning);
            self.notices.push(
                json!({"pid": process.pid, "name": name, "count": count, "meaning": meaning}),
            );
        }
        Ok(())
    }
}

pub fn run(options: &Summary) -> Result<()> {
    let report = &options.report;
    let selection = Selection::new(&options.input, Clock::AsRecorded)?;
    let mut gathered = Gathered {
        processes: options.summary_by_rank.then(Vec::new),
        ..Gathered::default()
    };
    selection.stream(&mut gathered, false)?;
    let stats = &gathered.all;
    if stats.impossible_spans > 0 {
        warn(&format!(
            "left out, for an end before the start: {}",
            counted(stats.impossible_spans, "record", "records")
        ));
    } else if stats.events > 0 && stats.domains().next().is_none() {
        warn("the input has counters or samples, but nothing timed");
    }
    let (sections, prefix) = (sections(options, &gathered), report.output.prefix("out"));
    if report.format == Style::Csv && report.output.is_given() {
        return sections
            .iter()
            .filter(|section| !section.rows.is_empty())
            .try_for_each(|section| {
                let prefix = with_ending(&prefix, &format!("_{}_summary", section.name));
                report.deliver(&selection.inputs, &prefix, |out| {
                    print_csv(out, options, &[section])
                })
            });
    }
    report.deliver(
        &selection.inputs,
        &with_ending(&prefix, "_summary"),
        |out| match report.format {
            Style::Json => print_json(out, &sections, &gathered),
            Style::Csv => print_csv(out, options, &Vec::from_iter(&sections)),
            style => print_for_people(out, style, &sections),
        },
    )
}

fn sections(options: &Summary, gathered: &Gathered) -> Vec<Section> {
    let is_wanted = |domain: &StatsDomain| match &options.region_categories {
        Some(wanted) if domain.name().ends_with("_API") => {
            wanted.contains(&Category(Some(*domain)))
        }
        _ => true,
    };
    let of_domains = options
        .domain_summary
        .then_some(("domains", StatsDomain::ALL));
    let mut sections = Vec::new();
    for (name, domains) in SECTIONS.into_iter().chain(of_domains) {
        let domains: Vec<_> = domains.iter().copied().filter(is_wanted).collect();
        let rows = |stats: &Stats| rows(stats, &domains, name == "domains");
        sections.push(Section {
            name: name.to_owned(),
            is_by_rank: false,
            rows: rows(&gathered.all),
        });
        if let Some(processes) = &gathered.processes {
            let of_process = |(who, stats): &(Vec<Value>, Stats)| {
                Vec::from_iter(
                    rows(stats)
                        .into_iter()
                        .map(|row| [who.clone(), row].concat()),
                )
            };
            let rows = processes.iter().flat_map(of_process).collect();
            sections.push(Section {
                name: format!("{name}_by_rank"),
                is_by_rank: true,
                rows,
            });
        }
    }
    sections
}

fn rows(stats: &Stats, domains: &[StatsDomain], are_totals: bool) -> Vec<Vec<Value>> {
    let mut rows: Vec<(&str, Durations, StatsDomain, bool)> = Vec::new();
    if are_totals {
        let present = stats.domains().filter(|domain| domains.contains(domain));
        rows.extend(present.map(|domain| (domain.name(), stats.total(domain), domain, false)));
        rows.sort_by_key(|(_, durations, ..)| std::cmp::Reverse(durations.total_ns));
    } else {
        let named = stats.rows_of(domains).into_iter();
        rows.extend(named.map(|row| {
            (
                row.name,
                row.durations,
                row.domain,
                row.is_runtime_internal(),
            )
        }));
    }
    let total_ns = rows
        .iter()
        .map(|row| row.1.total_ns)
        .fold(0, u64::saturating_add);
    let cells = |(name, times, domain, is_internal): (&str, Durations, StatsDomain, bool)| {
        let (mean, deviation) = (json!(times.mean_ns()), json!(times.deviation_ns()));
        let (calls, total, percent) = (
            json!(times.calls),
            json!(times.total_ns),
            json!(times.percent_of(total_ns)),
        );
        let (min, max) = (json!(times.min_ns), json!(times.max_ns));
        vec![
            json!(name),
            calls,
            total,
            mean,
            percent,
            min,
            max,
            deviation,
            json!(domain.name()),
            json!(is_internal),
        ]
    };
    rows.into_iter().map(cells).collect()
}

fn columns(is_by_rank: bool) -> Vec<String> {
    let first = PROCESS_COLUMNS.iter().filter(|_| is_by_rank);
    first.chain(&COLUMNS).map(|&name| name.to_owned()).collect()
}

fn print_json(out: &mut dyn Write, sections: &[Section], gathered: &Gathered) -> Result<()> {
    write!(out, "{{")?;
    for section in sections {
        write!(out, "\"{}\": ", section.name)?;
        let mut table = Table::new(out, Style::Json, columns(section.is_by_rank))?;
        section
            .rows
            .iter()
            .try_for_each(|row| table.row(row.clone()))?;
        table.finish()?;
        write!(out, ", ")?;
    }
    let (impossible, notices) = (gathered.all.impossible_spans, json!(gathered.notices));
    Ok(writeln!(
        out,
        "\"impossible_spans\": {impossible}, \"notices\": {notices}}}"
    )?)
}

/// Several sections make one table, in which the rows of all processes together name none.
fn print_csv(out: &mut dyn Write, options: &Summary, sections: &[&Section]) -> Result<()> {
    let columns = columns(sections.iter().any(|section| section.is_by_rank));
    let width = columns.len();
    let mut table = Table::new(out, Style::Csv, columns)?;
    table.spreadsheet = options.report.output.spreadsheet;
    for row in sections.iter().flat_map(|section| &section.rows) {
        table.row([vec![Value::Null; width - row.len()], row.clone()].concat())?;
    }
    Ok(table.finish()?)
}

fn print_for_people(out: &mut dyn Write, style: Style, sections: &[Section]) -> Result<()> {
    write!(out, "{}", style.preamble())?;
    for (at, section) in sections
        .iter()
        .filter(|section| !section.rows.is_empty())
        .enumerate()
    {
        let (gap, title) = (
            if at > 0 { "\n" } else { "" },
            section.name.replace('_', " ").to_uppercase(),
        );
        match style {
            Style::Html => writeln!(out, "<h2>{title}</h2>"),
            Style::Md => writeln!(out, "{gap}## {title}\n"),
            _ => writeln!(out, "{gap}{title}"),
        }?;
        let name_at = if section.is_by_rank {
            PROCESS_COLUMNS.len()
        } else {
            0
        };
        let mut headings = columns(section.is_by_rank);
        headings.truncate(headings.len() - 2);
        // Names can be long, so they go last.
        headings[name_at..].rotate_left(1);
        let mut table = Table::new(out, style, headings)?;
        table.elides = true;
        for row in &section.rows {
            table.row(readable(row, name_at))?;
        }
        table.finish()?;
    }
    Ok(())
}

/// A row with its figures rounded, and its name labelled and last.
fn readable(row: &[Value], name_at: usize) -> Vec<Value> {
    let mut cells = row[..row.len() - 2].to_vec();
    for (cell, column) in cells[name_at..].iter_mut().zip(COLUMNS) {
        *cell = match (column, cell.as_f64(), cell.as_str()) {
            ("name", _, Some(name)) if row[row.len() - 1] == true => {
                json!(format!("{name} [runtime]"))
            }
            ("percent", Some(share), _) => json!((share * 100.0).round() / 100.0),
            ("average_ns" | "stddev_ns", Some(ns), _) => json!(ns.round() as u64),
            _ => continue,
        };
    }
    cells[name_at..].rotate_left(1);
    cells
}
