//! A run beside its baseline, which is known as A.

use rocprof_analysis::traces::Comparison;
use rocprof_analysis::{Finding, KernelChanges, KernelPair};
use rocprof_text::elide;

use super::Page;
use crate::cells::Shown;
use crate::line::{Line, Tone};
use crate::names::elide_name;

const METRICS_SHOWN: usize = 8;

impl Page {
    pub fn kernel_changes(&mut self, pair: &KernelPair, changes: &KernelChanges, letter: char) {
        let sides = [&pair.before, &pair.after].into_iter().flatten();
        let mut names = Vec::from_iter(sides.map(|kernel| self.kernel_name(&kernel.name)));
        names.dedup();
        let name = elide(&names.join(" → "), self.style.width.saturating_sub(24));
        if changes.metrics.is_empty() {
            return self.heading(&name, "no metric changed");
        }
        self.heading(&name, "largest changes first");
        self.gone_and_new(&changes.gone, &changes.new, letter, |_, finding| {
            finding.title.clone()
        });
        self.table(&changes.metrics.head(METRICS_SHOWN));
    }

    pub fn trace_comparison(&mut self, comparison: &Comparison) {
        match &comparison.figures {
            // Its remark says why.
            figures if figures.is_empty() => self.heading(&figures.title, &figures.remark),
            figures => self.table(figures),
        }
        // Kernels change their names with every shape and every GPU, and operators do not.
        if comparison.model[0].is_empty() || self.style.is_full {
            self.table(&comparison.kernels);
            self.resource_changes(comparison);
        }
        self.other_changes(comparison, usize::MAX);
    }

    /// Operators and modules, at most so many findings that went and that came, and then ranges, calls and copies.
    pub fn other_changes(&mut self, comparison: &Comparison, most_findings: usize) {
        comparison.model.iter().for_each(|table| self.table(table));
        self.table(&comparison.source_lines);
        let [gone, new] =
            [&comparison.gone, &comparison.new].map(|all| &all[..all.len().min(most_findings)]);
        let is_same = gone.is_empty() && new.is_empty();
        self.heading("Findings", if is_same { "none came or went" } else { "" });
        self.gone_and_new(gone, new, comparison.letter, Self::headline);
        comparison
            .timings
            .iter()
            .for_each(|table| self.table(table));
    }

    /// A paragraph for each kernel.
    fn resource_changes(&mut self, comparison: &Comparison) {
        let table = &comparison.resources;
        let (columns, rows) = (Shown::all(table), Vec::from_iter(0..table.height()));
        let kernels = rows.chunk_by(|&a, &b| table.text("kernel", a) == table.text("kernel", b));
        for rows in kernels.take(self.style.most_rows.div_ceil(2)) {
            if rows[0] == 0 {
                self.heading(&table.title, "");
            }
            let name = elide_name(&self.kernel_name(table.text("kernel", rows[0])), 32);
            let describe = |&row: &usize| {
                let [title, values] = [1, 2].map(|at| columns[at].line(row, &self.style).text());
                format!("{title} {values}")
            };
            let changes = Vec::from_iter(rows.iter().map(describe)).join("; ");
            self.paragraph(
                Line::toned(format!("  {name}: "), Tone::Strong),
                &changes,
                Tone::Plain,
            );
        }
    }

    fn gone_and_new(
        &mut self,
        gone: &[Finding],
        new: &[Finding],
        letter: char,
        headline: fn(&Self, &Finding) -> String,
    ) {
        for finding in gone {
            let lead = Line::toned(format!("  Gone in {letter}: "), Tone::Good);
            self.paragraph(lead, &headline(self, finding), Tone::Plain);
        }
        for finding in new {
            let lead = Line::toned(format!("  New in {letter}: "), Tone::Caution);
            let text = format!("{}. {}", headline(self, finding), finding.message);
            self.paragraph(lead, &text, Tone::Plain);
        }
    }
}
