//! Where the time went, and the findings.

mod evidence;
mod panes;

use ratatui::layout::{Position, Rect};
use rocprof_analysis::table::{Kind, Table};
use rocprof_text::duration;

use super::kernels::profile;
use super::{Hint, Reply, Sheet, Tab, Target, View, WIDE, memory, sheet};
use crate::data::{FindingRow, Scope, Summary};
use crate::draw::area::{cells, percent, split_left, split_top, stack};
use crate::draw::table::{Cells, Column, Grid, Scroll};
use crate::draw::text::{Text, faint, kind};
use crate::draw::{Line, Screen, Tone};
use crate::input::Key;
use crate::model::Model;

#[derive(Clone, Copy)]
enum Pane {
    Time,
    Kernels,
    Findings,
    Advice,
    Loads,
    Chart,
    /// One of the other lists of a trace.
    List(usize),
    Profile,
}

/// Those that come first get room first.
const NARROW: [Pane; 5] = [
    Pane::Time,
    Pane::Kernels,
    Pane::Findings,
    Pane::Advice,
    Pane::Loads,
];
const LEFT: [Pane; 3] = [Pane::Time, Pane::Kernels, Pane::Chart];
const RIGHT: [Pane; 9] = [
    Pane::Findings,
    Pane::Advice,
    Pane::Loads,
    Pane::List(0),
    Pane::List(1),
    Pane::List(2),
    Pane::List(3),
    Pane::List(4),
    Pane::Profile,
];
const WITHOUT_KERNELS: [Pane; 7] = [
    Pane::Time,
    Pane::Findings,
    Pane::Advice,
    Pane::List(3),
    Pane::List(1),
    Pane::List(0),
    Pane::List(2),
];

#[derive(Default)]
pub struct Overview {
    /// Among the findings of this scope.
    cursor: Option<(Scope, usize)>,
    findings: Scroll,
    kernels: Scroll,
}

impl Overview {
    fn at(&self, summary: &Summary) -> usize {
        let own = self
            .cursor
            .as_ref()
            .filter(|cursor| cursor.0 == summary.scope);
        own.map_or(0, |cursor| cursor.1)
    }

    fn select(&mut self, at: usize, summary: &Summary, model: &mut Model) {
        self.cursor = Some((summary.scope.clone(), at));
        if let Some(kernel) = summary.findings[at].kernel {
            model.select_kernel(kernel);
        }
    }

