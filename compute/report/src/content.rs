//! Chooses what a report has, and writes it as text or as a web page.

use std::io::{self, Result, Write};

use rocprof_analysis::traces::{Comparison, Report};
use rocprof_analysis::{
    Analysis, Id, KernelChanges, kernel_pair_table, metric_pair_table, pair_kernels,
};

use crate::export::Request;
use crate::{Page, Style, Timeline, html, text};

/// Kernels whose changes a comparison goes into.
const KERNELS_IN_DETAIL: usize = 3;
/// A web page lays itself out; this only keeps names from being cut.
const HTML_WIDTH: usize = 400;
/// Its tables scroll and sort, so they have more rows than printed ones.
const HTML_ROWS: usize = 200;

struct Printer<'a> {
    page: &'a mut Page,
    request: &'a Request,
    most_kernels: usize,
    /// Where text goes as soon as it is made. A web page is written whole, and holds more.
    terminal: Option<&'a mut dyn Write>,
}

/// All that a report can be made of.
pub struct Content<'a> {
    /// Metrics to explain, in place of the report.
    pub questions: &'a [String],
    /// Only the kernels and the dispatches.
    pub lists_stats: bool,
    pub runs: &'a [Analysis<'a>],
    pub traces: &'a [Report],
    pub timelines: &'a [Timeline],
    pub request: &'a Request,
}

impl Content<'_> {
    pub fn write_html(&self, style: Style, out: &mut dyn Write) -> Result<()> {
        let mut page = Page::new(Style {
            width: HTML_WIDTH,
            ascii: false,
            findings_in_detail: usize::MAX,
            ..style
        });
        self.fill(&mut page, None)?;
        let trace = self.traces.first().map(|trace| trace.path.as_path());
        let path = trace.or_else(|| Some(self.runs.first()?.workload().path()));
        let title = format!("Profile of {}", path.unwrap_or("".as_ref()).display());
        html::write(out, &page, &title)
    }

    pub fn write_text(&self, style: Style, out: &mut dyn Write) -> Result<()> {
        let mut page = Page::new(style);
        self.fill(&mut page, Some(&mut *out))?;
        text::flush(&mut page, out)
    }

    fn fill<'a>(&'a self, page: &'a mut Page, terminal: Option<&'a mut dyn Write>) -> Result<()> {
        let (
            &Self {
                runs,
                request,
                questions,
                ..
            },
            is_full,
        ) = (self, page.style.is_full);
        let (most_kernels, is_html) = (page.style.most_rows, terminal.is_none());
        page.style.most_rows = match is_html {
            _ if is_full => usize::MAX,
            true => most_kernels.max(HTML_ROWS),
            false => most_kernels,
        };
        let traced = self
            .traces
            .iter()
            .flat_map(|trace| &trace.kernels)
            .map(|row| &row.kernel);
        let kernels = traced.chain(runs.iter().flat_map(Analysis::kernels));
        page.name_kernels(kernels.map(|kernel| kernel.name.as_str()));
        self.add_traces(page);
        page.style.most_rows = most_kernels;
        if !self.traces.is_empty() && !runs.is_empty() {
            page.counters_follow();
        }
        let wants_panels =
            is_full || !request.ids.is_empty() || request.per_kernel || request.per_dispatch;
        let wants_pictures = wants_panels || is_html;
        let mut printer = Printer {
            page,
            request,
            most_kernels,
            terminal,
        };
        match runs {
            _ if !questions.is_empty() => printer.explanations(runs, questions)?,
            [run] if !wants_panels => printer.report(run),
            [baseline, others @ ..] if !others.is_empty() && !self.lists_stats => {
                ('A'..)
                    .zip(runs)
                    .for_each(|(letter, run)| printer.page.title(&run.report(0), Some(letter)));
                for (letter, run) in ('B'..).zip(others) {
                    printer.comparison(baseline, run, letter, wants_panels);
                }
                for (letter, run) in ('A'..).zip(runs).filter(|_| wants_pictures) {
                    printer.pictures(run, &format!("of run {letter}"));
                }
            }
            _ => runs.iter().try_for_each(|run| printer.panels(run))?,
        }
        Ok(())
    }

    fn add_traces(&self, page: &mut Page) {
        let traces = self.traces;
        match traces {
            _ if self.lists_stats => traces.iter().for_each(|trace| {
                page.trace_title(trace, None);
                page.table(&trace.kernel_table());
            }),
            [] => {}
            [trace] => {
                page.trace_title(trace, None);
                page.trace_report(trace, self.timelines.first());
            }
            [baseline, others @ ..] => {
                for (letter, trace) in ('A'..).zip(traces) {
                    page.trace_title(trace, Some(letter));
                }
                for (letter, trace) in ('B'..).zip(others) {
                    page.trace_comparison(&Comparison::between(baseline, trace, letter));
                }
                for (letter, timeline) in ('A'..).zip(self.timelines) {
                    page.timeline(timeline, &format!("of run {letter}"));
                }
            }
        }
    }
}

