//! Lays out a [`Page`] for a terminal.

mod table;

use std::io::{self, Write};

use rocprof_analysis::table::Table;
use rocprof_analysis::{Finding, RuleKind};
use rocprof_text::{elide, printable};
use unicode_width::UnicodeWidthStr;

use crate::cells::descriptions;
use crate::line::{Line, PROSE_WIDTH, Tone, packed};
use crate::page::Block;
use crate::terminal::ascii_symbol;
use crate::{Page, Style};

pub fn lines(page: &Page) -> Vec<Line> {
    let mut layout = Layout {
        style: &page.style,
        lines: Vec::new(),
        is_continued: page.is_continued,
    };
    layout.blocks(&page.blocks);
    layout.lines
}

/// Writes out the page so far and empties it, so that a long report need not be held whole.
pub fn flush(page: &mut Page, out: &mut dyn Write) -> io::Result<()> {
    for line in lines(page) {
        page.is_continued = true;
        let mut written = String::new();
        for (text, tone) in line.spans() {
            let text: String = match page.style.ascii {
                true => text.chars().map(|c| ascii_symbol(c).unwrap_or(c)).collect(),
                false => text.clone(),
            };
            match escape(*tone) {
                code if page.style.colour && !code.is_empty() => {
                    written += &format!("\x1b[{code}m{text}\x1b[0m");
                }
                _ => written += &text,
            }
        }
        writeln!(out, "{}", written.trim_end())?;
    }
    page.blocks.clear();
    Ok(())
}

/// The parameters of ECMA-48's "select graphic rendition".
fn escape(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Strong => "1",
        Tone::Faint => "2",
        Tone::Good => "32",
        Tone::Caution => "33",
        Tone::Alarm => "1;31",
        Tone::Series(number) => ["31", "34", "32", "35"][number % 4],
    }
}

struct Layout<'a> {
    style: &'a Style,
    lines: Vec<Line>,
    is_continued: bool,
}

impl Layout<'_> {
    fn blocks(&mut self, blocks: &[Block]) {
        for block in blocks {
            match block {
                Block::Heading { title, remark } => self.heading(title, remark),
                Block::Line(line) => self.lines.push(line.clone()),
                Block::Paragraph { lead, text, tone } => self.paragraph(lead.clone(), text, *tone),
                Block::Finding {
                    finding,
                    with_advice,
                } => self.finding(finding, *with_advice),
                Block::Table(table) => self.table(table),
                Block::List(table) => self.lines.extend(table::side_by_side(table, self.style)),
                Block::Terminal(blocks) => self.blocks(blocks),
                Block::Part { .. }
                | Block::Web(_)
                | Block::Picture(_)
                | Block::Timeline(_)
                | Block::Source(_)
                | Block::Tree(_) => {}
            }
        }
    }

    /// A blank line, then a title with a remark after it.
    fn heading(&mut self, title: &str, remark: &str) {
        if self.is_continued || !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        let room = self.style.width.saturating_sub(title.width() + 2);
        let title = Line::toned(elide(title, self.style.width), Tone::Strong);
        if remark.width() <= room {
            self.lines
                .push(title.with("  ", Tone::Plain).with(remark, Tone::Faint));
        } else {
            self.lines.push(title);
            self.paragraph("", remark, Tone::Faint);
        }
    }

    fn paragraph(&mut self, lead: impl Into<Line>, text: &str, tone: Tone) {
        let mut lead = lead.into();
        let indent = lead.width();
        let room = self.style.width.min(PROSE_WIDTH).saturating_sub(indent);
        for line in packed(printable(text).split_whitespace(), " ", room.max(20)) {
            let lead = std::mem::replace(&mut lead, " ".repeat(indent).into());
            self.lines.push(lead.with(line, tone));
        }
    }

    fn finding(&mut self, finding: &Finding, with_advice: bool) {
        let (kind, tone) = match finding.kind {
            RuleKind::Limit => ("Limit", Tone::Alarm),
            RuleKind::Waste => ("Waste", Tone::Caution),
        };
        let stake = finding.stake().map(|stake| format!("  ({stake})"));
        let title = Line::toned(format!("    {kind}: {}", finding.title), tone);
        self.lines
            .push(title.with(stake.unwrap_or_default(), Tone::Faint));
        self.paragraph("      ", &finding.message, Tone::Plain);
        if with_advice {
            let lead = Line::toned("      Try: ", Tone::Good);
            self.paragraph(lead, &finding.advice, Tone::Plain);
        }
        if let Some(outcome) = finding.outcome() {
            self.paragraph("      ", &outcome, Tone::Strong);
        }
    }

    fn table(&mut self, table: &Table) {
        let lines = table::lines(table, self.style);
        let headings = lines.len() - table.height();
        let descriptions = descriptions(table).filter(|_| self.style.descriptions);
        for (at, line) in lines.into_iter().enumerate() {
            self.lines.push(line);
            if let Some((descriptions, row)) = descriptions.zip(at.checked_sub(headings)) {
                self.paragraph("      ", descriptions.text(row), Tone::Faint);
            }
        }
    }
}