    fn draw_column(
        &mut self,
        screen: &mut Screen<'_>,
        area: Rect,
        panes: &[Pane],
        model: &Model,
        summary: &Summary,
    ) {
        let (width, edge) = (screen.inside(area).width, screen.pane_rows());
        let row = summary.findings.get(self.at(summary));
        let whose = model
            .focus()
            .map(|focus| model.focus_label(&focus))
            .unwrap_or_default();
        let text = |fill: &dyn Fn(&mut Text)| {
            let mut text = Text::new(width);
            fill(&mut text);
            text.lines
        };
        // Each with its title, its remark, its lines, and the fewest and most rows worth having.
        let content = |&pane: &Pane| {
            let of_lines = |title: &str, remark: &str, lines: Vec<Line>, least: usize| {
                let rows = [least, lines.len()];
                (title.to_owned(), remark.to_owned(), lines, rows)
            };
            let drawn = |rows| (String::new(), String::new(), Vec::new(), rows);
            match (pane, row) {
                (Pane::Time, _) => of_lines(
                    "Where the time went",
                    match summary
                        .report
                        .as_ref()
                        .is_some_and(|report| !report.in_flight.is_empty())
                    {
                        true => "of finished work only",
                        false => "",
                    },
                    panes::time(model, summary, width, area.height >= 40),
                    3,
                ),
                (Pane::Kernels, _) => drawn([
                    4,
                    summary.kernels.len() + usize::from(!summary.kernels.is_empty()),
                ]),
                (Pane::Findings, _) => drawn([3, summary.findings.len().max(2)]),
                (Pane::Advice, Some(row)) => {
                    let mut lines = text(&|text| text.advice(&row.finding));
                    // So that the panes stay where they are as the cursor moves.
                    lines.resize(lines.len().max(4), Line::default());
                    let least = if area.height >= 30 {
                        lines.len().min(8)
                    } else {
                        4
                    };
                    of_lines(&row.finding.title, subject(row, model), lines, least)
                }
                (Pane::Loads, _) => {
                    of_lines("Use of each unit", &whose, panes::loads(model, width), 7)
                }
                (Pane::Chart, _) if memory::has_values(model) => drawn([20, 32]),
                (Pane::List(at), _) => {
                    let (title, lines) = panes::list(at, summary, width);
                    of_lines(title, "", lines, 4)
                }
                (Pane::Profile, _) => of_lines(
                    "Selected kernel",
                    &whose,
                    text(&|text| profile::figures(model, text, 4)),
                    8,
                ),
                (Pane::Advice | Pane::Chart, _) => drawn([0, 0]),
            }
        };
        let contents: Vec<_> = panes.iter().map(content).collect();
        let wish = |rows: [usize; 2]| {
            rows.map(|count| {
                if rows[1] == 0 {
                    0
                } else {
                    cells(count).saturating_add(edge)
                }
            })
            .into()
        };
        let places = stack(
            area,
            &contents
                .iter()
                .map(|content| wish(content.3))
                .collect::<Vec<_>>(),
        );
        for ((pane, (title, remark, lines, _)), place) in panes.iter().zip(contents).zip(places) {
            match pane {
                Pane::Kernels => panes::kernels(screen, place, model, summary, &mut self.kernels),
                Pane::Findings => self.draw_findings(screen, place, model, summary),
                Pane::Chart => drop(memory::draw_chart(screen, place, model, None)),
                Pane::Advice => {
                    let inner = screen.pane(place, &title, remark);
                    screen.excerpt(inner, &lines);
                }
                Pane::Profile => {
                    let inner = screen.pane(place, &title, remark);
                    let is_break = |at: &usize| lines.get(*at).is_none_or(|line| line.width() == 0);
                    let whole_parts = (0..=lines.len().min(inner.height.into())).rfind(is_break);
                    screen.lines(inner, &lines[..whole_parts.unwrap_or(lines.len())]);
                }
                _ => {
                    let inner = screen.pane(place, &title, remark);
                    screen.lines(inner, &lines);
                }
            }
        }
    }

    fn draw_findings(
        &mut self,
        screen: &mut Screen<'_>,
        area: Rect,
        model: &Model,
        summary: &Summary,
    ) {
        let remark = match summary.findings.len() {
            0 => String::new(),
            count => format!("{count}, by the time to gain"),
        };
        let inner = screen.pane(area, "Findings", remark);
        if summary.findings.is_empty() {
            let unknown = summary
                .kernels
                .first()
                .and_then(|entry| entry.unknown.as_deref());
            let message = unknown.map_or("None: no rule holds.".to_owned(), |reason| {
                format!(
                    "None. What limits the top kernel is not known: {}.",
                    without_option(reason)
                )
            });
            let mut text = Text::new(inner.width);
            text.paragraph("", &message, Tone::Plain);
            return screen.lines(inner, &text.lines);
        }
        let pairing = model.pairing();
        let is_new = |row: &FindingRow| {
            pairing.as_ref().is_some_and(|pairing| {
                let partner = row
                    .kernel
                    .and_then(|kernel| pairing.partner(summary.entry(kernel)?));
                let mut old = pairing.before.findings.iter();
                !old.any(|other| {
                    other.finding.rule == row.finding.rule
                        && other.kernel == partner.map(|entry| entry.id)
                })
            })
        };
        let longest = summary
            .findings
            .iter()
            .map(|row| row.finding.title.len())
            .max();
        let title_width = longest.unwrap_or(0).min(percent(inner.width, 42).into());
        let columns = [
            Column::left("", 5),
            Column::name("", 10),
            Column::left("", 3).only_if(pairing.is_some()),
            Column::right("", 7),
        ];
        let table = Grid {
            columns: &columns,
            count: summary.findings.len(),
            cursor: Some(self.at(summary)),
        };
        table.draw(screen, inner, &mut self.findings, |at| {
            let row = &summary.findings[at];
            Cells::Each(vec![
                kind(&row.finding),
                Line::from(&row.finding.title)
                    .padded(title_width)
                    .with(format!("  {}", subject(row, model)), Tone::Faint),
                Line::toned(if is_new(row) { "new" } else { "" }, Tone::Caution),
                faint(row.finding.stake_ns.map(duration).unwrap_or_default()),
            ])
        });
    }
}

