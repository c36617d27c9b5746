//! A kernel's source and its instructions, side by side and linked.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rocprof_analysis::traces::code::{Basis, Cost, KernelCode};
use rocprof_analysis::{Finding, quantity};

use super::{Hint, Reply, Sheet, View, sheet};
use crate::data::source::CodeOf;
use crate::data::{RECORD_SAMPLES, fits};
use crate::draw::area::{cells, percent, split_bottom, split_left, split_top};
use crate::draw::table::{Cells, Column, Grid, Scroll};
use crate::draw::text::{Text, count, faint, heat};
use crate::draw::{Line, Screen, Tone};
use crate::input::Key;
use crate::model::Model;

/// From this width on, the source stands beside the instructions and not above them.
const WIDE: u16 = 110;

#[derive(Default)]
pub struct Source {
    /// Code that is no traced kernel's, by its name, and the kernel that was selected meanwhile.
    other: Option<(String, Option<usize>)>,
    shown: Option<Arc<KernelCode>>,
    /// The rows of `shown` with any time, the most first.
    hottest: Vec<usize>,
    /// Where to go when the code has come.
    wanted_row: Option<usize>,
    row: usize,
    line: Option<usize>,
    is_in_source: bool,
    search: String,
    scrolls: [Scroll; 2],
}

pub(super) fn has_code(model: &Model) -> bool {
    let run = model.run();
    let is_kept = |process: &rocprof_run::Process| {
        process
            .info
            .code_objects
            .iter()
            .any(|object| !object.pieces.is_empty())
    };
    !run.listings.is_empty() || !run.instructions.is_empty() || run.processes.iter().any(is_kept)
}

impl Source {
    pub fn show(&mut self, finding: &Finding, model: &Model) {
        self.other = model
            .run()
            .kernel_named(&finding.kernel)
            .is_none()
            .then(|| (finding.kernel.clone(), model.kernel));
        (self.wanted_row, self.is_in_source) =
            (finding.place.as_ref().and_then(|place| place.row), false);
    }

    /// `None` until it has come.
    fn code(&self, model: &Model) -> Option<Result<Arc<KernelCode>, String>> {
        let (summary, focus) = (model.summary()?, model.focus());
        let other = self
            .other
            .as_ref()
            .filter(|(_, kernel)| *kernel == model.kernel);
        let name = other
            .map(|(name, _)| name)
            .or(model.kernel.map(|kernel| &model.run().kernels[kernel].full));
        let mut all = summary.report.iter().flat_map(|report| &report.code);
        let found = all.find(|code| name.is_none_or(|name| name == code.name()));
        match (
            found.filter(|_| other.is_some() || model.dispatch.is_none()),
            focus,
        ) {
            (Some(code), _) => Some(Ok(code.clone())),
            (None, Some(focus)) if has_code(model) => {
                model.ask(CodeOf(focus)).map(|answer| (*answer).clone())
            }
            (None, _) => Some(Err("This run has no code of kernels.".to_owned())),
        }
    }

    fn settle(&mut self, code: &Arc<KernelCode>) {
        if !self
            .shown
            .as_ref()
            .is_some_and(|shown| Arc::ptr_eq(shown, code))
        {
            (self.shown, self.hottest) = (Some(code.clone()), code.hottest());
            let pointed = code
                .findings
                .iter()
                .find_map(|finding| finding.place.as_ref()?.row);
            self.go(code, self.hottest.first().copied().or(pointed).unwrap_or(0));
        }
        if let Some(row) = self.wanted_row.take() {
            self.go(code, row);
        }
    }

    fn go(&mut self, code: &KernelCode, row: usize) {
        self.row = row.min(code.rows.len().saturating_sub(1));
        self.line = code
            .rows
            .get(self.row)
            .and_then(|row| row.line)
            .or(self.line.filter(|&line| line < code.lines.len()));
    }

    fn go_to_line(&mut self, code: &KernelCode, line: usize) {
        let charged = |row: &&usize| code.rows[**row].cost.charged;
        let hottest = code.lines[line]
            .rows
            .iter()
            .rev()
            .max_by(|a, b| charged(a).total_cmp(&charged(b)));
        (self.row, self.line) = (hottest.copied().unwrap_or(self.row), Some(line));
    }

    /// The next hit of the search or, without one, the next in order of time.
    fn step(&mut self, code: &KernelCode, is_forward: bool) {
        let (rows, fits) = (code.rows.len(), fits(&self.search));
        let to = if self.search.is_empty() {
            let at = self.hottest.iter().position(|&row| row == self.row);
            self.hottest
                .get(at.map_or(0, |at| {
                    if is_forward {
                        at + 1
                    } else {
                        at.saturating_sub(1)
                    }
                }))
                .copied()
        } else {
            let mut others = (1..=rows)
                .map(|steps| (self.row + if is_forward { steps } else { rows - steps }) % rows);
            others.find(|&row| fits(&code.instruction(row).text))
        };
        self.go(code, to.unwrap_or(self.row));
    }

