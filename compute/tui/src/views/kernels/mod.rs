//! The kernels, sorted and searched, and below them their dispatches.

mod dispatches;
pub mod profile;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rocprof_analysis::table::{Kind, Table};
use rocprof_run::KernelKind;

use super::{Hint, Last, RECORD_TRACE, Reply, Sheet, View, WIDE, fits, sheet, tally};
use crate::data::what_if::Halved;
use crate::data::{Entry, Scope, Summary};
use crate::draw::area::{cells, percent, split_bottom, split_left, split_right, stack};
use crate::draw::table::{Cells, Column, Grid, Scroll};
use crate::draw::text::{Text, count, faint, meter, time, time_change};
use crate::draw::{Line, Screen, Tone};
use crate::input::Key;
use crate::model::{Against, Baseline, Model};
use dispatches::Dispatches;

#[derive(Default, Clone, Copy, PartialEq)]
enum Sort {
    #[default]
    Total,
    Mean,
    Max,
    Change,
    Name,
    Calls,
}

#[derive(Default)]
pub struct Kernels {
    sort: Sort,
    is_reversed: bool,
    search: String,
    order: Last<OrderOf, Vec<usize>>,
    scroll: Scroll,
    dispatches: Dispatches,
    is_in_dispatches: bool,
    /// Whether it says what halving the selected kernel would gain.
    asks_what_if: bool,
}

type OrderOf = (Scope, Sort, bool, String, Option<Baseline>);

impl Kernels {
    pub fn show_selected(&mut self, is_by_count: bool) {
        (self.is_in_dispatches, self.search) = (false, String::new());
        if is_by_count {
            (self.sort, self.is_reversed) = (Sort::Calls, false);
        }
    }

    /// Positions in the summary, as they are listed.
    fn order(&self, model: &Model, summary: &Summary) -> Arc<Vec<usize>> {
        let against = model.against();
        let baseline = model.baseline.clone().filter(|_| against.is_some());
        let key = (
            summary.scope.clone(),
            self.sort,
            self.is_reversed,
            self.search.clone(),
            baseline,
        );
        self.order.get(key, || {
            let (fits, name) = (fits(&self.search), |at: usize| {
                &model.run().kernels[summary.kernels[at].id].folded
            });
            let mut order: Vec<usize> = (0..summary.kernels.len())
                .filter(|&at| fits(name(at)))
                .collect();
            let value = |at: usize| {
                self.value(&summary.kernels[at], against.as_ref())
                    .unwrap_or(f64::MIN)
            };
            match self.sort {
                Sort::Total => {}
                Sort::Name => order.sort_by_key(|&at| name(at)),
                _ => order.sort_by(|&a, &b| value(b).total_cmp(&value(a))),
            }
            if self.is_reversed {
                order.reverse();
            }
            order
        })
    }

    fn value(&self, entry: &Entry, against: Option<&Against>) -> Option<f64> {
        match self.sort {
            Sort::Total | Sort::Name => entry.total_ns(),
            Sort::Mean => entry.mean_ns(),
            Sort::Max => Some(entry.timing?.max_ns),
            Sort::Change => Some(entry.mean_ns()? / against?.mean_ns(entry)?),
            Sort::Calls => Some(entry.kernel.count as f64),
        }
    }

    fn next_sort(&mut self, model: &Model) {
        let sorts = [
            (Sort::Total, true),
            (Sort::Mean, true),
            (Sort::Max, model.run().index.is_some()),
            (Sort::Change, model.against().is_some()),
            (Sort::Name, true),
            (Sort::Calls, true),
        ];
        let later = sorts.into_iter().cycle().skip(self.sort as usize + 1);
        self.sort = later
            .take(sorts.len())
            .find(|sort| sort.1)
            .map_or(Sort::Total, |sort| sort.0);
        self.is_reversed = false;
    }

