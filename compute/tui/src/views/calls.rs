//! The tables of a trace besides its kernels: API calls, ranges, copies, gaps and the rest.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rocprof_analysis::table::{Kind, Table};

use rocprof_run::ChangeKind;

use super::{Hint, Reply, Sheet, Target, View, long_sheet, needs_trace, tally};
use crate::data::Summary;
use crate::data::lists::{List, RowsOf, figures, words};
use crate::data::what_if::Halved;
use crate::draw::area::{cells, split_bottom, split_top};
use crate::draw::table::Scroll;
use crate::draw::text::Text;
use crate::draw::{Line, Screen, Tone, any_table};
use crate::input::Key;
use crate::model::Model;

#[derive(Default)]
pub struct Calls {
    /// The name of a table. Until one is chosen, the first that has rows is shown.
    chosen: Option<String>,
    search: String,
    sort: Option<usize>,
    at: usize,
    scroll: Scroll,
    tabs: Vec<(Rect, String)>,
    asks_what_if: bool,
}

impl Calls {
    pub fn show(&mut self, name: &str) {
        (self.chosen, self.search) = (Some(name.to_owned()), String::new());
        (self.sort, self.at) = (None, 0);
    }

    /// With the position of the one that is shown.
    fn lists<'a>(&self, summary: &'a Summary) -> (Vec<List<'a>>, usize) {
        let lists = summary.lists();
        let chosen = lists
            .iter()
            .position(|list| self.chosen.as_deref() == Some(list.name));
        let at = chosen.or_else(|| lists.iter().position(|list| list.table.is_some()));
        (lists, at.unwrap_or(0))
    }

    /// Once they have come.
    fn rows(&self, model: &Model) -> Option<Arc<Option<Table>>> {
        let summary = model.summary()?;
        let (lists, at) = self.lists(&summary);
        model.ask(RowsOf {
            name: lists[at].name.to_owned(),
            summary: summary.clone(),
            before: model.pairing().map(|pairing| pairing.before.clone()),
            search: self.search.clone(),
            sort: self.sort,
        })
    }

    /// As many of the first are left out as it takes for the shown one to fit.
    fn draw_tabs(&mut self, screen: &mut Screen<'_>, area: Rect, lists: &[List<'_>], shown: usize) {
        let width = |list: &List<'_>| list.title.chars().count() + 3;
        let fits = |&first: &usize| {
            lists[first..=shown].iter().map(width).sum::<usize>() <= area.width.into()
        };
        let mut x = area.x + 1;
        self.tabs.clear();
        for (at, list) in lists
            .iter()
            .enumerate()
            .skip((0..shown).find(fits).unwrap_or(shown))
        {
            let title = format!("{}{} ", if at == shown { "▶" } else { " " }, list.title);
            let place = Rect::new(x, area.y, cells(width(list) - 1), 1).intersection(area);
            let tone = if list.table.is_some() {
                Tone::Plain
            } else {
                Tone::Faint
            };
            screen.line(place, &Line::toned(title, tone));
            if at == shown {
                screen.highlight(place);
            }
            x = x.saturating_add(place.width + 1);
            self.tabs.push((place, list.name.to_owned()));
        }
    }

    /// Returns the room that is left.
    fn draw_what_if(
        &self,
        screen: &mut Screen<'_>,
        area: Rect,
        table: Option<&Table>,
        model: &Model,
    ) -> Rect {
        let kinds = [
            ("apis", ChangeKind::Call),
            ("ranges", ChangeKind::Range),
            ("copies", ChangeKind::Copy),
            ("operators", ChangeKind::Operator),
            ("collectives", ChangeKind::Collective),
        ];
        let Some(table) = table.filter(|table| self.asks_what_if && self.at < table.height())
        else {
            return area;
        };
        let (rest, below) = split_bottom(area, 2 + screen.pane_rows());
        let inner = screen.pane(below, "What if it took half the time", "");
        let answer = match kinds.into_iter().find(|(name, _)| *name == table.name) {
            Some((_, kind)) => model.ask(Halved {
                scope: model.scope.clone(),
                kind,
                name: table.text("name", self.at).to_owned(),
            }),
            None => Some(Arc::new(
                "That can be asked of kernels, operators, ranges, calls, copies and collectives."
                    .to_owned(),
            )),
        };
        let mut text = Text::new(inner.width);
        text.paragraph(
            "",
            answer.as_deref().map_or("Working…", |answer| answer),
            Tone::Plain,
        );
        screen.excerpt(inner, &text.lines);
        rest
    }

    /// Where the timeline shows the row under the cursor.
    fn target(&self, table: &Table) -> Option<Target> {
        let row = Some(self.at).filter(|&row| row < table.height())?;
        let number = |column| table.number(column, row).map(|number| number as u64);
        match &*table.name {
            "apis" | "ranges" | "copies" => {
                Some(Target::Longest(table.text("name", row).to_owned()))
            }
            "longest_gaps" => {
                let start_ns = number("start_ns")?;
                Some(Target::Gap(
                    number("gpu")? as u32,
                    start_ns..start_ns + number("duration_ns")?,
                ))
            }
            _ => None,
        }
    }
}

