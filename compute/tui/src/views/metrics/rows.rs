//! Lays out tables as one list: a line for each metric, and a heat map for each figure of the channels.

use ratatui::layout::Rect;
use rocprof_analysis::{Cell, Reason, Row, Subject, Table, quantity};
use rocprof_views::text::{most_telling, number};

use crate::data::counters::UNLISTED;
use crate::draw::table::{self, Cells, Column, Scroll};
use crate::draw::text::{change, faint, heat, meter};
use crate::draw::{Line, Screen, Tone};

const SHADES: [&str; 4] = ["░░", "▒▒", "▓▓", "██"];

/// Each with the position of its table.
#[derive(Clone, Copy)]
pub enum Item {
    Blank,
    Heading(usize),
    Metric(usize, usize),
    /// Sums up one column of a table of channels.
    Heat(usize, usize),
    /// That column's values, from this channel on.
    Strip(usize, usize, usize),
}

pub struct Rows<'a> {
    pub tables: &'a [Table],
    before: Option<&'a [Table]>,
    strip: usize,
    pub items: Vec<Item>,
    /// The items that the cursor can be on.
    pub stops: Vec<usize>,
}

fn cell<'a>(table: &Table, row: &'a Row, columns: &[&str]) -> Option<&'a Cell> {
    let at = columns
        .iter()
        .find_map(|name| table.columns.iter().position(|it| it == name))?;
    row.cells.get(at)
}

fn main_cell<'a>(table: &Table, row: &'a Row) -> Option<&'a Cell> {
    cell(table, row, &["Avg", "Value", "Median"]).or(row.cells.first())
}

fn value(cell: Option<&Cell>) -> Option<f64> {
    cell?.value.clone().ok()
}

/// At most eleven columns wide.
fn short(value: f64) -> String {
    match value.abs() {
        1e9.. => quantity(value, ""),
        1e4.. => number(value, 0),
        _ => number(value, if value.fract() == 0.0 { 0 } else { 2 }),
    }
}

fn shown(cell: Option<&Cell>) -> Line {
    match cell.map(|it| (&it.value, it.doubt)) {
        None | Some((Err(Reason::NotApplicable), _)) => Line::default(),
        Some((Err(_), _)) => faint("n/a"),
        Some((Ok(value), None)) => short(*value).into(),
        Some((Ok(value), Some(_))) => Line::toned(format!("*{}", short(*value)), Tone::Caution),
    }
}

fn channels(table: &Table, column: usize) -> impl Iterator<Item = f64> {
    table
        .rows
        .iter()
        .filter_map(move |row| value(row.cells.get(column)))
}

fn mean(table: &Table, column: usize) -> Option<f64> {
    let count = channels(table, column).count();
    (count > 0).then(|| channels(table, column).sum::<f64>() / count as f64)
}

pub fn hottest(table: &Table, column: usize) -> Option<&Row> {
    let known = table
        .rows
        .iter()
        .filter_map(|row| Some((value(row.cells.get(column))?, row)));
    Some(known.rev().max_by(|a, b| a.0.total_cmp(&b.0))?.1)
}

impl<'a> Rows<'a> {
    pub fn new(
        tables: &'a [Table],
        before: Option<&'a [Table]>,
        strip: usize,
        hides_blanks: bool,
    ) -> Self {
        let mut items = Vec::new();
        for (at, table) in tables.iter().enumerate() {
            let mut own = Vec::new();
            if table.subject == Subject::Channel {
                for column in 0..table.columns.len() {
                    let has_values = mean(table, column).is_some();
                    own.extend((has_values || !hides_blanks).then_some(Item::Heat(at, column)));
                    let is_alive = channels(table, column).any(|it| it != 0.0);
                    let firsts = (0..table.rows.len()).step_by(strip).filter(|_| is_alive);
                    own.extend(firsts.map(|first| Item::Strip(at, column, first)));
                }
            } else {
                let rows = (0..table.rows.len()).filter(|&row| {
                    !hides_blanks || value(main_cell(table, &table.rows[row])).is_some()
                });
                own.extend(rows.map(|row| Item::Metric(at, row)));
            }
            if !own.is_empty() {
                items.extend((!items.is_empty()).then_some(Item::Blank));
                items.push(Item::Heading(at));
                items.extend(own);
            }
        }
        let stops =
            (0..items.len()).filter(|&at| matches!(items[at], Item::Metric(..) | Item::Heat(..)));
        Self {
            tables,
            before,
            strip,
            stops: stops.collect(),
            items,
        }
    }

