//! The report on a trace.

mod comparison;
mod gpus;
mod tables;

use std::collections::{HashMap, HashSet};

use rocprof_analysis::{TimeUnit, quantity};
use rocprof_text::{counted, duration, elide, grouped};
use rocprof_traces::report::{Concern, Subject};
use rocprof_traces::{Report, Timing};

use super::grid::{Align, Grid};
use super::{Line, PROSE_WIDTH, Page, Tone};

/// Findings beyond these get one line each.
const FINDINGS_IN_DETAIL: usize = 4;
/// Bare names that say nothing without their scope.
const VAGUE_NAMES: [&str; 5] = ["kernel", "Kernel", "kentry", "run", "operator()"];

/// How much of a trace's report to print.
#[derive(Debug, Clone, Copy)]
pub struct TraceLayout {
    /// Rows of a table.
    pub most_rows: usize,
    /// Every finding in full, and every figure.
    pub is_full: bool,
    pub time_unit: TimeUnit,
}

impl TraceLayout {
    /// Rows of the tables that matter less than that of the kernels.
    fn fewer_rows(self) -> usize {
        self.most_rows.div_ceil(2)
    }
}

impl Page {
    /// What follows [`trace_title`](Self::trace_title).
    pub fn trace_report(&mut self, report: &Report, layout: TraceLayout) {
        self.gpu_time(report, layout);
        self.trace_kernels(report, layout);
        self.concerns(report, layout);
        self.balance(report, layout);
        self.longest_gaps(report, layout);
        self.ranges(report, layout);
        self.calls(report, layout);
        self.copies(report, layout);
        self.memory(report, layout);
        self.hot_spots(report, layout);
        if layout.is_full {
            self.figures(report);
        }
        self.gap();
        if let Some(lacks) = what_is_lacking(report) {
            self.paragraph(
                Line::toned("Not in this trace: ", Tone::Faint),
                &lacks,
                Tone::Faint,
            );
        }
        let hints = "--start, --end or --range for a part of the run, -k for some kernels, --all for every row.";
        self.hints(hints);
    }

    /// The path, what it holds and the caveats, with the letter by which a comparison knows the run.
    pub fn trace_title(&mut self, report: &Report, letter: Option<char>) {
        let letter = letter.map(|it| format!("{it}: ")).unwrap_or_default();
        self.heading(&format!("{letter}{}", report.path.display()), "");
        let line = [gpus::hardware(report), Some(summary(report))];
        let line: Vec<String> = line.into_iter().flatten().collect();
        self.paragraph("", &line.join(": "), Tone::Plain);
        for caveat in &report.caveats {
            self.paragraph(Line::toned("Note: ", Tone::Caution), caveat, Tone::Plain);
        }
    }

    /// Sets off the analysis of counters from that of the trace that came with them.
    pub fn counters_follow(&mut self) {
        if self.keeps_part("Hardware counters", false) {
            return;
        }
        let rule = "━".repeat(self.style.width.min(PROSE_WIDTH).saturating_sub(21));
        self.heading(&format!("━━ Hardware counters {rule}"), "");
    }

    fn concerns(&mut self, report: &Report, layout: TraceLayout) {
        if report.concerns.is_empty() {
            if !report.gpus.is_empty() {
                self.heading("Findings", "none: no rule holds");
            }
            return;
        }
        self.heading(
            "Findings",
            "by the time at stake, which is a rough estimate",
        );
        let in_detail = if layout.is_full || self.is_for_html() {
            usize::MAX
        } else {
            FINDINGS_IN_DETAIL
        };
        let (main, minor) = report
            .concerns
            .split_at(in_detail.min(report.concerns.len()));
        let (mut advised, mut subjects) = (HashSet::new(), Vec::new());
        for concern in main {
            if subjects.contains(&concern.subject) {
                continue;
            }
            subjects.push(concern.subject);
            let name = elide(&self.subject(concern), self.style.width - 2);
            self.push(Line::toned(format!("  {name}"), Tone::Strong));
            for Concern { finding, .. } in main.iter().filter(|it| it.subject == concern.subject) {
                self.finding(finding, advised.insert(&finding.rule));
            }
        }
        if !minor.is_empty() {
            self.push(
                Line::toned("  Also", Tone::Strong)
                    .with("  (--all has these in full)", Tone::Faint),
            );
        }
        for concern in minor.iter().take(layout.fewer_rows()) {
            let stake = concern
                .finding
                .stake_ns
                .map(|ns| format!("  ({})", duration(ns)));
            let line = Line::from(format!("    {}", self.headline(concern)));
            self.push(line.with(stake.unwrap_or_default(), Tone::Faint));
        }
        self.and_more(minor.len(), layout.fewer_rows());
    }