    fn draw_list(
        &mut self,
        screen: &mut Screen<'_>,
        area: Rect,
        model: &Model,
        summary: &Summary,
        order: &[usize],
    ) {
        let inner = screen.pane(
            area,
            "Kernels",
            tally(order.len(), summary.kernels.len(), &self.search),
        );
        let (against, is_traced) = (model.against(), summary.report.is_some());
        let mut columns = [
            Column::right("#", cells(summary.kernels.len().to_string().len())),
            Column::kernel(
                if inner.width < 100 { 22 } else { 40 },
                model.has_full_names,
            ),
            Column::right("Calls", 7).spare(1),
            Column::right("Total", 7),
            Column::right("Mean", 7),
            Column::right("Median", 7).spare(6),
            Column::right("P99", 7).spare(7).only_if(is_traced),
            Column::right("Max", 7).spare(5).only_if(is_traced),
            Column::right("Change", 7).only_if(against.is_some()),
            Column::left("Share", 13).spare(2),
            Column::left("Findings", 24).spare(if is_traced { 8 } else { 3 }),
        ];
        columns[[3, 4, 7, 8, 1, 2][self.sort as usize]]
            .sort_by((self.sort == Sort::Name) == self.is_reversed);
        let table = Grid {
            columns: &columns,
            count: order.len(),
            cursor: cursor(model, summary, order),
        };
        table.draw(screen, inner, &mut self.scroll, |at| {
            let entry = &summary.kernels[order[at]];
            let kind = match entry.kind {
                KernelKind::Program => "",
                KernelKind::Runtime => " (runtime)",
                KernelKind::Collective => " (collective)",
            };
            let timing = entry.timing.filter(|timing| timing.count > 0);
            Cells::Each(vec![
                faint(entry.kernel.rank.to_string()),
                Line::from(model.label(entry.id)).with(kind, Tone::Faint),
                count(entry.kernel.count),
                time(entry.total_ns()),
                time(entry.mean_ns()),
                time(entry.median_ns()),
                time(timing.map(|timing| timing.p99_ns)),
                time(timing.map(|timing| timing.max_ns)),
                time_change(
                    against
                        .as_ref()
                        .and_then(|baseline| baseline.mean_ns(entry)),
                    entry.mean_ns(),
                ),
                meter(entry.share(), 13, model.tone(entry.id)),
                findings(entry, summary),
            ])
        });
    }
}

fn cursor(model: &Model, summary: &Summary, order: &[usize]) -> Option<usize> {
    let position = summary.position(model.kernel?)?;
    order.iter().position(|&other| other == position)
}

fn findings(entry: &Entry, summary: &Summary) -> Line {
    let title = |&at: &usize| Line::from(&summary.findings[at].finding.title);
    match &entry.findings[..] {
        [] => Line::default(),
        [only] => title(only),
        [first, more @ ..] => title(first).with(format!(" and {} more", more.len()), Tone::Faint),
    }
}

impl View for Kernels {
    fn draw(&mut self, screen: &mut Screen<'_>, area: Rect, model: &mut Model) {
        let Some(summary) = model.summary() else {
            return screen.working(area);
        };
        if summary.kernels.is_empty() {
            return match model.run().kernels.is_empty() {
                true => screen.message(
                    area,
                    "This trace has no kernels. To record them:",
                    &[RECORD_TRACE],
                ),
                false => screen.message(
                    area,
                    "No kernel starts in the selection. Esc widens it.",
                    &[],
                ),
            };
        }
        let order = self.order(model, &summary);
        if let (None, Some(&first)) = (cursor(model, &summary, &order), order.first())
            && !self.search.is_empty()
        {
            model.select_kernel(summary.kernels[first].id);
        }
        let edge = screen.pane_rows();
        let mut area = area;
        if let Some(kernel) = model.kernel.filter(|_| self.asks_what_if) {
            let (rest, below) = split_bottom(area, 2 + edge);
            let inner = screen.pane(below, "What if it took half the time", "");
            let answer = model.ask(Halved {
                scope: model.scope.clone(),
                kind: rocprof_run::ChangeKind::Kernel,
                name: model.run().kernels[kernel].full.clone(),
            });
            let mut text = Text::new(inner.width);
            text.paragraph(
                "",
                answer.as_deref().map_or("...", String::as_str),
                Tone::Strong,
            );
            screen.excerpt(inner, &text.lines);
            area = rest;
        }
        let lists = if area.width >= WIDE {
            let (lists, side) = split_right(area, percent(area.width, 33).max(52));
            profile::draw_tall(screen, side, model);
            lists
        } else {
            let (lists, below) = split_bottom(area, (7 + edge).min(area.height / 2));
            let (left, right) = split_left(
                below,
                if below.width < 64 {
                    below.width
                } else {
                    below.width - 40
                },
            );
            profile::draw_brief(screen, left, right, model);
            lists
        };
        let wishes = [
            (5, cells(order.len().max(3) + 1).saturating_add(edge)),
            (8, percent(lists.height, 35).max(8)),
        ];
        let places = match self.is_in_dispatches {
            _ if lists.height >= 20 || wishes[0].1 <= lists.height.saturating_sub(8) => {
                stack(lists, &wishes)
            }
            true => vec![Rect::default(), lists],
            false => vec![lists, Rect::default()],
        };
        self.draw_list(screen, places[0], model, &summary, &order);
        self.dispatches.draw(screen, places[1], model);
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        if self.is_in_dispatches {
            if matches!(key, Key::Escape | Key::Left) {
                (self.is_in_dispatches, model.dispatch) = (false, None);
                return Reply::Done;
            }
            return self.dispatches.key(key, model);
        }
        let Some(summary) = model.summary() else {
            return Reply::Unused;
        };
        let order = self.order(model, &summary);
        match (
            key,
            self.scroll
                .moved(key, cursor(model, &summary, &order), order.len()),
        ) {
            (_, Some(to)) => model.select_kernel(summary.kernels[order[to]].id),
            (Key::Enter | Key::Right, _) if model.kernel.is_some() => {
                self.is_in_dispatches = true;
                self.dispatches.enter(model);
            }
            (Key::Char('s'), _) => self.next_sort(model),
            (Key::Char('S'), _) => self.is_reversed ^= true,
            (Key::Char('w'), _) => self.asks_what_if ^= true,
            _ => return Reply::Unused,
        }
        if let (Key::Char('s' | 'S'), Some(&first)) = (key, self.order(model, &summary).first()) {
            model.select_kernel(summary.kernels[first].id);
        }
        Reply::Done
    }

