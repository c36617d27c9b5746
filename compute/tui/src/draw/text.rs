//! Wrapped text, and the small pieces that lines are made of.

use rocprof_analysis::{Finding, RuleKind, quantity};
use rocprof_report::terminal::spans::flow;
pub use rocprof_report::terminal::spans::{change, faint, gauge, heat, meter, time_change};
use rocprof_report::{Page, Style};
use rocprof_text::{grouped, printable};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Line, Tone};

/// Of a name that is wrapped. Real ones reach some thousands.
const LONGEST_PARAGRAPH: usize = 20_000;

pub struct Text {
    pub width: usize,
    pub lines: Vec<Line>,
}

impl Text {
    pub fn new(width: u16) -> Self {
        Self {
            width: width.into(),
            lines: Vec::new(),
        }
    }

    pub fn push(&mut self, line: impl Into<Line>) {
        self.lines.push(line.into());
    }

    /// Never at the top, nor after another.
    pub fn blank(&mut self) {
        if self.lines.last().is_some_and(|line| line.width() > 0) {
            self.push("");
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.blank();
        self.push(Line::toned(title, Tone::Strong));
    }

    /// Wraps `text` after `lead`, with later lines set in as far. A word too long for a line is cut.
    pub fn paragraph(&mut self, lead: impl Into<Line>, text: &str, tone: Tone) {
        let mut lead = lead.into();
        let indent = lead.width();
        let room = self.width.saturating_sub(indent).max(8);
        let mut lines = vec![(String::new(), 0)];
        for word in printable(prefix(text, LONGEST_PARAGRAPH)).split_whitespace() {
            let (used, width) = (lines[lines.len() - 1].1, word.width());
            let is_moved = used > 0 && used + 1 + width > room && width <= room;
            if is_moved {
                lines.push(Default::default());
            }
            let space = (used > 0 && !is_moved).then_some(' ');
            for c in space.into_iter().chain(word.chars()) {
                let width = c.width().unwrap_or(0);
                match lines.last_mut() {
                    Some((line, used)) if *used + width <= room => {
                        line.push(c);
                        *used += width;
                    }
                    _ => lines.push((c.into(), width)),
                }
            }
        }
        for (line, _) in lines {
            let lead = std::mem::replace(&mut lead, " ".repeat(indent).into());
            self.push(lead.with(line, tone));
        }
    }

    /// As many on each line as fit.
    pub fn flow(&mut self, items: impl IntoIterator<Item = Line>) {
        self.lines.extend(flow(items, self.width));
    }

    /// Titles in one column and values in the next.
    pub fn fields<T: AsRef<str>>(&mut self, fields: Vec<(T, Line)>) {
        let widest = fields
            .iter()
            .map(|field| field.0.as_ref().width())
            .max()
            .unwrap_or(0);
        for (title, value) in fields {
            self.push(faint(title).padded(widest + 2).then(value));
        }
    }

    /// What the printed report would have, without its blank first line.
    pub fn page(&mut self, fill: impl FnOnce(&mut Page)) {
        let mut page = Page::new(Style {
            width: self.width.max(30),
            ..Style::default()
        });
        fill(&mut page);
        self.lines.extend(rocprof_report::text::lines(&page));
    }

    pub fn finding(&mut self, finding: &Finding) {
        let stake = finding.stake().map(|stake| format!("  {stake}"));
        let title = kind(finding).with(format!(" {}", finding.title), Tone::Strong);
        self.push(title.with(stake.unwrap_or_default(), Tone::Faint));
        self.advice(finding);
    }

    pub fn advice(&mut self, finding: &Finding) {
        self.paragraph("", &finding.message, Tone::Plain);
        self.paragraph(
            Line::toned("Try: ", Tone::Good),
            &finding.advice,
            Tone::Plain,
        );
        if let Some(outcome) = finding.outcome() {
            self.paragraph("", &outcome, Tone::Strong);
        }
    }
}

/// At most so many bytes of it.
pub fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Cut in the middle if it is too long: what sets a short name apart from its twins is at its end.
pub fn squeezed(line: &Line, width: usize) -> Line {
    let Some((text, tone)) = line.spans().first() else {
        return Line::default();
    };
    if text.width() <= width || !text.is_ascii() || width < 8 {
        return line.clone();
    }
    let head = width * 2 / 5;
    let mut tail = text.len() + head + 1 - width;
    // Where words in brackets set it apart, the first of them say most, and a long word's end.
    if let Some(bracket) = text.find(" [") {
        let word = text[bracket + 2..].find([' ', ']']);
        let first_end = word.map_or(text.len(), |length| bracket + 3 + length);
        tail = tail.min(bracket.max((first_end + head + 1).saturating_sub(width)));
    }
    match tail > head + 1 {
        true => Line::toned(format!("{}…{}", &text[..head], &text[tail..]), *tone),
        false => line.clone(),
    }
}

pub fn kind(finding: &Finding) -> Line {
    match finding.kind {
        RuleKind::Limit => Line::toned("Limit", Tone::Alarm),
        RuleKind::Waste => Line::toned("Waste", Tone::Caution),
    }
}

pub fn amount(value: Option<f64>, unit: &str) -> Line {
    value.map_or(faint("n/a"), |number| quantity(number, unit).into())
}

pub fn time(ns: Option<f64>) -> Line {
    amount(ns, "ns")
}

pub fn count(number: impl TryInto<u64>) -> Line {
    grouped(number.try_into().unwrap_or(u64::MAX)).into()
}

/// A point in time, with the digits that tell it from one `step_ns` away.
pub fn moment(ns: u64, step_ns: u64) -> String {
    let units = [(9, "s"), (6, "ms"), (3, "us"), (0, "ns")];
    let Some((exponent, unit)) = units.into_iter().find(|unit| ns >= 10_u64.pow(unit.0)) else {
        return "0".to_owned();
    };
    let decimals = exponent.saturating_sub(step_ns.max(1).ilog10()) as usize;
    format!(
        "{:.decimals$} {unit}",
        ns as f64 / 10_f64.powi(exponent as i32)
    )
}