/// A reason from the printed report, without the option that it points to.
pub fn without_option(reason: &str) -> &str {
    reason.split(" (see --").next().unwrap_or(reason)
}

fn subject<'a>(row: &'a FindingRow, model: &'a Model) -> &'a str {
    match (row.kernel, row.finding.kernel.as_str()) {
        (Some(kernel), _) => model.label(kernel),
        (None, "") => "the run",
        (None, process) => process,
    }
}

impl View for Overview {
    fn draw(&mut self, screen: &mut Screen<'_>, area: Rect, model: &mut Model) {
        let Some(summary) = model.summary() else {
            return screen.working(area);
        };
        if summary.report.is_none() && summary.kernels.is_empty() {
            return screen.message(area, "Nothing starts in the selection. Esc widens it.", &[]);
        }
        let title = panes::title(model, &summary, area.width - 2);
        let (top, area) = split_top(area, cells(title.len()));
        screen.lines(split_left(top, 1).1, &title);

        let columns = match area.width >= WIDE {
            _ if summary.kernels.is_empty() => vec![(area, &WITHOUT_KERNELS[..])],
            true => {
                let (left, right) = split_left(area, percent(area.width, 54));
                vec![(left, &LEFT[..]), (right, &RIGHT[..])]
            }
            false => vec![(area, &NARROW[..])],
        };
        for (column, panes) in columns {
            self.draw_column(screen, column, panes, model, &summary);
        }
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        let Some(summary) = model.summary() else {
            return Reply::Unused;
        };
        let at = self.at(&summary);
        if let Some(to) = self.findings.moved(key, Some(at), summary.findings.len()) {
            self.select(to, &summary, model);
            return Reply::Done;
        }
        match (key, summary.findings.get(at)) {
            (Key::Enter, Some(row)) => {
                self.select(at, &summary, model);
                model.dispatch = None;
                Reply::Go(evidence::of(row, &summary))
            }
            (Key::Char('a'), Some(row)) if row.kernel.is_some() || row.finding.place.is_some() => {
                self.select(at, &summary, model);
                Reply::Go(Target::Code(Box::new(row.finding.clone())))
            }
            (Key::Enter, None) => Reply::Go(Target::Tab(Tab::Kernels)),
            (Key::Up | Key::Down, None) => {
                model.step_kernel(if key == Key::Up { -1 } else { 1 });
                Reply::Done
            }
            _ => Reply::Unused,
        }
    }

    fn click(&mut self, place: Position, model: &mut Model) {
        let Some(summary) = model.summary() else {
            return;
        };
        if let Some(at) = self.findings.row_at(place, summary.findings.len()) {
            self.select(at, &summary, model);
        } else if let Some(at) = self.kernels.row_at(place, summary.kernels.len()) {
            model.select_kernel(summary.kernels[at].id);
        }
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("↑↓", "finding", "move through the findings"),
            ("Enter", "evidence", "go to the evidence for the finding"),
            ("[ ]", "kernel", ""),
        ]
    }

    fn details(&self, model: &Model, text: &mut Text) {
        let Some(summary) = model.summary() else {
            return;
        };
        let Some(row) = summary.findings.get(self.at(&summary)) else {
            return;
        };
        text.finding(&row.finding);
        text.heading("Evidence");
        let evidence = row.finding.evidence.iter();
        text.fields(
            evidence
                .map(|value| {
                    (
                        value.title.replace('_', " "),
                        crate::draw::text::amount(value.value.clone().ok(), &value.unit),
                    )
                })
                .collect(),
        );
        if let Some(kernel) = row.kernel {
            text.heading("Kernel");
            text.paragraph("", &model.run().kernels[kernel].full, Tone::Plain);
        }
    }

    fn sheet(&self, model: &Model) -> Option<Sheet> {
        let summary = model.summary()?;
        let table = Table::of(&summary.findings, "findings", "")
            .data(Kind::Text, "rule", |row| &row.finding.rule)
            .data(Kind::Text, "title", |row| &row.finding.title)
            .data(Kind::Name, "subject", |row| &row.finding.kernel)
            .data(Kind::Description, "message", |row| &row.finding.message)
            .data(Kind::Description, "advice", |row| &row.finding.advice)
            .data(Kind::Time, "stake_ns", |row| row.finding.stake_ns);
        sheet(table.build())
    }
}