impl Printer<'_> {
    /// A web page also has the panels, folded away.
    fn report(&mut self, run: &Analysis<'_>) {
        self.page.report(&run.report(self.most_kernels));
        if self.terminal.is_none() {
            self.page.style.most_rows = self.most_kernels.max(HTML_ROWS);
            self.page.fold("All panels");
            self.page.system(run.workload().machine());
            for table in run.tables(&[]) {
                self.page.panel(&table);
            }
        }
    }

    fn explanations(&mut self, runs: &[Analysis<'_>], questions: &[String]) -> Result<()> {
        for run in runs {
            if runs.len() > 1 {
                self.page.title(&run.report(0), None);
            }
            for question in questions {
                run.explain(question)
                    .map_err(io::Error::other)?
                    .iter()
                    .for_each(|explanation| self.page.explanation(explanation));
            }
        }
        Ok(())
    }

    fn panels(&mut self, run: &Analysis<'_>) -> Result<()> {
        let ids = &self.request.ids;
        let report = run.report(if ids.is_empty() { self.most_kernels } else { 0 });
        self.page.title(&report, None);
        self.page.findings(&report.diagnoses);
        if Id::SYSTEM.is_among(ids) {
            self.page.system(run.workload().machine());
        }
        self.request.for_each_part(run, |extent, part, tables| {
            match (&extent.kernel, extent.dispatch) {
                (Some(kernel), Some(id)) => self.page.part_title(&format!("Dispatch {id}"), kernel),
                (Some(kernel), None) => self.page.part_title("Kernel", kernel),
                (None, _) => {}
            }
            let (early, late) =
                tables.split_at(tables.partition_point(|table| table.id < Some(Id::panel(5))));
            early.iter().for_each(|table| self.page.panel(table));
            self.pictures(part, "");
            late.iter().for_each(|table| self.page.panel(table));
            match &mut self.terminal {
                Some(out) => text::flush(self.page, out),
                None => Ok(()),
            }
        })
    }

    fn pictures(&mut self, run: &Analysis<'_>, whose: &str) {
        let ids = &self.request.ids;
        let is_wanted = |panel| {
            ids.is_empty() || ids.contains(&Id::panel(panel)) || ids.contains(&Id::table(panel, 1))
        };
        if is_wanted(3) {
            let remark = format!("{whose}; counts {}", run.options().normalization.label());
            self.page
                .memory_chart(&run.memory_chart(), remark.trim_start_matches("; "));
        }
        if is_wanted(4) {
            let were_asked = !run.options().data_types.is_empty();
            self.page.roofline(
                &run.roofline(self.most_kernels),
                were_asked,
                usize::MAX,
                whose,
            );
        }
    }

    fn comparison(
        &mut self,
        baseline: &Analysis<'_>,
        run: &Analysis<'_>,
        letter: char,
        wants_panels: bool,
    ) {
        let pairs = pair_kernels(baseline.kernels(), run.kernels());
        self.page
            .table(&kernel_pair_table(&pairs, run.workload().path(), letter));
        if wants_panels {
            let before = baseline.metric_tables(&self.request.ids);
            // A metric has another row on another target, so whole tables are searched.
            let after = run.metric_tables(
                &before
                    .iter()
                    .filter_map(|table| table.id)
                    .collect::<Vec<_>>(),
            );
            for table in &before {
                match metric_pair_table(table, &after, letter) {
                    pairs if pairs.is_empty() => self.page.heading(&pairs.title, "no values"),
                    pairs => self.page.table(&pairs),
                }
            }
            return;
        }
        let in_both = pairs
            .iter()
            .filter_map(|pair| Some((pair, pair.before.as_ref()?, pair.after.as_ref()?)));
        for (pair, before, after) in in_both.take(KERNELS_IN_DETAIL) {
            let changes =
                KernelChanges::between(&baseline.of_kernel(before), &run.of_kernel(after), letter);
            self.page.kernel_changes(pair, &changes, letter);
        }
    }
}
