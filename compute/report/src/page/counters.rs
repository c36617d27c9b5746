//! The short report on counters.

use std::collections::HashSet;

use rocprof_analysis::{Diagnosis, Focus, Id, Report};
use rocprof_text::{counted, duration, elide};

use super::{Block, Page};
use crate::gpu_name;
use crate::line::{Line, PROSE_WIDTH, Tone};
use crate::names::elide_name;

/// Kernels beyond these, or with less of the time, get one line each.
const KERNELS_IN_DETAIL: usize = 3;
const SHARE_FOR_DETAIL: f64 = 2.0;
const COUNTERS_SHOWN: usize = 24;

impl Page {
    pub fn report(&mut self, report: &Report) {
        self.title(report, None);
        self.table(&report.kernel_table());
        self.and_more(report.kernels - report.diagnoses.len(), "--max-stat-num");
        self.findings(&report.diagnoses);
        if let Some(focus) = &report.focus {
            self.focus(focus, report);
        }
        if !report.roofline.plots.is_empty() {
            let were_asked = !report.options.data_types.is_empty();
            self.roofline(
                &report.roofline,
                were_asked,
                if were_asked { usize::MAX } else { 1 },
                "",
            );
        }
        self.gap();
        let hints = "-k N for another kernel, -b ID or --all for the panels, --explain ID for a formula, --plot FILE.svg for pictures.";
        self.hints(hints);
    }

    /// Sets off the panels of one kernel or dispatch from those before.
    pub fn part_title(&mut self, kind: &str, kernel: &str) {
        self.fold(&format!("{kind}: {}", self.kernel_name(kernel)));
        self.only(Block::Terminal, |page| {
            let title = format!("{kind}: {}", page.signature(kernel, 5));
            page.heading(&"━".repeat(page.style.width.min(PROSE_WIDTH)), "");
            page.push(Line::toned(elide(&title, page.style.width), Tone::Strong));
        });
    }

    /// The path and the GPU, with the letter by which a comparison knows the run.
    pub fn title(&mut self, report: &Report, letter: Option<char>) {
        let letter = letter
            .map(|letter| format!("{letter}: "))
            .unwrap_or_default();
        self.heading(&format!("{letter}{}", report.path.display()), "");
        let dispatches = counted(report.dispatches as u64, "dispatch", "dispatches");
        let kernels = counted(report.kernels as u64, "kernel", "kernels");
        let time = if report.total_ns > 0.0 {
            format!(", {}", duration(report.total_ns))
        } else {
            String::new()
        };
        self.paragraph(
            "",
            &format!(
                "{}: {dispatches} of {kernels}{time}",
                gpu_name(&report.machine)
            ),
            Tone::Plain,
        );
    }

    /// The kernels with the most time at stake in full, and the others in a line each.
    pub fn findings(&mut self, diagnoses: &[Diagnosis]) {
        // That nothing is known of the top kernel matters more than anything about the others.
        let is_top = |diagnosis: &Diagnosis| diagnosis.kernel.rank == diagnoses[0].kernel.rank;
        let is_unexplained = |diagnosis: &Diagnosis| {
            is_top(diagnosis) && diagnosis.limit().is_none() && diagnosis.unknown.is_some()
        };
        let weight = |diagnosis: &Diagnosis| {
            if is_unexplained(diagnosis) {
                f64::INFINITY
            } else {
                diagnosis.stake_ns()
            }
        };
        let mut ordered: Vec<&Diagnosis> = diagnoses
            .iter()
            .filter(|kernel| !kernel.findings.is_empty() || is_unexplained(kernel))
            .collect();
        ordered.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        if ordered.is_empty() {
            return;
        }
        self.heading(
            "Findings",
            "by the time at stake, which is a rough estimate",
        );
        let mut advised = HashSet::new();
        for (place, diagnosis) in ordered.into_iter().enumerate() {
            let name = format!(
                "#{} {}",
                diagnosis.kernel.rank,
                self.kernel_name(&diagnosis.kernel.name)
            );
            let matters = diagnosis
                .kernel
                .share
                .as_ref()
                .map_or(true, |&share| share >= SHARE_FOR_DETAIL);
            if place == 0 || (place < KERNELS_IN_DETAIL && matters) {
                self.push(Line::toned(
                    format!("  {}", elide_name(&name, self.style.width - 2)),
                    Tone::Strong,
                ));
                if let (None, Some(reason)) = (diagnosis.limit(), &diagnosis.unknown) {
                    self.paragraph(
                        "    ",
                        &format!("What limits it is not known: {reason}."),
                        Tone::Faint,
                    );
                }
                for finding in &diagnosis.findings {
                    self.finding(finding, advised.insert(&finding.rule));
                }
            } else {
                let titles: Vec<&str> = diagnosis
                    .findings
                    .iter()
                    .map(|finding| finding.title.as_str())
                    .collect();
                let lead = Line::toned(
                    format!("  {}: ", elide_name(&name, self.style.width / 2)),
                    Tone::Strong,
                );
                self.paragraph(lead, &titles.join(", "), Tone::Plain);
            }
        }
    }

    fn focus(&mut self, focus: &Focus, report: &Report) {
        let kernel = elide_name(&self.kernel_name(&focus.kernel.name), 36);
        let of = format!("of #{} {kernel}", focus.kernel.rank);
        if let Some(table) = &focus.recorded_counters {
            self.heading(&table.title, &format!("{of}, mean of a dispatch"));
            self.blocks.push(Block::List(table.head(COUNTERS_SHOWN)));
            let option = format!("-b {}", Id::RECORDED_COUNTERS);
            self.and_more(table.height().saturating_sub(COUNTERS_SHOWN), &option);
        }
        match &focus.speed_of_light {
            Some(table) if table.is_empty() => self.heading(&table.title, &table.remark),
            Some(table) => {
                self.heading(&table.title, &format!("{of}, against nominal peaks"));
                self.blocks.push(Block::List(table.clone()));
            }
            None => {}
        }
        let remark = format!("{of}; counts {}", report.options.normalization.label());
        self.memory_chart(&focus.memory_chart, &remark);
    }
}
