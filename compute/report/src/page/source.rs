//! The source view: a kernel's hottest lines, loops and instructions, and its whole listing.

use rocprof_analysis::traces::Report;
use rocprof_analysis::traces::code::{Basis, KernelCode};
use rocprof_text::elide;

use super::{Block, Page};
use crate::Tone;

/// A short report looks into so many kernels.
const KERNELS: usize = 3;

impl Page {
    pub(super) fn inside_kernels(&mut self, report: &Report) {
        let most = if self.style.is_full {
            usize::MAX
        } else {
            KERNELS
        };
        for (at, code) in report.code.iter().enumerate() {
            let is_printed = self.style.has_source || (code.basis != Basis::Code && at < most);
            if is_printed {
                self.only(Block::Terminal, |page| {
                    page.kernel_heading(code);
                    page.kernel_code(code, report);
                });
            }
            if at < self.style.most_rows.max(most) {
                self.only(Block::Web, |page| {
                    page.kernel_heading(code);
                    page.table(&code.loop_table());
                    page.blocks.push(Block::Source(code.clone()));
                });
            }
        }
        if self.style.has_source && report.code.is_empty() {
            let remedy = "This trace has no code. Our rocprofv3 keeps it in its default output, in JSON and in rocpd.";
            self.heading("Source", remedy);
        }
    }

    fn kernel_heading(&mut self, code: &KernelCode) {
        let name = elide(
            &self.kernel_name(code.name()),
            self.style.width.saturating_sub(50).max(30),
        );
        self.heading(&format!("Inside {name}"), &code.measured());
        let notes =
            Vec::from_iter(code.occupancy.as_deref().into_iter().chain(code.notes())).join(" ");
        self.paragraph("  ", &notes, Tone::Faint);
    }

    fn kernel_code(&mut self, code: &KernelCode, report: &Report) {
        let is_reported = |rule: &str| {
            report
                .findings
                .iter()
                .any(|other| other.rule == rule && other.kernel == code.name())
        };
        for finding in code
            .findings
            .iter()
            .filter(|finding| !is_reported(&finding.rule))
        {
            self.finding(finding, true);
        }
        let mut hottest = code.hottest();
        hottest.truncate(self.style.most_rows.div_ceil(2));
        let tables = [
            code.line_table(),
            code.loop_table(),
            code.row_table(&hottest, "Hottest instructions"),
        ];
        let whole = self.style.has_source.then(|| code.listing_table());
        for table in tables.into_iter().chain(whole) {
            if !table.is_empty() {
                self.gap();
                self.table(&table);
            }
        }
    }
}