    fn step_code(&mut self, model: &mut Model, step: isize) {
        let Some(summary) = model.summary() else {
            return;
        };
        let all = summary
            .report
            .as_ref()
            .map_or(&[][..], |report| &report.code);
        let at = all.iter().position(|code| {
            self.shown
                .as_ref()
                .is_some_and(|shown| shown.name() == code.name())
        });
        if let Some(code) = all.get(at.map_or(0, |at| at.saturating_add_signed(step))) {
            let kernel = model
                .run()
                .kernel_named(code.name())
                .filter(|&kernel| summary.position(kernel).is_some());
            kernel
                .into_iter()
                .for_each(|kernel| model.select_kernel(kernel));
            self.other = kernel
                .is_none()
                .then(|| (code.name().to_owned(), model.kernel));
        }
    }

    fn draw_lines(&mut self, screen: &mut Screen<'_>, area: Rect, code: &KernelCode) {
        let file = self
            .line
            .map(|line| code.lines[line].label())
            .unwrap_or_default();
        let inner = screen.pane(
            area,
            if self.is_in_source {
                "▶ Source"
            } else {
                "Source"
            },
            file,
        );
        let columns = [
            Column::right("Share", 6).only_if(code.basis != Basis::Code),
            Column::right("Line", 5),
            Column::name("", 10),
        ];
        let grid = Grid {
            columns: &columns,
            count: code.lines.len(),
            cursor: self.line,
        };
        grid.draw(screen, inner, &mut self.scrolls[0], |at| {
            let line = &code.lines[at];
            let text = Line::toned(
                line.text.clone().unwrap_or_else(|| line.label()),
                if line.rows.is_empty() {
                    Tone::Faint
                } else {
                    Tone::Plain
                },
            );
            Cells::Each(vec![
                share(code, &line.cost),
                faint(line.line.to_string()),
                text,
            ])
        });
    }

    fn draw_rows(&mut self, screen: &mut Screen<'_>, area: Rect, code: &KernelCode) {
        let inner = screen.pane(
            area,
            if self.is_in_source {
                "Instructions"
            } else {
                "▶ Instructions"
            },
            code.measured(),
        );
        let (is_measured, is_traced) =
            (code.basis != Basis::Code, code.basis == Basis::ThreadTrace);
        let columns = [
            Column::right("Share", 6).only_if(is_measured),
            Column::right(if is_traced { "Cycles" } else { "Samples" }, 9)
                .only_if(is_measured)
                .spare(2),
            Column::right("Lanes", 5)
                .only_if(code.total.lane_samples > 0)
                .spare(3),
            Column::left("Waits for", 24).only_if(is_measured).spare(4),
            Column::right("Address", 7)
                .only_if(code.has_addresses)
                .spare(1),
            Column::name("", 44),
        ];
        let (line, awaited) = (self.line, &code.rows[self.row].awaited);
        let grid = Grid {
            columns: &columns,
            count: code.rows.len(),
            cursor: Some(self.row),
        };
        grid.draw(screen, inner, &mut self.scrolls[1], |at| {
            let (cost, is_of_line) = (
                &code.rows[at].cost,
                line.is_some() && code.rows[at].line == line,
            );
            let mark = if awaited.contains(&at) {
                "◂ "
            } else if is_of_line {
                "• "
            } else {
                "  "
            };
            Cells::Each(vec![
                share(code, cost),
                if cost.charged > 0.0 {
                    count(cost.charged.round() as u64)
                } else {
                    Line::default()
                },
                cost.mean_lanes()
                    .map(|lanes| count(lanes.round() as u64))
                    .unwrap_or_default(),
                faint(cost.cause().unwrap_or_default()),
                faint(format!("{:x}", code.instruction(at).address)),
                Line::toned(
                    mark.to_owned() + &code.indented(at),
                    if is_of_line {
                        Tone::Strong
                    } else {
                        Tone::Plain
                    },
                ),
            ])
        });
    }

    fn describe(&self, code: &KernelCode, text: &mut Text) {
        let (row, instruction) = (&code.rows[self.row], code.instruction(self.row));
        let places = Vec::from_iter(code.listing.places_of(instruction).map(|place| {
            format!(
                "{}:{}",
                place.file.rsplit('/').next().unwrap_or_default(),
                place.line
            )
        }));
        let mut words = vec![places.join(", inlined at ")];
        let around = code.loops.iter().rfind(|one| one.rows.contains(&self.row));
        words.extend(around.map(|one| {
            let share = code
                .share(&one.cost)
                .map(|share| format!(", with {}", quantity(share, "%")));
            format!(
                "in a loop of {} instructions{}",
                one.rows.clone().count(),
                share.unwrap_or_default()
            )
        }));
        words.extend((!row.awaited.is_empty()).then(|| {
            format!(
                "waits for {} marked ◂",
                rocprof_text::counted(row.awaited.len() as u64, "access", "accesses")
            )
        }));
        words.extend(row.cost.cause().map(|cause| format!("held up by {cause}")));
        words.retain(|words| !words.is_empty());
        text.paragraph("", &words.join("; "), Tone::Plain);
        let is_here = |finding: &&Finding| {
            finding
                .place
                .as_ref()
                .and_then(|place| place.row)
                .is_some_and(|at| {
                    at == self.row || (row.line.is_some() && code.rows[at].line == row.line)
                })
        };
        code.findings
            .iter()
            .filter(is_here)
            .for_each(|finding| text.finding(finding));
        text.paragraph(
            "",
            &Vec::from_iter(code.occupancy.as_deref().into_iter().chain(code.notes())).join(" "),
            Tone::Faint,
        );
    }
}

