//! The memory chart of the selection, from the ALUs at the top down to memory.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use rocprof_analysis::memory_chart::{Figure, Unit};
use rocprof_analysis::{MemoryChart, quantity};
use rocprof_views::plot::Picture;

use super::{
    Hint, Reply, Sheet, Target, View, WIDE, answered, figure, granted, needs_counters,
    say_how_to_count, word,
};
use crate::data::counters::{ChartOf, Listing};
use crate::draw::area::{cells, percent, row, split_left, split_right, split_top};
use crate::draw::text::{Text, amount, change, faint, heat, meter};
use crate::draw::{ACCENT, Line, Screen, Tone};
use crate::input::Key;
use crate::model::Model;

type Answer = Option<Arc<Result<MemoryChart, String>>>;

#[derive(Default)]
pub struct Memory {
    /// Until a unit is chosen, the cursor is on the busiest.
    chosen: Option<usize>,
    boxes: Vec<Rect>,
}

/// That of the selection, and that of the baseline.
fn charts(model: &Model) -> [Answer; 2] {
    [model.focus(), model.baseline_focus()].map(|it| model.ask(ChartOf(model.counted(it?))))
}

fn figures(chart: &MemoryChart) -> impl Iterator<Item = &Figure> {
    let of_links = chart.links.iter().flat_map(|it| &it.figures);
    chart
        .units
        .iter()
        .flat_map(|it| &it.figures)
        .chain(of_links)
}

/// Those of the arrows that lead to a unit, and then its own.
fn figures_of<'a>(chart: &'a MemoryChart, unit: &'a Unit) -> impl Iterator<Item = &'a Figure> {
    let links = chart
        .links
        .iter()
        .filter(|it| it.tier == unit.tier && unit.lanes.contains(it.lanes.start()));
    links.flat_map(|it| &it.figures).chain(&unit.figures)
}

fn earlier_value(before: Option<&MemoryChart>, figure: &Figure) -> Option<f64> {
    figures(before?)
        .find(|it| it.name == figure.name)?
        .value
        .clone()
        .ok()
}

fn earlier_load(before: Option<&MemoryChart>, unit: &Unit) -> Option<f64> {
    before?.units.iter().find(|it| it.title == unit.title)?.load
}

/// A percentage is given as it was, since a percent of a percent confuses.
fn difference(before: Option<f64>, after: Option<f64>, unit: &str) -> Line {
    let line = match (before, unit) {
        _ if before.map(|it| quantity(it, unit)) == after.map(|it| quantity(it, unit)) => {
            return Line::default();
        }
        (Some(before), "%") => faint(format!("was {}", quantity(before, unit))),
        _ => change(before, after),
    };
    if line.width() == 0 {
        line
    } else {
        Line::from(" ").then(line)
    }
}

/// For where [`difference`] has no room.
fn trend(before: Option<f64>, after: Option<f64>) -> Line {
    match before.zip(after) {
        Some((before, after)) if after > 1.02 * before => Line::toned(" ▲", Tone::Strong),
        Some((before, after)) if after < 0.98 * before => Line::toned(" ▼", Tone::Strong),
        _ => Line::default(),
    }
}

struct Painter<'a> {
    chart: &'a MemoryChart,
    before: Option<&'a MemoryChart>,
    area: Rect,
    cursor: Option<usize>,
}