    fn subject(&self, concern: &Concern) -> String {
        match concern.subject {
            Subject::Run => "The run".to_owned(),
            Subject::Kernel(rank) => {
                format!("#{rank} {}", self.brief_name(&concern.finding.kernel))
            }
            Subject::Straggler => format!("The straggler, {}", concern.finding.kernel),
        }
    }

    fn headline(&self, concern: &Concern) -> String {
        let title = &concern.finding.title;
        let room = self.style.width.saturating_sub(title.len() + 20);
        match concern.subject {
            Subject::Run => title.clone(),
            _ => format!("{}: {title}", elide(&self.subject(concern), room.min(48))),
        }
    }

    /// The bare name, with as much of its scope as it needs to mean something.
    fn brief_name(&self, name: &str) -> String {
        let bare = self.kernel_name(name, 1);
        if let Some(brief) = tensile_name(name).filter(|_| self.style.kernel_verbosity.is_none()) {
            return brief;
        }
        if !VAGUE_NAMES.contains(&bare.as_str()) {
            return bare;
        }
        let scope = name
            .split_once(&format!("::{bare}"))
            .map(|(scope, _)| scope);
        match scope.and_then(|scope| scope.rsplit([':', ' ']).next()) {
            Some(scope) if !scope.is_empty() => format!("{scope}::{bare}"),
            _ => bare,
        }
    }

    /// Brief names, but those that several share go on with what first sets each apart.
    fn distinct_names(&self, names: &[&str]) -> Vec<String> {
        let briefs: Vec<String> = names.iter().map(|name| self.brief_name(name)).collect();
        let mut twins: HashMap<&str, Vec<&str>> = HashMap::new();
        for (brief, name) in briefs.iter().zip(names) {
            twins.entry(brief).or_default().push(name);
        }
        let distinct = |(brief, name): (&String, &&str)| match twins[brief.as_str()][..] {
            [_] => brief.clone(),
            _ if self.style.kernel_verbosity.is_some() => brief.clone(),
            ref twins => format!("{brief} {}", own_words(name, twins)),
        };
        briefs.iter().zip(names).map(distinct).collect()
    }

    fn span(&self, ns: f64, layout: TraceLayout) -> Line {
        match ns {
            0.0 => Line::toned("-", Tone::Faint),
            _ => self.time(&Ok(ns), layout.time_unit),
        }
    }

    /// The cells under [`TIMING_COLUMNS`].
    fn timing(&self, count: u64, timing: &Timing, layout: TraceLayout) -> [Line; 5] {
        let times = [
            timing.total_ns,
            timing.median_ns,
            timing.p99_ns,
            timing.max_ns,
        ];
        let [total, median, p99, max] = times.map(|ns| self.span(ns, layout));
        [grouped(count).into(), total, median, p99, max]
    }

    fn and_more(&mut self, rows: usize, shown: usize) {
        if rows > shown {
            let more = format!("and {} more", grouped((rows - shown) as u64));
            self.paragraph("  ", &more, Tone::Faint);
        }
    }

    fn figures(&mut self, report: &Report) {
        self.heading("Figures", "for --fail-if, which takes times in ns");
        let mut grid = Grid::new([("", Align::Left), ("", Align::Name), ("", Align::Right)]);
        for figure in &report.figures {
            let value = super::report::brief(&figure.value, &figure.unit);
            grid.push([
                figure.name.as_str().into(),
                Line::toned(&figure.title, Tone::Faint),
                value,
            ]);
        }
        self.grid(grid);
        if let Some(row) = report.kernels.first() {
            let names: Vec<&str> = row.figures.iter().map(|it| it.name.as_str()).collect();
            self.paragraph("  Of each kernel: ", &names.join(", "), Tone::Plain);
        }
    }
}

const TIMING_COLUMNS: [(&str, Align); 5] = [
    ("Calls", Align::Right),
    ("Total", Align::Right),
    ("Median", Align::Right),
    ("P99", Align::Right),
    ("Max", Align::Right),
];

