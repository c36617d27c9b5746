//! Where the time went, and the findings.

mod evidence;
mod panes;

use ratatui::layout::{Position, Rect};
use rocprof_text::duration;

use super::{Hint, Reply, Sheet, Tab, Target, View, WIDE, figure, word};
use crate::data::{Concern, Scope, Summary};
use crate::draw::area::{cells, percent, split_left, split_top, stack};
use crate::draw::table::{Cells, Column, Scroll, Table};
use crate::draw::text::{Text, faint, kind};
use crate::draw::{Line, Screen, Tone};
use crate::input::Key;
use crate::model::Model;

#[derive(Default)]
pub struct Overview {
    /// Among the findings of this scope.
    cursor: Option<(Scope, usize)>,
    findings: Scroll,
    kernels: Scroll,
}

impl Overview {
    fn at(&self, summary: &Summary) -> usize {
        let own = self.cursor.as_ref().filter(|it| it.0 == summary.scope);
        own.map_or(0, |it| it.1)
    }

    fn select(&mut self, at: usize, summary: &Summary, model: &mut Model) {
        self.cursor = Some((summary.scope.clone(), at));
        if let Some(kernel) = summary.concerns[at].kernel {
            model.select_kernel(kernel);
        }
    }

    fn draw_findings(
        &mut self,
        screen: &mut Screen<'_>,
        area: Rect,
        model: &Model,
        summary: &Summary,
    ) {
        let remark = match summary.concerns.len() {
            0 => String::new(),
            count => format!("{count}, by the time at stake, a rough estimate"),
        };
        let inner = screen.pane(area, "Findings", remark);
        if summary.concerns.is_empty() {
            let unknown = summary.kernels.first().and_then(|it| it.unknown.as_deref());
            let message = unknown.map_or("None: no rule holds.".to_owned(), |it| {
                format!(
                    "None. What limits the top kernel is not known: {}.",
                    without_option(it)
                )
            });
            let mut text = Text::new(inner.width);
            text.paragraph("", &message, Tone::Plain);
            return screen.lines(inner, &text.lines);
        }
        let pairing = model.pairing();
        let is_new = |concern: &Concern| {
            pairing.as_ref().is_some_and(|pairing| {
                let partner = concern
                    .kernel
                    .and_then(|it| pairing.partner(summary.entry(it)?));
                let mut old = pairing.before.concerns.iter();
                !old.any(|it| {
                    it.finding.rule == concern.finding.rule && it.kernel == partner.map(|it| it.id)
                })
            })
        };
        let longest = summary
            .concerns
            .iter()
            .map(|it| it.finding.title.len())
            .max();
        let columns = [
            Column::left("", 5),
            Column::left(
                "",
                cells(longest.unwrap_or(0)).min(percent(inner.width, 42)),
            ),
            Column::name("", 10),
            Column::left("", 3).only_if(pairing.is_some()),
            Column::right("", 7),
        ];
        let table = Table {
            columns: &columns,
            count: summary.concerns.len(),
            cursor: Some(self.at(summary)),
        };
        table.draw(screen, inner, &mut self.findings, |at| {
            let concern = &summary.concerns[at];
            Cells::Each(vec![
                kind(&concern.finding),
                concern.finding.title.as_str().into(),
                subject(concern, model).into(),
                Line::toned(if is_new(concern) { "new" } else { "" }, Tone::Caution),
                faint(concern.finding.stake_ns.map(duration).unwrap_or_default()),
            ])
        });
    }
}

/// A reason from the printed report, without the option that it points to.
pub fn without_option(reason: &str) -> &str {
    reason.split(" (see --").next().unwrap_or(reason)
}

