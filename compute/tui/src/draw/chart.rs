//! Bars of varying height, and lines of dots.

use ratatui::layout::Rect;

use super::{Line, Screen, Tone};

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const BRAILLE: u32 = 0x2800;

/// For a share from 0 to 1. Anything at all shows.
pub fn level(share: f64) -> char {
    EIGHTHS[eighths(share, 1)]
}

fn eighths(share: f64, rows: usize) -> usize {
    let eighths = (share * (8 * rows) as f64).round() as usize;
    eighths.max(usize::from(share > 1e-12)).min(8 * rows)
}

/// `count` values, each the mean of its part of `values`.
pub fn resampled(values: &[f64], count: usize) -> Vec<f64> {
    let mean = |at: usize| {
        let first = at * values.len() / count;
        let part = values.get(first..((at + 1) * values.len() / count).max(first + 1));
        part.map_or(0.0, |part| part.iter().sum::<f64>() / part.len() as f64)
    };
    (0..count).map(mean).collect()
}

/// A column for each share, `rows` high.
pub fn columns(shares: &[f64], rows: usize, tone: Tone) -> Vec<Line> {
    let line = |row: usize| {
        let cell = |&share: &f64| EIGHTHS[eighths(share, rows).saturating_sub(8 * row).min(8)];
        Line::toned(shares.iter().map(cell).collect::<String>(), tone)
    };
    (0..rows).rev().map(line).collect()
}

/// A place in a plot, each from 0 to 1: from the left, and from the bottom.
pub type Place = (f64, f64);

/// An area whose cells each have two by four dots.
#[derive(Clone, Copy, Default)]
pub struct Dots(pub Rect);

impl Dots {
    fn dot(self, (x, y): Place) -> (f64, f64) {
        let last = |cells: u16, dots: f64| (f64::from(cells) * dots - 1.0).max(0.0);
        (
            x * last(self.0.width, 2.0),
            (1.0 - y) * last(self.0.height, 4.0),
        )
    }

    pub fn cell(self, place: Place) -> (u16, u16) {
        let (x, y) = self.dot(place);
        (
            self.0.x + (x.round() / 2.0) as u16,
            self.0.y + (y.round() / 4.0) as u16,
        )
    }

    /// Every `stride`th dot of a line, in the cells that hold no text.
    pub fn line(self, screen: &mut Screen<'_>, ends: [Place; 2], stride: usize, tone: Tone) {
        let [from, to] = ends.map(|end| self.dot(end));
        let steps = (to.0 - from.0)
            .abs()
            .max((to.1 - from.1).abs())
            .ceil()
            .max(1.0);
        for step in (0..=steps as usize).step_by(stride) {
            let along =
                |from: f64, to: f64| (from + (to - from) * step as f64 / steps).round() as usize;
            let (x, y) = (along(from.0, to.0), along(from.1, to.1));
            let bit = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]][x % 2][y % 4];
            let (x, y) = (self.0.x + (x / 2) as u16, self.0.y + (y / 4) as u16);
            let symbol =
                dots(screen.symbol(x, y)).and_then(|it| char::from_u32(BRAILLE + (it | bit)));
            if let Some(symbol) = symbol {
                screen.put(x, y, symbol, tone);
            }
        }
    }

    /// Writes at the first of the places that is inside and holds no text, if any is.
    pub fn label(
        self,
        screen: &mut Screen<'_>,
        line: &Line,
        places: &[(i32, i32)],
    ) -> Option<Rect> {
        let width = super::area::cells(line.width());
        let area = |&(x, y): &(i32, i32)| {
            Some(Rect::new(x.try_into().ok()?, y.try_into().ok()?, width, 1))
        };
        let is_free = |area: &Rect| {
            self.0.intersection(*area) == *area
                && area
                    .positions()
                    .all(|it| dots(screen.symbol(it.x, it.y)).is_some())
        };
        let area = places.iter().filter_map(area).find(is_free)?;
        screen.line(area, line);
        Some(area)
    }
}

fn dots(symbol: char) -> Option<u32> {
    match symbol {
        ' ' => Some(0),
        _ => u32::from(symbol)
            .checked_sub(BRAILLE)
            .filter(|&dots| dots < 0x100),
    }
}
