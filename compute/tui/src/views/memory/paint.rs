//! Draws the boxes and arrows, with as many figures as there is room for.

use std::ops::RangeInclusive;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use rocprof_analysis::MemoryChart;
use rocprof_analysis::memory_chart::{Figure, Unit};

use super::{difference, earlier_load, earlier_value};
use crate::draw::area::{cells, row, split_left, split_top};
use crate::draw::text::{Text, faint, heat, meter};
use crate::draw::{ACCENT, Line, Screen, Tone};

/// For where [`difference`] has no room.
fn trend(before: Option<f64>, after: Option<f64>) -> Line {
    match before.zip(after) {
        Some((before, after)) if after > 1.02 * before => Line::toned(" ▲", Tone::Strong),
        Some((before, after)) if after < 0.98 * before => Line::toned(" ▼", Tone::Strong),
        _ => Line::default(),
    }
}

pub struct Painter<'a> {
    pub chart: &'a MemoryChart,
    pub before: Option<&'a MemoryChart>,
    pub area: Rect,
    pub cursor: Option<usize>,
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
    pub fn paint(&self, screen: &mut Screen<'_>) -> Vec<Rect> {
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
