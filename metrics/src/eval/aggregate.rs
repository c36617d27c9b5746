//! One value from all dispatches.

use super::values::decode;
use super::{Column, Reason, Value, Values};
use crate::expr::Aggregate;

impl Values<'_> {
    /// Combines the rows that have a number. If none has, the first row's reason stands.
    /// A scalar counts as one row.
    pub fn aggregate(&self, aggregate: Aggregate) -> Value {
        match self {
            Self::Scalar(value) => Column::new(&[value.clone()?][..]).aggregate(aggregate),
            Self::Column(column) => column.aggregate(aggregate),
        }
    }
}

impl Column<'_> {
    fn aggregate(&self, aggregate: Aggregate) -> Value {
        let cells = self.cells();
        let count = cells.iter().filter(|cell| !cell.is_nan()).count() as f64;
        let number = match aggregate {
            Aggregate::Count => count,
            _ if count == 0.0 => return self.get(0),
            Aggregate::Sum => sum(cells, |cell| cell),
            Aggregate::Mean => sum(cells, |cell| cell) / count,
            Aggregate::Min => fold(cells, f64::INFINITY, |cell| cell, f64::min),
            Aggregate::Max => fold(cells, f64::NEG_INFINITY, |cell| cell, f64::max),
            Aggregate::Median => quantile(cells, 0.5),
            Aggregate::Quantile(fraction) => quantile(cells, fraction),
            Aggregate::StandardDeviation if count < 2.0 => return Err(Reason::TooFewRows),
            Aggregate::StandardDeviation => {
                let mean = sum(cells, |cell| cell) / count;
                (sum(cells, |cell| (cell - mean) * (cell - mean)) / (count - 1.0)).sqrt()
            }
        };
        decode(number, None)
    }
}

fn sum(cells: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    fold(cells, 0.0, term, |a, b| a + b)
}

/// Folds in independent lanes, which the compiler may not do for floating point by itself.
fn fold(
    cells: &[f64],
    neutral: f64,
    term: impl Fn(f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let term = |cell: f64| if cell.is_nan() { neutral } else { term(cell) };
    let (chunks, rest) = cells.as_chunks::<8>();
    let mut lanes = [neutral; 8];
    for chunk in chunks {
        for (lane, &cell) in lanes.iter_mut().zip(chunk) {
            *lane = combine(*lane, term(cell));
        }
    }
    let rest = rest.iter().map(|&cell| term(cell));
    lanes.into_iter().chain(rest).fold(neutral, combine)
}

/// `cells` must hold a number.
fn quantile(cells: &[f64], fraction: f64) -> f64 {
    let mut numbers = cells.to_vec();
    numbers.retain(|cell| !cell.is_nan());
    let position = fraction.clamp(0.0, 1.0) * (numbers.len() - 1) as f64;
    let (_, &mut below, above) = numbers.select_nth_unstable_by(position as usize, f64::total_cmp);
    if position.fract() == 0.0 {
        return below;
    }
    let above = fold(above, f64::INFINITY, |cell| cell, f64::min);
    below + (above - below) * position.fract()
}