fn share(percent: f64) -> Line {
    quantity(percent, "%").into()
}

/// The GEMMs of rocBLAS and hipBLASLt spell out hundreds of parameters. Layout, types and tile will do.
fn tensile_name(name: &str) -> Option<String> {
    let parts: Vec<&str> = name.strip_prefix("Cijk_")?.split('_').collect();
    let tile = parts.iter().find(|part| part.starts_with("MT"))?;
    Some(format!("Cijk_{}..{tile}", parts.get(..3)?.join("_")))
}

/// The words of a name that its twins do not all have at the same place, in brackets.
fn own_words(name: &str, twins: &[&str]) -> String {
    /// Comparing with all of thousands of twins would tell no more.
    const TWINS_COMPARED: usize = 16;
    fn words(name: &str) -> impl Iterator<Item = &str> {
        let is_between = |c: char| !c.is_alphanumeric() && (c != '_' || name.starts_with("Cijk_"));
        name.split(is_between).filter(|word| !word.is_empty())
    }
    let others = twins
        .iter()
        .filter(|twin| **twin != name)
        .take(TWINS_COMPARED);
    let mut differences: Vec<(usize, &str)> = others
        .filter_map(|twin| {
            let pairs = words(name).zip(words(twin)).enumerate();
            let mut different = pairs.filter(|(_, (own, other))| own != other);
            // A word that the twin lacks altogether says more than one that has only moved.
            let first = different.next()?;
            let is_new = |own: &str| !words(twin).any(|other| other == own);
            let new = std::iter::once(first)
                .chain(different)
                .find(|it| is_new(it.1.0));
            let (at, (own, _)) = new.unwrap_or(first);
            Some((at, own))
        })
        .collect();
    differences.sort_unstable();
    differences.dedup();
    let own: Vec<&str> = differences.into_iter().map(|(_, word)| word).collect();
    match own[..] {
        [] => String::new(),
        _ => format!("[{}]", own.join(" ")),
    }
}

fn summary(report: &Report) -> String {
    let dispatches: usize = report.kernels.iter().map(|row| row.kernel.count).sum();
    let of_kernels = format!(
        "{} of {}",
        counted(dispatches as u64, "dispatch", "dispatches"),
        counted(report.kernels.len() as u64, "kernel", "kernels")
    );
    let counts = [
        (
            report.copies.iter().map(|row| row.timing.count).sum(),
            "copy",
            "copies",
        ),
        (
            report.calls.iter().map(|row| row.timing.count).sum(),
            "API call",
            "API calls",
        ),
        (
            report.ranges.iter().map(|row| row.timing.count).sum(),
            "range",
            "ranges",
        ),
        (report.samples.count, "PC sample", "PC samples"),
    ];
    let others = counts.into_iter().filter(|(count, ..)| *count > 0);
    let parts = (dispatches > 0).then_some(of_kernels).into_iter();
    let mut parts: Vec<String> = parts
        .chain(others.map(|(n, one, many)| counted(n, one, many)))
        .collect();
    if parts.is_empty() {
        parts.push("nothing starts".to_owned());
    }
    let [start, end, whole] = [
        report.window_ns.start,
        report.window_ns.end,
        report.duration_ns,
    ];
    let time = |ns: u64| duration(ns as f64);
    let when = match (start, end) == (0, whole) {
        true => format!("in {}", time(whole)),
        false => format!("from {} to {} of {}", time(start), time(end), time(whole)),
    };
    let by = match report.processes {
        1 => String::new(),
        count => format!(", by {} processes", grouped(count as u64)),
    };
    format!("{} {when}{by}", parts.join(", "))
}

fn what_is_lacking(report: &Report) -> Option<String> {
    let has = report.contents;
    let kinds = [
        (has.kernels, "kernels"),
        (has.calls, "API calls"),
        (has.copies, "copies"),
        (has.ranges, "ranges"),
        (has.allocations, "allocations"),
    ];
    // Many programs have none of the others.
    if has.kernels && has.calls {
        return None;
    }
    let lacking: Vec<&str> = kinds.iter().filter(|it| !it.0).map(|it| it.1).collect();
    let remedy = "Record with rocprofv3 --runtime-trace.";
    (!lacking.is_empty()).then(|| format!("{}. {remedy}", lacking.join(", ")))
}
