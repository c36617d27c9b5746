//! A report as a list of blocks, which [`text`](crate::text) and [`html`](crate::html) each lay out.

mod comparison;
mod counters;
mod explanation;
mod memory_chart;
mod panels;
mod roofline;
mod source;
mod trace;

use rocprof_analysis::Finding;
use rocprof_analysis::table::{Length, Table};
use rocprof_text::{grouped, strip_descriptor_suffix};

use std::collections::HashMap;

use crate::line::{Line, Tone};
use crate::plot::Picture;
use crate::{Style, Timeline};
pub use trace::{step_summary, trace_summary, what_if_summary};

pub(crate) enum Block {
    Heading {
        title: String,
        remark: String,
    },
    /// Sets off all that follows, up to the next of its kind. A folded one starts out closed.
    Part {
        title: String,
        is_folded: bool,
    },
    Line(Line),
    /// Wrapped after its lead, with later lines set in as far.
    Paragraph {
        lead: Line,
        text: String,
        tone: Tone,
    },
    Finding {
        finding: Finding,
        with_advice: bool,
    },
    Table(Table),
    /// A table of short rows without headings, which may stand side by side.
    List(Table),
    /// A table whose rows have a `depth`, as branches that open. Only a web page shows it.
    Tree(Table),
    /// What only a terminal shows: drawings in characters, and options for the next command.
    Terminal(Vec<Block>),
    /// What only a web page shows.
    Web(Vec<Block>),
    /// Only a web page shows it, so it is not drawn before one is written.
    Picture(Box<dyn Fn() -> Option<Picture>>),
    Timeline(Timeline),
    /// Source and instructions in linked panes. Only a web page shows it.
    Source(std::sync::Arc<rocprof_analysis::traces::code::KernelCode>),
}

pub struct Page {
    pub style: Style,
    pub(crate) blocks: Vec<Block>,
    /// Whether earlier blocks have been printed already.
    pub(crate) is_continued: bool,
    /// The brief name of each kernel, by its full one.
    names: HashMap<String, String>,
}

impl Page {
    pub fn new(style: Style) -> Self {
        Self {
            style,
            blocks: Vec::new(),
            is_continued: false,
            names: HashMap::new(),
        }
    }

    pub fn heading(&mut self, title: &str, remark: &str) {
        let (title, remark) = (title.to_owned(), remark.to_owned());
        self.blocks.push(Block::Heading { title, remark });
    }

    /// Begins a part that the reader of a web page opens to see.
    pub fn fold(&mut self, title: &str) {
        let (title, is_folded) = (title.to_owned(), true);
        self.blocks.push(Block::Part { title, is_folded });
    }

    pub fn paragraph(&mut self, lead: impl Into<Line>, text: &str, tone: Tone) {
        let (lead, text) = (lead.into(), text.to_owned());
        self.blocks.push(Block::Paragraph { lead, text, tone });
    }

    /// Any table: its title, as many rows as suit it, and how many more there are. One without
    /// rows leaves no trace.
    pub fn table(&mut self, table: &Table) {
        let (top, count) = table.top(table.length.rows(self.style.most_rows), self.style.is_full);
        let shown = top.height();
        if shown == 0 {
            return;
        }
        if !table.title.is_empty() {
            self.heading(&table.title, &table.remark);
        }
        self.blocks.push(Block::Table(top));
        match table.length {
            Length::Glimpse => {}
            Length::Double if count == shown => self.and_more(table.height() - shown, "--all"),
            _ => self.and_more(count - shown, "--max-stat-num"),
        }
    }

    fn and_more(&mut self, rows: usize, option: &str) {
        if rows > 0 {
            let more = format!("and {} more (see {option})", grouped(rows as u64));
            self.paragraph("  ", &more, Tone::Faint);
        }
    }

    fn finding(&mut self, finding: &Finding, with_advice: bool) {
        let finding = finding.clone();
        self.blocks.push(Block::Finding {
            finding,
            with_advice,
        });
    }

    fn push(&mut self, line: impl Into<Line>) {
        self.blocks.push(Block::Line(line.into()));
    }

    /// A picture in characters.
    fn drawing(&mut self, lines: Vec<Line>) {
        let lines = lines.into_iter().map(Block::Line);
        self.blocks.push(Block::Terminal(lines.collect()));
    }

    /// What `fill` adds is only for the medium whose block `only` makes.
    fn only(&mut self, only: fn(Vec<Block>) -> Block, fill: impl FnOnce(&mut Self)) {
        let start = self.blocks.len();
        fill(self);
        let blocks = self.blocks.split_off(start);
        self.blocks.push(only(blocks));
    }

    /// Which options show more. The reader of a web page has no command to give them to.
    fn hints(&mut self, hints: &str) {
        self.only(Block::Terminal, |page| {
            page.paragraph(Line::toned("More: ", Tone::Faint), hints, Tone::Faint);
        });
    }

    fn gap(&mut self) {
        self.only(Block::Terminal, |page| page.push(""));
    }

    /// Gives these kernels brief names that tell them apart, wherever the page names them.
    pub fn name_kernels<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let names = Vec::from_iter(names.map(strip_descriptor_suffix));
        let full = names.iter().map(|&name| name.to_owned());
        self.names = full.zip(crate::distinct_names(&names)).collect();
    }

    /// Brief, unless the user chose a length.
    fn kernel_name(&self, name: &str) -> String {
        match self.names.get(strip_descriptor_suffix(name)) {
            Some(brief) if self.style.kernel_verbosity.is_none() => brief.clone(),
            _ => crate::cells::kernel_name(name, &self.style),
        }
    }

    fn signature(&self, name: &str, usual_verbosity: u8) -> String {
        crate::abridged(name, self.style.kernel_verbosity.unwrap_or(usual_verbosity))
    }
}