fn subject<'a>(concern: &'a Concern, model: &'a Model) -> &'a str {
    match (concern.kernel, concern.finding.kernel.as_str()) {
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

        let (left, right) = match area.width >= WIDE {
            true => split_left(area, percent(area.width, 54)),
            false => (area, area),
        };
        let (edge, is_tall) = (screen.pane_rows(), area.height >= 40);
        let wish = |least: u16, most: usize| {
            if most == 0 {
                (0, 0)
            } else {
                (least + edge, cells(most).saturating_add(edge))
            }
        };
        let time = panes::time(model, &summary, screen.inside(left).width, is_tall);
        let concern = summary.concerns.get(self.at(&summary));
        let mut advice = Text::new(screen.inside(right).width);
        let mut loads = panes::loads(model, screen.inside(right).width);
        if let Some(concern) = concern {
            advice.advice(&concern.finding);
        }
        let own = [
            wish(3, time.len()),
            wish(
                4,
                summary.kernels.len() + usize::from(!summary.kernels.is_empty()),
            ),
        ];
        let found = [
            wish(3, summary.concerns.len().max(2)),
            wish(4, advice.lines.len()),
        ];
        let places = if left == right {
            let places = stack(
                area,
                &[
                    own[0],
                    own[1],
                    found[0],
                    found[1],
                    wish(cells(loads.len()), loads.len()),
                ],
            );
            loads.truncate(places[4].height.into());
            places
        } else {
            let others = panes::others(&summary, screen.inside(right).width);
            let mut wishes = vec![
                found[0],
                wish(
                    6,
                    advice.lines.len().max(6 * usize::from(concern.is_some())),
                ),
                wish(8, loads.len()),
            ];
            wishes.extend(others.iter().map(|it| wish(4, it.1.len())));
            let places = stack(right, &wishes);
            for ((title, lines), &place) in others.iter().zip(&places[3..]) {
                let inner = screen.pane(place, title, "");
                screen.lines(inner, lines);
            }
            [stack(left, &own), places].concat()
        };

        let inner = screen.pane(places[0], "Where the time went", "");
        screen.lines(inner, &time);
        panes::kernels(screen, places[1], model, &summary, &mut self.kernels);
        self.draw_findings(screen, places[2], model, &summary);
        if let Some(concern) = concern {
            let inner = screen.pane(places[3], &concern.finding.title, subject(concern, model));
            screen.excerpt(inner, &advice.lines);
        }
        let whose = model
            .focus()
            .map(|it| model.focus_label(&it))
            .unwrap_or_default();
        let inner = screen.pane(places[4], "Use of each unit", whose);
        screen.lines(inner, &loads);
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        let Some(summary) = model.summary() else {
            return Reply::Unused;
        };
        let at = self.at(&summary);
        if let Some(to) = self.findings.moved(key, Some(at), summary.concerns.len()) {
            self.select(to, &summary, model);
            return Reply::Done;
        }
        match (key, summary.concerns.get(at)) {
            (Key::Enter, Some(concern)) => {
                self.select(at, &summary, model);
                model.dispatch = None;
                Reply::Go(evidence::of(concern, &summary))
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
        if let Some(at) = self.findings.row_at(place, summary.concerns.len()) {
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
        let Some(concern) = summary.concerns.get(self.at(&summary)) else {
            return;
        };
        text.finding(&concern.finding);
        text.heading("Evidence");
        let evidence = concern.finding.evidence.iter();
        text.fields(
            evidence
                .map(|it| {
                    (
                        it.title.replace('_', " "),
                        crate::draw::text::amount(it.value.clone().ok(), &it.unit),
                    )
                })
                .collect(),
        );
        if let Some(kernel) = concern.kernel {
            text.heading("Kernel");
            text.paragraph("", &model.run().kernels[kernel].full, Tone::Plain);
        }
    }

    fn sheet(&self, model: &Model) -> Option<Sheet> {
        let summary = model.summary()?;
        let rows = summary.concerns.iter().map(|Concern { finding, .. }| {
            let texts = [
                &finding.rule,
                &finding.title,
                &finding.kernel,
                &finding.message,
                &finding.advice,
            ];
            texts
                .map(word)
                .into_iter()
                .chain([figure(finding.stake_ns)])
                .collect()
        });
        Some(Sheet::of(
            &["rule", "title", "subject", "message", "advice", "stake_ns"],
            rows,
        ))
    }
}