impl Painter<'_> {
    /// The columns of some lanes, in the rows of `band`.
    fn across(&self, lanes: &RangeInclusive<usize>, band: Rect) -> Rect {
        let width = (self.area.width + 1) / cells(self.chart.lanes().max(1));
        let from = split_left(band, cells(*lanes.start()) * width).1;
        split_left(
            from,
            (cells(lanes.clone().count()) * width).saturating_sub(1),
        )
        .0
    }

    /// Those without a value are left out, unless there is no other. Of what does not fit in
    /// `rows`, counts go first: rates say more.
    fn lines(&self, figures: &[Figure], lanes: &RangeInclusive<usize>, rows: usize) -> Vec<Line> {
        let mut shown: Vec<&Figure> = figures.iter().filter(|it| it.value.is_ok()).collect();
        if shown.is_empty() {
            return figures.iter().take(1).map(|it| faint(it.text())).collect();
        }
        loop {
            let width = self.across(lanes, self.area).width.saturating_sub(4);
            let mut text = Text::new(width);
            text.flow(shown.iter().map(|it| {
                let (own, earlier) = (it.value.clone().ok(), earlier_value(self.before, it));
                let change = difference(earlier, own, &it.unit);
                let short = it.text().replace("latency", "lat").replace("cycles", "cyc");
                let ways = [
                    (it.text(), change.clone()),
                    (short.clone(), change),
                    (it.text(), trend(earlier, own)),
                ];
                let mut ways = ways
                    .into_iter()
                    .map(|(text, end)| Line::from(text).then(end));
                ways.find(|line| line.width() <= width.into())
                    .unwrap_or(short.into())
            }));
            if text.lines.len() <= rows.max(1) {
                return text.lines;
            }
            let is_rate = |it: &&Figure| it.unit.ends_with("/s");
            let has_rate = shown.iter().any(is_rate);
            shown.remove(
                shown
                    .iter()
                    .rposition(|it| has_rate && !is_rate(it))
                    .unwrap_or(shown.len() - 1),
            );
        }
    }

    fn contents(&self, unit: &Unit, rows: usize) -> Vec<Line> {
        let width = usize::from(self.across(&unit.lanes, self.area).width.saturating_sub(4));
        let gauge = unit.load.map(|load| {
            let was = difference(earlier_load(self.before, unit), Some(load), "%");
            let note = if width >= 40 { " of peak" } else { "" };
            let room = width.saturating_sub(was.width() + note.len()).min(36);
            meter(Some(load), room, heat(load))
                .with(note, Tone::Faint)
                .then(was)
        });
        let rest = rows.saturating_sub(gauge.iter().len());
        gauge
            .into_iter()
            .chain(self.lines(&unit.figures, &unit.lanes, rest))
            .take(rows)
            .collect()
    }

    /// For each tier, the rows of its arrows and of its boxes' insides, with at most `most` of each.
    fn heights(&self, most: [usize; 2]) -> Vec<[u16; 2]> {
        let tier = |tier: usize| {
            let links = self.chart.links.iter().filter(|it| it.tier == tier);
            let arrows = links.map(|it| self.lines(&it.figures, &it.lanes, most[0]).len().max(1));
            let units = self.chart.units.iter().filter(|it| it.tier == tier);
            let insides = units.map(|it| self.contents(it, most[1]).len());
            [arrows.max(), insides.max()].map(|it| cells(it.unwrap_or(0)))
        };
        (0..self.chart.tiers()).map(tier).collect()
    }

    /// Gives the place of each unit.
    fn paint(&self, screen: &mut Screen<'_>) -> Vec<Rect> {
        let total = |heights: &[[u16; 2]]| heights.iter().map(|it| it[0] + it[1] + 2).sum::<u16>();
        let mut fitting = [[4, 5], [3, 3], [2, 2], [1, 2], [1, 1]]
            .into_iter()
            .map(|most| self.heights(most));
        let heights = fitting
            .find(|it| total(it) <= self.area.height)
            .unwrap_or_else(|| self.heights([1, 1]));
        let slack =
            (self.area.height.saturating_sub(total(&heights)) / cells(heights.len().max(1))).min(6);
        let (mut rest, mut boxes) = (self.area, vec![Rect::default(); self.chart.units.len()]);
        for (tier, [arrows, inside]) in heights.into_iter().enumerate() {
            let (above, band);
            (above, rest) = split_top(rest, if arrows > 0 { arrows + slack } else { 0 });
            (band, rest) = split_top(rest, inside + 2);
            for link in self
                .chart
                .links
                .iter()
                .filter(|it| it.tier == tier && !above.is_empty())
            {
                let (shaft, text) = split_left(split_left(self.across(&link.lanes, above), 2).1, 2);
                screen.fill(split_left(shaft, 1).0, '│', Tone::Faint);
                screen.put(shaft.x, shaft.bottom() - 1, '▼', Tone::Faint);
                screen.lines(
                    split_top(text, slack / 2).1,
                    &self.lines(&link.figures, &link.lanes, arrows.into()),
                );
            }
            for (at, unit) in self
                .chart
                .units
                .iter()
                .enumerate()
                .filter(|it| it.1.tier == tier)
            {
                boxes[at] = self.across(&unit.lanes, band);
                self.paint_unit(screen, boxes[at], unit, Some(at) == self.cursor);
                screen.lines(
                    boxes[at].inner(Margin::new(2, 1)),
                    &self.contents(unit, inside.into()),
                );
            }
        }
        boxes
    }

    fn paint_unit(&self, screen: &mut Screen<'_>, area: Rect, unit: &Unit, is_cursor: bool) {
        let tone = unit
            .load
            .filter(|&load| load >= 20.0)
            .map_or(Tone::Faint, heat);
        let (symbols, tone, mark) = match (unit.is_bottleneck, unit.is_busiest) {
            (true, _) => (['━', '┃', '┏', '┓', '┗', '┛'], Tone::Alarm, " BOTTLENECK "),
            (false, true) => (['─', '│', '╭', '╮', '╰', '╯'], tone, " busiest "),
            (false, false) => (['─', '│', '╭', '╮', '╰', '╯'], tone, ""),
        };
        screen.frame(area, symbols, tone);
        let [top, bottom] =
            [0, area.height.saturating_sub(1)].map(|at| row(area, at).inner(Margin::new(1, 0)));
        let title = format!("{}{} ", if is_cursor { "▶" } else { " " }, unit.title);
        let style = if is_cursor {
            screen.style(ACCENT).reversed()
        } else {
            Style::new()
        };
        screen.write(top, &title, style.bold());
        screen.line_right(bottom, &Line::toned(mark, tone));
    }
}