    pub fn table_at(&self, stop: usize) -> &'a Table {
        match self.items[self.stops[stop]] {
            Item::Metric(table, _) | Item::Heat(table, _) => &self.tables[table],
            _ => &self.tables[0],
        }
    }

    fn earlier(&self, table: &Table) -> Option<&'a Table> {
        self.before?.iter().find(|it| it.id == table.id)
    }

    /// By name, since ids differ from one target to the next.
    pub fn partner(&self, table: &Table, row: &Row) -> Option<&'a Row> {
        self.earlier(table)?
            .rows
            .iter()
            .find(|it| it.name == row.name && it.title == row.title)
    }

    pub fn draw(
        &self,
        screen: &mut Screen<'_>,
        area: Rect,
        scroll: &mut Scroll,
        stop: Option<usize>,
    ) {
        let has = |name: &str| {
            self.tables
                .iter()
                .any(|it| it.columns.iter().any(|it| it == name))
        };
        let has_range = has("Min") || self.tables.iter().any(|it| it.subject == Subject::Channel);
        let is_compared = self.before.is_some();
        let bar = if area.width >= 100 { 18 } else { 13 };
        let columns =
            [
                Column::left("ID", 7).spare(7),
                Column::name("Metric", 24),
                Column::right("Value", 11),
                Column::left("Unit", if area.width >= 100 { 20 } else { 14 })
                    .spare(if is_compared { 3 } else { 1 }),
                Column::right("Baseline", 11).spare(1).only_if(is_compared),
                Column::right("Change", 7).only_if(is_compared),
                Column::left("Of peak", bar).spare(2),
                Column::right("Peak", 11).spare(4).only_if(has("Peak")),
                Column::right("Min", 11).spare(6).only_if(has_range),
                Column::right("Max", 11).spare(5).only_if(has_range),
            ];
        let table = table::Table {
            columns: &columns,
            count: self.items.len(),
            cursor: stop.map(|it| self.stops[it]),
        };
        // A heat map is brought into view with the line that heads it.
        let strips = table.cursor.map_or(0, |at| {
            self.items[at + 1..]
                .iter()
                .take_while(|it| matches!(it, Item::Strip(..)))
                .count()
        });
        scroll.show(
            crate::draw::area::split_top(area, 1).1,
            table.cursor.map(|at| at + strips),
            table.count,
        );
        table.draw(screen, area, scroll, |at| match self.items[at] {
            Item::Blank => Cells::Whole(Line::default()),
            Item::Heading(table) => Cells::Whole(heading(&self.tables[table])),
            Item::Metric(table, row) => {
                Cells::Each(self.metric(&self.tables[table], row, bar.into()))
            }
            Item::Heat(table, column) => Cells::Each(self.summary(&self.tables[table], column)),
            Item::Strip(table, column, first) => {
                Cells::Whole(self.strip(&self.tables[table], column, first))
            }
        });
    }

    fn metric(&self, table: &Table, row: usize, bar: usize) -> Vec<Line> {
        let row = &table.rows[row];
        let main = main_cell(table, row);
        let earlier = self.partner(table, row).and_then(|it| main_cell(table, it));
        let percent =
            value(cell(table, row, &["Pct of Peak"])).or(value(main.filter(|it| &*it.unit == "%")));
        // Much of a hit rate is no sign of a limit.
        let tone = |percent| {
            if row.name.contains("hit_rate") {
                crate::draw::ACCENT
            } else {
                heat(percent)
            }
        };
        vec![
            faint(if row.id == UNLISTED {
                String::new()
            } else {
                row.id.to_string()
            }),
            Line::toned(
                &row.title,
                if value(main).is_some() {
                    Tone::Plain
                } else {
                    Tone::Faint
                },
            ),
            shown(main),
            faint(main.map_or("", |it| &it.unit)),
            shown(earlier),
            change(value(earlier), value(main)),
            meter(percent, bar, percent.map_or(Tone::Plain, tone)),
            shown(cell(table, row, &["Peak"])),
            shown(cell(table, row, &["Min"])),
            shown(cell(table, row, &["Max"])),
        ]
    }

    fn summary(&self, table: &Table, column: usize) -> Vec<Line> {
        let known = |value: Option<f64>| value.map_or(faint("n/a"), |it| short(it).into());
        let earlier = self.earlier(table).and_then(|it| mean(it, column));
        let own = mean(table, column);
        vec![
            faint(table.id.to_string()),
            Line::from(&table.columns[column]).with(", mean", Tone::Faint),
            known(own),
            faint(&*table.rows[0].cells[column].unit),
            known(earlier),
            change(earlier, own),
            Line::default(),
            Line::default(),
            known(channels(table, column).reduce(f64::min)),
            known(channels(table, column).reduce(f64::max)),
        ]
    }

    /// Shaded from 0 to the greatest, so that even channels look even.
    fn strip(&self, table: &Table, column: usize, first: usize) -> Line {
        let most = channels(table, column).fold(f64::MIN_POSITIVE, f64::max);
        let rows = table.rows.iter().skip(first).take(self.strip);
        rows.fold(faint(format!("{first:>5} ")), |line, row| {
            match value(row.cells.get(column)) {
                None => line.with("  ", Tone::Plain),
                Some(..=0.0) => line.with(" ·", Tone::Faint),
                Some(value) => {
                    let level = ((value / most * SHADES.len() as f64).ceil() as usize)
                        .clamp(1, SHADES.len())
                        - 1;
                    line.with(SHADES[level], heat([0.0, 20.0, 50.0, 80.0][level]))
                }
            }
        })
    }
}

fn heading(table: &Table) -> Line {
    let id = if table.id == UNLISTED {
        String::new()
    } else {
        format!("{} ", table.id)
    };
    let remark = match most_telling(table.rows.iter().flat_map(|row| &row.cells)) {
        Some(reason) if table.rows.iter().all(Row::is_blank) => format!("  {reason}"),
        _ if table.subject == Subject::Channel => {
            "  by channel: · 0  ░▒▓█ quarters of the max".to_owned()
        }
        _ => String::new(),
    };
    Line::toned(format!("{id}{}", table.title), Tone::Strong).with(remark, Tone::Faint)
}