    fn click(&mut self, place: Position, model: &mut Model) {
        let Some(summary) = model.summary() else {
            return;
        };
        let order = self.order(model, &summary);
        if let Some(at) = self.scroll.row_at(place, order.len()) {
            (model.kernel, model.dispatch) = (Some(summary.kernels[order[at]].id), None);
            self.is_in_dispatches = false;
        } else {
            self.is_in_dispatches |= self.dispatches.click(place, model);
        }
    }

    fn hints(&self) -> &'static [Hint] {
        match self.is_in_dispatches {
            true => dispatches::HINTS,
            false => &[
                ("Enter", "dispatches", "go down to the kernel's dispatches"),
                ("s", "sort", "sort by the next column"),
                ("S", "", "reverse the order"),
                (
                    "/",
                    "search",
                    "show the kernels whose names have these words",
                ),
                (
                    "w",
                    "what if",
                    "predict the step with the kernel in half its time",
                ),
                ("F", "full names", ""),
                ("b", "baseline", ""),
            ],
        }
    }

    fn search(&mut self) -> Option<&mut String> {
        Some(&mut self.search)
    }

    fn details(&self, model: &Model, text: &mut Text) {
        profile::all(model, text, usize::MAX);
    }

    fn sheet(&self, model: &Model) -> Option<Sheet> {
        if self.is_in_dispatches {
            return self.dispatches.sheet(model);
        }
        let (summary, against) = (model.summary()?, model.against());
        let order = self.order(model, &summary);
        let entries = Vec::from_iter(order.iter().map(|&at| &summary.kernels[at]));
        let timing = |entry: &Entry| entry.timing.filter(|timing| timing.count > 0);
        let table = Table::of(&entries, "kernels", "")
            .data(Kind::Kernel, "kernel", |entry| &entry.kernel.name)
            .data(Kind::Count, "calls", |entry| entry.kernel.count)
            .data(Kind::Time, "total_ns", |entry| entry.total_ns())
            .data(Kind::Time, "mean_ns", |entry| entry.mean_ns())
            .data(Kind::Time, "median_ns", |entry| entry.median_ns())
            .data(Kind::Time, "p99_ns", |entry| Some(timing(entry)?.p99_ns))
            .data(Kind::Time, "max_ns", |entry| Some(timing(entry)?.max_ns))
            .data(Kind::Share, "share", |entry| entry.share())
            .data(Kind::Time, "baseline_mean_ns", |entry| {
                against.as_ref()?.mean_ns(entry)
            });
        sheet(table.build())
    }
}