pub fn has_values(model: &Model) -> bool {
    let chart = model
        .run()
        .workload
        .as_ref()
        .and_then(|_| model.ask(ChartOf(model.counted(model.focus()?))));
    // The first box has figures of the launch, which every recording gives.
    granted(&chart).is_some_and(|chart| {
        let of_launch = chart.units.first().map_or(0, |it| it.figures.len());
        figures(chart).skip(of_launch).any(|it| it.value.is_ok())
    })
}

/// Gives the place of each unit.
pub fn draw_chart(
    screen: &mut Screen<'_>,
    area: Rect,
    model: &Model,
    cursor: Option<usize>,
) -> Vec<Rect> {
    if area.is_empty() {
        return Vec::new();
    }
    let [own, before] = charts(model);
    let remark = format!("bars in percent of peak, counts {}", model.per.label());
    let (area, before) = (screen.pane(area, "Memory chart", remark), granted(&before));
    granted(&own)
        .map(|chart| {
            Painter {
                chart,
                before,
                area,
                cursor,
            }
            .paint(screen)
        })
        .unwrap_or_default()
}

impl Memory {
    fn cursor(&self, chart: &MemoryChart) -> usize {
        let chosen = self.chosen.filter(|&at| at < chart.units.len());
        chosen
            .or(chart.units.iter().position(|it| it.is_busiest))
            .unwrap_or(0)
    }
}

impl View for Memory {
    fn draw(&mut self, screen: &mut Screen<'_>, mut area: Rect, model: &mut Model) {
        self.boxes.clear();
        if needs_counters(screen, area, model).is_none() {
            return;
        }
        let [own, _] = charts(model);
        let Some(chart) = answered(screen, area, model, &own) else {
            return;
        };
        if chart.units.is_empty() {
            return screen.message(area, super::UNKNOWN_GPU, &[]);
        }
        if !has_values(model) {
            return say_how_to_count(
                screen,
                area,
                model,
                "No counters of the caches or of memory were collected.",
            );
        }
        let cursor = self.cursor(chart);
        if area.width >= WIDE {
            let side;
            (area, side) = split_right(area, percent(area.width, 32).max(48));
            let inner = screen.pane(side, "Figures", "");
            let mut text = Text::new(inner.width);
            self.details(model, &mut text);
            screen.excerpt(inner, &text.lines);
        }
        self.boxes = draw_chart(screen, area, model, Some(cursor));
    }