fn share(code: &KernelCode, cost: &Cost) -> Line {
    let share = code.share(cost).filter(|&share| share > 0.0);
    share
        .map(|share| Line::toned(quantity(share, "%"), heat(3.0 * share)))
        .unwrap_or_default()
}

impl View for Source {
    fn draw(&mut self, screen: &mut Screen<'_>, area: Rect, model: &mut Model) {
        let code = match self.code(model) {
            None => return screen.working(area),
            Some(Ok(code)) if !code.rows.is_empty() => code,
            Some(other) => {
                self.shown = None;
                let message = format!(
                    "{} ← and → show the kernels that have it. To record it, with samples:",
                    other.err().unwrap_or_default()
                );
                return screen.message(area, &message, &[RECORD_SAMPLES]);
            }
        };
        self.settle(&code);
        let (panes, below) = split_bottom(area, cells(usize::from(area.height / 4).clamp(3, 9)));
        let (left, right) = match area.width >= WIDE {
            _ if code.lines.is_empty() => split_left(panes, 0),
            true => split_left(panes, percent(panes.width, 42)),
            false => split_top(panes, percent(panes.height, 40)),
        };
        if !code.lines.is_empty() {
            self.draw_lines(screen, left, &code);
        }
        self.draw_rows(screen, right, &code);
        let findings = rocprof_text::counted(code.findings.len() as u64, "finding", "findings");
        let inner = screen.pane(below, &rocprof_report::brief_name(code.name()), findings);
        let mut text = Text::new(inner.width);
        self.describe(&code, &mut text);
        screen.excerpt(inner, &text.lines);
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        match key {
            Key::Left => self.step_code(model, -1),
            Key::Right => self.step_code(model, 1),
            _ => {
                let Some(code) = self.shown.clone() else {
                    return Reply::Unused;
                };
                let (at, count) = if self.is_in_source {
                    (self.line, code.lines.len())
                } else {
                    (Some(self.row), code.rows.len())
                };
                match (
                    key,
                    self.scrolls[usize::from(!self.is_in_source)].moved(key, at, count),
                ) {
                    (_, Some(line)) if self.is_in_source => self.go_to_line(&code, line),
                    (_, Some(row)) => self.go(&code, row),
                    (Key::Char('s'), _) => {
                        self.is_in_source = !self.is_in_source && !code.lines.is_empty()
                    }
                    (Key::Char(c @ ('n' | 'N')), _) => self.step(&code, c == 'n'),
                    (Key::Char('f'), _) => {
                        let rows = Vec::from_iter(
                            code.findings
                                .iter()
                                .filter_map(|finding| finding.place.as_ref()?.row),
                        );
                        let next = rows
                            .iter()
                            .rposition(|&row| row == self.row)
                            .map_or(0, |at| (at + 1) % rows.len());
                        self.go(&code, rows.get(next).copied().unwrap_or(self.row));
                    }
                    _ => return Reply::Unused,
                }
            }
        }
        Reply::Done
    }

    fn click(&mut self, place: Position, _: &mut Model) {
        let Some(code) = self.shown.clone() else {
            return;
        };
        if let Some(line) = self.scrolls[0].row_at(place, code.lines.len()) {
            self.is_in_source = true;
            self.go_to_line(&code, line);
        } else if let Some(row) = self.scrolls[1].row_at(place, code.rows.len()) {
            self.is_in_source = false;
            self.go(&code, row);
        }
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            (
                "n N",
                "hot",
                "go to the next or previous instruction by time, or hit of the search",
            ),
            ("f", "finding", "go to the next finding"),
            ("s", "side", "move in the source or in the instructions"),
            (
                "←→",
                "kernel",
                "show the previous or next kernel that has code",
            ),
            ("/", "search", "find instructions with these words"),
        ]
    }

    fn search(&mut self) -> Option<&mut String> {
        Some(&mut self.search)
    }

    fn details(&self, _: &Model, text: &mut Text) {
        if let Some(code) = &self.shown {
            text.paragraph("", &code.instruction(self.row).text, Tone::Strong);
            self.describe(code, text);
            text.page(|page| page.table(&code.loop_table()));
        }
    }

    fn sheet(&self, _: &Model) -> Option<Sheet> {
        let code = self.shown.as_ref()?;
        sheet(code.row_table(&Vec::from_iter(0..code.rows.len()), "Instruction"))
    }
}
