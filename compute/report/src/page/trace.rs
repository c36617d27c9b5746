//! The report on a trace: its tables, and the sentences between them.

use std::collections::HashSet;

use rocprof_analysis::traces::Report;
use rocprof_analysis::traces::prediction::{PathCause, WhatIf};
use rocprof_analysis::traces::report::{GpuUse, StepSource, Steps};
use rocprof_analysis::{Finding, Subject, quantity};
use rocprof_text::{counted, duration, elide, grouped};

use super::{Block, Page};
use crate::Timeline;
use crate::line::{Line, PROSE_WIDTH, Tone};
use crate::names::elide_name;
use crate::plot::Picture;

impl Page {
    /// What follows [`trace_title`](Self::trace_title).
    pub fn trace_report(&mut self, report: &Report, timeline: Option<&Timeline>) {
        self.table(&report.in_flight_table());
        if let Some(steps) = &report.steps {
            self.heading("Step", "the period at which steps finish on the GPU");
            self.paragraph("  ", &step_summary(steps), Tone::Plain);
        }
        if let Some(what_if) = &report.predictions.what_if {
            self.heading("What if", &what_if.changes.join(" and "));
            self.paragraph("  ", &what_if_summary(what_if), Tone::Strong);
        }
        self.trace_findings(report);
        if let Some((count, prediction)) = report.predictions.together {
            self.paragraph(
                "  ",
                &format!(
                    "With the first {count} changes together, {}.",
                    prediction.describe()
                ),
                Tone::Strong,
            );
        }
        self.table(&report.operator_table());
        timeline
            .into_iter()
            .for_each(|timeline| self.timeline(timeline, ""));
        self.gpu_time(report);
        self.table(&report.kernel_table());
        self.inside_kernels(report);
        self.operator_roofline(report);
        // A job can have hundreds of GPUs, and each has a table of what the host did meanwhile.
        let mut gpus_left = 0..self.style.most_rows.div_ceil(2);
        // The source view has what the tables of samples have, and the work in flight has come first.
        for table in report
            .tables()
            .into_iter()
            .filter(|table| !table.name.starts_with("pc_samples") && table.name != "in_flight")
        {
            if table.name == "tree" && !table.is_empty() {
                self.only(Block::Terminal, |page| page.table(&table));
                self.only(Block::Web, |page| {
                    page.heading(&table.title, &table.remark);
                    page.blocks.push(Block::Tree(table));
                });
            } else if !table.name.starts_with("host.while_idle") || gpus_left.next().is_some() {
                self.table(&table);
            }
        }
        if self.style.is_full {
            self.table(&report.figure_table());
            if let Some(row) = report.kernels.first() {
                let names = Vec::from_iter(row.figures.iter().map(|figure| &*figure.name));
                self.paragraph("  Of each kernel: ", &names.join(", "), Tone::Plain);
            }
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
        self.hints(&match report.code.is_empty() {
            true => hints.to_owned(),
            false => hints.replace("kernels, ", "kernels, --source for their code, "),
        });
    }

    /// The path, what it holds and the caveats, with the letter by which a comparison knows the run.
    pub fn trace_title(&mut self, report: &Report, letter: Option<char>) {
        let letter = letter
            .map(|letter| format!("{letter}: "))
            .unwrap_or_default();
        self.heading(&format!("{letter}{}", report.path.display()), "");
        self.paragraph("", &trace_summary(report), Tone::Plain);
        for caveat in &report.caveats {
            self.paragraph(Line::toned("Note: ", Tone::Caution), caveat, Tone::Plain);
        }
    }

    /// Only a web page shows it.
    pub fn timeline(&mut self, timeline: &Timeline, whose: &str) {
        if timeline.lanes.is_empty() {
            return;
        }
        self.only(Block::Web, |page| {
            let title = format!("Timeline {whose}");
            page.heading(
                title.trim_end(),
                "drag to zoom in, double-click to zoom out; point at a bar for what filled most of it",
            );
            page.blocks.push(Block::Timeline(timeline.clone()));
            if timeline.lanes_left_out > 0 {
                let more = counted(timeline.lanes_left_out as u64, "more lane", "more lanes");
                let remark = format!("and {more} (see --rank, --pid and --gpu-id)");
                page.paragraph("  ", &remark, Tone::Faint);
            }
        });
    }

    /// Sets off the analysis of counters from that of the trace that came with them.
    pub fn counters_follow(&mut self) {
        let (title, is_folded) = ("Hardware counters".to_owned(), false);
        let rule = "━".repeat(self.style.width.min(PROSE_WIDTH).saturating_sub(21));
        self.only(Block::Terminal, |page| {
            page.heading(&format!("━━ {title} {rule}"), "")
        });
        self.blocks.push(Block::Part { title, is_folded });
    }

    fn operator_roofline(&mut self, report: &Report) {
        let roofline = report.model.roofline();
        if !roofline.plots.is_empty() {
            self.only(Block::Web, |page| {
                page.heading(
                    "Operators on the roofline",
                    "from their shapes, against nominal peaks",
                );
                page.blocks.push(Block::Picture(Box::new(move || {
                    Picture::untitled_roofline(&roofline, true).ok()
                })));
            });
        }
    }

    fn gpu_time(&mut self, report: &Report) {
        // Without kernels in the trace, a GPU only seems idle.
        if report.gpus.is_empty() || !report.contents.kernels {
            return;
        }
        let mut table = report.gpu_table();
        if let Some(ns) = report
            .in_flight
            .iter()
            .filter_map(|row| row.stalled_ns)
            .max()
        {
            table.remark = format!(
                "of finished work only, without the last {} of work in flight",
                duration(ns as f64)
            );
        }
        self.table(&table);
        self.table(&report.idle_cause_table());
        let remarks = [unused, set_up, latency, overlap].map(|remark| remark(report));
        for remark in remarks.iter().flatten() {
            self.paragraph("  ", remark, Tone::Plain);
        }
    }

    fn trace_findings(&mut self, report: &Report) {
        if report.findings.is_empty() {
            if !report.gpus.is_empty() {
                self.heading("Findings", "none: no rule holds");
            }
            return;
        }
        let remark = match report.predictions.critical_path {
            _ if report.findings[0].is_of_a_stoppage() => "on how the run ended",
            Some(_) => "by the gain that a replay of the trace predicts",
            None => "by the time at stake, which is a rough estimate",
        };
        self.heading("Findings", remark);
        let in_detail = self.style.findings_in_detail.min(report.findings.len());
        let (main, minor) = report.findings.split_at(in_detail);
        let mut advised = HashSet::new();
        for findings in main.chunk_by(|a, b| (a.subject, &a.kernel) == (b.subject, &b.kernel)) {
            let name = elide(&self.subject(&findings[0]), self.style.width - 2);
            self.push(Line::toned(format!("  {name}"), Tone::Strong));
            for finding in findings {
                self.finding(finding, advised.insert(&finding.rule));
            }
        }
        if !minor.is_empty() {
            let title = Line::toned("  Also", Tone::Strong);
            self.push(title.with("  (--all has these in full)", Tone::Faint));
        }
        let most = self.style.most_rows.div_ceil(2);
        for finding in minor.iter().take(most) {
            let stake = finding.stake_ns.map(|ns| format!("  ({})", duration(ns)));
            let line = Line::from(format!("    {}", self.headline(finding)));
            self.push(line.with(stake.unwrap_or_default(), Tone::Faint));
        }
        self.and_more(minor.len().saturating_sub(most), "--all");
    }

    fn subject(&self, finding: &Finding) -> String {
        match finding.subject {
            Subject::Run => "The run".to_owned(),
            Subject::Listing => self.kernel_name(&finding.kernel),
            Subject::Kernel(rank) => {
                format!("#{rank} {}", self.kernel_name(&finding.kernel))
            }
            Subject::Straggler => format!("The straggler, {}", finding.kernel),
        }
    }

    pub(super) fn headline(&self, finding: &Finding) -> String {
        let title = &finding.title;
        let room = self.style.width.saturating_sub(title.len() + 20);
        match finding.subject {
            Subject::Run => title.clone(),
            _ => format!(
                "{}: {title}",
                elide_name(&self.subject(finding), room.min(48))
            ),
        }
    }
}

/// How long a step takes, how steadily, and what sets a slow one apart.
pub fn step_summary(steps: &Steps) -> String {
    let [median, min, max, busy] =
        [steps.median_ns, steps.min_ns, steps.max_ns, steps.busy_ns].map(duration);
    let timed = steps.count - steps.warm_up;
    let mut text = match timed {
        1 => format!("{median}, from one step"),
        _ => format!(
            "{median}, the median of {} steps from {min} to {max}",
            grouped(timed as u64)
        ),
    };
    if steps.warm_up > 0 {
        text += &format!(", after {} of warm-up", steps.warm_up);
    }
    let launches = counted(steps.launches as u64, "launch", "launches");
    text += &format!(". It has {launches}, and kernels run for {busy}.");
    if let Some((index, cause)) = &steps.slow {
        text += &format!(" Step {} takes {max}: {cause}.", grouped(*index as u64 + 1));
    }
    if steps.source == StepSource::Pattern {
        text += " A step is one repeat of the kernels; --step names a range instead.";
    }
    text
}

/// The predicted time, and what would limit it then.
pub fn what_if_summary(what_if: &WhatIf) -> String {
    let (prediction, path) = match &what_if.outcome {
        Ok(outcome) => outcome,
        Err(cause) => return cause.clone(),
    };
    let start = if what_if.lacks_calls {
        "If the host keeps up, the"
    } else {
        "The"
    };
    let mut text = prediction.describe().replacen("the", start, 1) + ".";
    if let Some(&(cause, ns)) = path.causes.first() {
        let share = |ns: f64| quantity(100.0 * ns / path.total_ns(), "%");
        text += &format!(" Then {} of it is {}", share(ns), cause.words()[1]);
        let chief = path.operators.first().cloned().or_else(|| {
            Some((
                crate::brief_name(&path.kernels.first()?.0),
                path.kernels[0].1,
            ))
        });
        text += &chief
            .filter(|_| cause == PathCause::Kernels)
            .map_or(".".to_owned(), |(name, ns)| {
                format!(", with {} in {name}.", share(ns))
            });
    }
    text
}

/// What ran, on what and for how long.
pub fn trace_summary(report: &Report) -> String {
    if report.processes == 0 {
        return format!(
            "the code of {}, without times",
            counted(report.code.len() as u64, "kernel", "kernels")
        );
    }
    let parts = [hardware(report), Some(summary(report))];
    Vec::from_iter(parts.into_iter().flatten()).join(": ")
}

/// The kind of GPU, if the trace says.
fn hardware(report: &Report) -> Option<String> {
    let gpu = report.gpus.first()?;
    let is_alike = |other: &GpuUse| (&other.product, &other.target) == (&gpu.product, &gpu.target);
    let name = match (gpu.product.as_str(), gpu.target.as_str()) {
        _ if !report.gpus.iter().all(is_alike) => return None,
        ("", "") => return None,
        (name, "") | ("", name) => name.to_owned(),
        (product, target) => format!("{product} ({target})"),
    };
    Some(
        name + &gpu
            .compute_units
            .map(|cus| format!(", {cus} CUs"))
            .unwrap_or_default(),
    )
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
        (report.pc_samples(), "PC sample", "PC samples"),
        (
            report
                .host
                .running
                .nodes
                .iter()
                .map(|node| node.count)
                .sum(),
            "host sample",
            "host samples",
        ),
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
    if has.kernels && has.calls || has.stacks || report.processes == 0 {
        return None;
    }
    let lacking: Vec<&str> = kinds
        .iter()
        .filter(|kind| !kind.0)
        .map(|kind| kind.1)
        .collect();
    let remedy = match has.is_pytorch {
        true => "Profile with both ProfilerActivity.CPU and ProfilerActivity.CUDA.",
        false => "Record with rocprofv3 --runtime-trace.",
    };
    (!lacking.is_empty()).then(|| format!("{}. {remedy}", lacking.join(", ")))
}

/// The time before any GPU's first work and after the last, if that is much of the window.
fn unused(report: &Report) -> Option<String> {
    let (window, spans) = (&report.window_ns, || {
        report.gpus.iter().map(|gpu| &gpu.active_ns)
    });
    let before_ns = spans()
        .map(|span| span.start)
        .min()?
        .saturating_sub(window.start);
    let after_ns = window
        .end
        .saturating_sub(spans().map(|span| span.end).max()?);
    let ends = [
        (before_ns, "first"),
        (
            if report.in_flight.is_empty() {
                after_ns
            } else {
                0
            },
            "last",
        ),
    ]
    .into_iter();
    let ends = ends.filter(|&(ns, _)| ns > window.end.saturating_sub(window.start) / 10);
    let ends: Vec<String> = ends
        .map(|(ns, end)| format!("the {end} {}", duration(ns as f64)))
        .collect();
    (!ends.is_empty()).then(|| format!("Not counted as idle: no work in {}.", ends.join(" or ")))
}

fn set_up(report: &Report) -> Option<String> {
    let ms = (report.steady_from_ns? / 1000) as f64 / 1000.0;
    Some(format!(
        "Long gaps come early, as in a set-up: --start {ms}ms leaves them out."
    ))
}

fn latency(report: &Report) -> Option<String> {
    let (all, when_idle) = (report.latency.all, report.latency.when_idle);
    let on_idle = match when_idle.count {
        0 => String::new(),
        count if count == all.count => ", all on an idle GPU".to_owned(),
        count => format!(
            "; {} for the {} on an idle GPU",
            duration(when_idle.median_ns),
            counted(count, "launch", "launches")
        ),
    };
    let [median, p99] = [all.median_ns, all.p99_ns].map(duration);
    (all.count > 0).then(|| format!("Launch to start: median {median}, P99 {p99}{on_idle}."))
}

fn overlap(report: &Report) -> Option<String> {
    let usage = report.usage;
    let kinds = [
        (usage.hidden_copy_ns, usage.copy_ns, "copies"),
        (
            usage.hidden_collective_ns,
            usage.collective_ns,
            "collectives",
        ),
    ];
    let describe = |(hidden_ns, ns, noun): (f64, f64, &str)| {
        format!(
            "{} of {} of {noun}",
            quantity(100.0 * hidden_ns / ns, "%"),
            duration(ns)
        )
    };
    let parts: Vec<String> = kinds
        .into_iter()
        .filter(|&(_, ns, _)| ns > 0.0)
        .map(describe)
        .collect();
    (!parts.is_empty()).then(|| format!("Overlapped with compute: {}.", parts.join(", ")))
}