    fn key(&mut self, key: Key, model: &mut Model) -> Reply {
        let [own, _] = charts(model);
        let Some(chart) = granted(&own).filter(|it| !it.units.is_empty()) else {
            return Reply::Unused;
        };
        let at = self.cursor(chart);
        let unit = &chart.units[at];
        let on_tier = |tier: usize| {
            let units = chart
                .units
                .iter()
                .enumerate()
                .filter(|it| it.1.tier == tier);
            units
                .min_by_key(|it| it.1.lanes.start().abs_diff(*unit.lanes.start()))
                .map(|it| it.0)
        };
        let to = match key {
            Key::Up => unit.tier.checked_sub(1).and_then(on_tier),
            Key::Down => on_tier(unit.tier + 1),
            Key::Left => at.checked_sub(1),
            Key::Right => Some(at + 1).filter(|&it| it < chart.units.len()),
            Key::Enter => {
                return Reply::Go(Target::Metrics(Listing::Named {
                    title: format!("In the memory chart: {}", unit.title),
                    names: figures_of(chart, unit).map(|it| it.name.clone()).collect(),
                }));
            }
            _ => return Reply::Unused,
        };
        self.chosen = to.or(Some(at));
        Reply::Done
    }

    fn click(&mut self, place: Position, _: &mut Model) {
        self.chosen = self
            .boxes
            .iter()
            .position(|it| it.contains(place))
            .or(self.chosen);
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("↑↓←→", "unit", "move between the units"),
            (
                "Enter",
                "metrics",
                "go to the unit's metrics and their formulas",
            ),
            ("[ ]", "kernel", ""),
            ("e", "figures", ""),
            ("p", "per", ""),
        ]
    }

    fn details(&self, model: &Model, text: &mut Text) {
        let [own, before] = charts(model);
        let (Some(chart), Some(workload)) = (granted(&own), &model.run().workload) else {
            return;
        };
        let Some(unit) = chart.units.get(self.cursor(chart)) else {
            return;
        };
        text.heading(&unit.title);
        if let Some(load) = unit.load {
            let was = difference(earlier_load(granted(&before), unit), Some(load), "%");
            text.push(
                meter(Some(load), 25, heat(load))
                    .with(" of peak", Tone::Faint)
                    .then(was),
            );
        }
        for figure in figures_of(chart, unit) {
            let (definition, value) = (
                workload.panels().definition(&figure.name),
                figure.value.clone().ok(),
            );
            let earlier = earlier_value(granted(&before), figure);
            let title = Line::toned(format!("{}  ", figure.name.replace('_', " ")), ACCENT);
            text.blank();
            text.push(title.then(amount(value, &figure.unit)).then(difference(
                earlier,
                value,
                &figure.unit,
            )));
            match (&figure.value, definition) {
                (Err(reason), _) => text.paragraph("", &reason.to_string(), Tone::Faint),
                (_, Some(it)) if !it.description.is_empty() => {
                    text.paragraph("", &it.description, Tone::Faint)
                }
                _ => {}
            }
        }
    }

    fn sheet(&self, model: &Model) -> Option<Sheet> {
        let [own, before] = charts(model);
        let (chart, before) = (granted(&own)?, granted(&before));
        let rows = chart.units.iter().flat_map(|unit| {
            let row = |name: &str, value, of: &str, earlier| {
                vec![
                    word(&unit.title),
                    word(name),
                    figure(value),
                    word(of),
                    figure(earlier),
                ]
            };
            let load = row("load", unit.load, "%", earlier_load(before, unit));
            let others = figures_of(chart, unit).map(move |it| {
                row(
                    &it.name,
                    it.value.clone().ok(),
                    &it.unit,
                    earlier_value(before, it),
                )
            });
            [load].into_iter().chain(others)
        });
        Some(Sheet::of(
            &["part", "metric", "value", "unit", "baseline"],
            rows,
        ))
    }

    fn plot(&self, model: &Model) -> Option<Picture> {
        let [own, _] = charts(model);
        let name = rocprof_text::elide(&model.focus_label(&model.focus()?), 32);
        let subject = format!("{name} (counts {})", model.per.label());
        Picture::memory_chart(
            granted(&own)?,
            &subject,
            model.run().workload.as_ref()?.machine(),
        )
        .ok()
    }
}