impl View for Calls {
    fn draw(&mut self, screen: &mut Screen<'_>, area: Rect, model: &mut Model) {
        if !needs_trace(screen, area, model) {
            return;
        }
        let Some(summary) = model.summary() else {
            return screen.working(area);
        };
        let ((top, area), (lists, shown)) = (split_top(area, 1), self.lists(&summary));
        self.draw_tabs(screen, top, &lists, shown);
        let (Some(rows), list) = (self.rows(model), &lists[shown]) else {
            return screen.working(area);
        };
        let [found, all] =
            [Option::as_ref(&rows), list.table].map(|table| table.map_or(0, Table::height));
        let area = self.draw_what_if(screen, area, Option::as_ref(&rows), model);
        let inner = screen.pane(area, list.title, tally(found, all, &self.search));
        let Some(table) = &*rows else {
            let place = if model.scope.window.is_some() {
                "window"
            } else {
                "trace"
            };
            let message = format!("The {place} has none. To record them:");
            return screen.message(inner, &message, &[list.command]);
        };
        self.at = self.at.min(found.saturating_sub(1));
        let sorted_by = self.sort.and_then(|at| figures(table).nth(at));
        let sorted_by = sorted_by.map(|column| &*column.header.name);
        any_table::draw(screen, inner, table, &mut self.scroll, self.at, sorted_by);
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        let (Some(summary), Some(rows)) = (model.summary(), self.rows(model)) else {
            return Reply::Unused;
        };
        let ((lists, shown), table) = (self.lists(&summary), Option::as_ref(&rows));
        match (
            key,
            self.scroll
                .moved(key, Some(self.at), table.map_or(0, Table::height)),
        ) {
            (_, Some(to)) => self.at = to,
            (Key::Right, _) => self.show(lists[(shown + 1) % lists.len()].name),
            (Key::Left, _) => self.show(lists[(shown + lists.len() - 1) % lists.len()].name),
            (Key::Char('w'), _) => self.asks_what_if ^= true,
            (Key::Char('s'), _) => {
                let next = self.sort.map_or(0, |at| at + 1);
                let count = table.map_or(0, |table| figures(table).count());
                (self.sort, self.at) = ((next < count).then_some(next), 0);
            }
            (Key::Enter, _) => {
                return table
                    .and_then(|table| self.target(table))
                    .map_or(Reply::Unused, Reply::Go);
            }
            _ => return Reply::Unused,
        }
        Reply::Done
    }

    fn click(&mut self, place: Position, _: &mut Model) {
        match self.tabs.iter().find(|(tab, _)| tab.contains(place)) {
            Some((_, name)) => self.show(&name.clone()),
            None => self.at = self.scroll.row_at(place, usize::MAX).unwrap_or(self.at),
        }
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("←→", "list", "show the previous or next list"),
            (
                "Enter",
                "timeline",
                "show the gap, or the longest of that name, on the timeline",
            ),
            ("s", "sort", "sort by the next column"),
            (
                "w",
                "",
                "predict the gain if the selected row took half the time",
            ),
            ("/", "search", "show the rows whose names have these words"),
        ]
    }

    fn search(&mut self) -> Option<&mut String> {
        Some(&mut self.search)
    }

    fn details(&self, model: &Model, text: &mut Text) {
        let rows = self.rows(model);
        let Some(Some(table)) = rows.as_deref() else {
            return;
        };
        if self.at >= table.height() {
            return;
        }
        for words in words(&names_first(table), self.at) {
            let tone = if text.lines.is_empty() {
                Tone::Strong
            } else {
                Tone::Faint
            };
            text.paragraph("", &words, tone);
        }
        let numbers = any_table::columns(table)
            .into_iter()
            .filter(|shown| shown.column.is_numeric());
        let fields = numbers.map(|shown| {
            let value = any_table::cell(&shown, self.at).padded(15);
            (
                &shown.column.header.title,
                value.with(shown.column.meaning, Tone::Faint),
            )
        });
        text.fields(fields.collect());
    }

    /// The name, the figures, and all other words as a note.
    fn sheet(&self, model: &Model) -> Option<Sheet> {
        let rows = self.rows(model)?;
        let table = Option::as_ref(&rows)?.clone();
        long_sheet(0..table.height(), move |rows| {
            let texts = names_first(&table);
            let (name, notes) = texts.split_at(texts.len().min(1));
            let mut sheet =
                Table::of(rows, "", "").data(Kind::Name, "name", |&row| words(name, row).next());
            for column in figures(&table).chain(table.column("baseline_ns")) {
                sheet = sheet.data(column.kind, &column.name, |&row| column.number(row));
            }
            let note = |&row: &usize| Vec::from_iter(words(notes, row)).join(" ");
            sheet.data(Kind::Text, "note", note).build()
        })
    }
}

/// The shown columns of words, with the label first.
fn names_first(table: &Table) -> Vec<rocprof_analysis::table::Column<'_>> {
    let label = table.label();
    let is_other = |name: &str| label.is_none_or(|label| label.name != name);
    let others = table
        .shown_columns()
        .filter(|column| !column.is_numeric() && is_other(&column.name));
    label.into_iter().chain(others).collect()
}
