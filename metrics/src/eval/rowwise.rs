//! Operations on each row. They work in place when an operand is a temporary.

use std::borrow::Cow;

use super::values::{decode, encode, mark};
use super::{Column, Reason, Values};
use crate::expr::Operator;

pub(super) fn binary<'a>(operator: Operator, left: Values<'a>, right: Values<'a>) -> Values<'a> {
    // One arm for each operator, so that each gets a loop of its own that the compiler vectorises.
    match operator {
        Operator::Add => zip(left, right, |a, b| a + b),
        Operator::Subtract => zip(left, right, |a, b| a - b),
        Operator::Multiply => zip(left, right, |a, b| a * b),
        Operator::Divide => zip(left, right, divide),
        Operator::Equal => zip(left, right, |a, b| f64::from(a == b)),
        Operator::NotEqual => zip(left, right, |a, b| f64::from(a != b)),
        Operator::Less => zip(left, right, |a, b| f64::from(a < b)),
        Operator::LessOrEqual => zip(left, right, |a, b| f64::from(a <= b)),
        Operator::Greater => zip(left, right, |a, b| f64::from(a > b)),
        Operator::GreaterOrEqual => zip(left, right, |a, b| f64::from(a >= b)),
        Operator::And => logical(left, right, false),
        Operator::Or => logical(left, right, true),
    }
}

fn divide(a: f64, b: f64) -> f64 {
    if b == 0.0 {
        mark::DIVISION_BY_ZERO
    } else {
        a / b
    }
}

pub(super) fn modulo(a: f64, b: f64) -> f64 {
    if b == 0.0 {
        mark::DIVISION_BY_ZERO
    } else {
        a - b * (a / b).floor()
    }
}

pub(super) fn round(number: f64, decimals: f64) -> f64 {
    let scale = 10_f64.powi(decimals as i32);
    (number * scale).round_ties_even() / scale
}

pub(super) fn square_root(number: f64) -> f64 {
    if number < 0.0 {
        mark::OUT_OF_RANGE
    } else {
        number.sqrt()
    }
}

/// `and` and `or`: one `decisive` side settles the result even if the other has no value.
fn logical<'a>(left: Values<'a>, right: Values<'a>, decisive: bool) -> Values<'a> {
    let decides = move |cell: f64| !cell.is_nan() && (cell != 0.0) == decisive;
    zip_cells(left, right, |a, b| match decides(a) || decides(b) {
        true => f64::from(decisive),
        false => unless_missing(a, b, f64::from(!decisive)),
    })
}

pub(super) fn coalesce<'a>(first: Values<'a>, second: Values<'a>) -> Values<'a> {
    match first {
        Values::Scalar(Ok(_)) => first,
        Values::Scalar(Err(_)) if !matches!(second, Values::Scalar(Err(_))) => second,
        _ => zip_cells(
            first,
            second,
            |a, b| {
                if a.is_nan() && !b.is_nan() { b } else { a }
            },
        ),
    }
}

/// `x != None`, or `x == None` if not `wanted`.
pub(super) fn is_present(values: Values<'_>, wanted: bool) -> Values<'_> {
    map_cells(values, |cell| f64::from(cell.is_nan() != wanted))
}

pub(super) fn map(values: Values<'_>, apply: impl Fn(f64) -> f64) -> Values<'_> {
    map_cells(values, |cell| unless_missing(cell, cell, apply(cell)))
}

pub(super) fn zip<'a>(
    left: Values<'a>,
    right: Values<'a>,
    apply: impl Fn(f64, f64) -> f64,
) -> Values<'a> {
    match (left, right) {
        (Values::Scalar(Err(reason)), _) | (_, Values::Scalar(Err(reason))) => reason.into(),
        (left, right) => zip_cells(left, right, |a, b| unless_missing(a, b, apply(a, b))),
    }
}

fn unless_missing(a: f64, b: f64, result: f64) -> f64 {
    let result = if b.is_nan() { b } else { result };
    if a.is_nan() { a } else { result }
}

fn map_cells(values: Values<'_>, apply: impl Fn(f64) -> f64) -> Values<'_> {
    match values {
        Values::Scalar(value) => {
            let (cell, gap) = encode(&value);
            Values::Scalar(decode(apply(cell), gap))
        }
        Values::Column(column) => map_column(column, None, apply).into(),
    }
}

fn map_column<'a>(
    mut column: Column<'a>,
    gap: Option<&Reason>,
    apply: impl Fn(f64) -> f64,
) -> Column<'a> {
    match &mut column.cells {
        Cow::Owned(cells) => cells.iter_mut().for_each(|cell| *cell = apply(*cell)),
        Cow::Borrowed(cells) => column.cells = cells.iter().map(|&cell| apply(cell)).collect(),
    }
    column.gap = column.gap.or_else(|| gap.cloned());
    column
}

/// A block that a chip has only once, such as GRBM on one die, combines with anything.
fn broadcast(values: Values<'_>) -> Values<'_> {
    match values.units() {
        Some(units) if units.list().len() == 1 => Values::Scalar(values.get(0)),
        _ => values,
    }
}

fn same_rows(a: &Column<'_>, b: &Column<'_>) -> bool {
    a.cells.len() == b.cells.len() && a.units == b.units
}

fn zip_cells<'a>(
    left: Values<'a>,
    right: Values<'a>,
    apply: impl Fn(f64, f64) -> f64,
) -> Values<'a> {
    match (broadcast(left), broadcast(right)) {
        (Values::Scalar(a), Values::Scalar(b)) => {
            let ((a, gap_a), (b, gap_b)) = (encode(&a), encode(&b));
            Values::Scalar(decode(apply(a, b), gap_a.or(gap_b)))
        }
        (Values::Column(column), Values::Scalar(b)) => {
            let (b, gap) = encode(&b);
            map_column(column, gap, |a| apply(a, b)).into()
        }
        (Values::Scalar(a), Values::Column(column)) => {
            let (a, gap) = encode(&a);
            map_column(column, gap, |b| apply(a, b)).into()
        }
        (Values::Column(a), Values::Column(b)) if same_rows(&a, &b) => Values::Column(Column {
            cells: zip_slices(a.cells, b.cells, apply).into(),
            gap: a.gap.or(b.gap),
            units: a.units,
        }),
        _ => Reason::ShapeMismatch.into(),
    }
}

fn zip_slices(
    left: Cow<'_, [f64]>,
    right: Cow<'_, [f64]>,
    apply: impl Fn(f64, f64) -> f64,
) -> Vec<f64> {
    match (left, right) {
        (Cow::Owned(mut left), right) => {
            let pairs = left.iter_mut().zip(right.iter());
            pairs.for_each(|(a, &b)| *a = apply(*a, b));
            left
        }
        (left, Cow::Owned(mut right)) => {
            let pairs = left.iter().zip(&mut right);
            pairs.for_each(|(&a, b)| *b = apply(a, *b));
            right
        }
        (left, right) => {
            let pairs = left.iter().zip(right.iter());
            pairs.map(|(&a, &b)| apply(a, b)).collect()
        }
    }
}

/// One branch of a conditional, readable by row.
struct Branch<'a> {
    cells: &'a [f64],
    /// The value of every row, if there are no cells.
    fill: f64,
    gap: Option<&'a Reason>,
}

impl<'a> Branch<'a> {
    fn new(values: &'a Values<'_>, rows: &Column<'_>) -> Option<Self> {
        let (cells, (fill, gap)) = match values {
            Values::Scalar(value) => (&[][..], encode(value)),
            Values::Column(column) if same_rows(column, rows) => {
                (column.cells(), (mark::GAP, column.gap.as_ref()))
            }
            Values::Column(_) => return None,
        };
        Some(Self { cells, fill, gap })
    }

    fn at(&self, row: usize) -> f64 {
        self.cells.get(row).copied().unwrap_or(self.fill)
    }
}

pub(super) fn choose<'a>(
    mut truths: Column<'a>,
    then: &Values<'_>,
    otherwise: &Values<'_>,
) -> Values<'a> {
    let branches = Branch::new(then, &truths).zip(Branch::new(otherwise, &truths));
    let Some((then, otherwise)) = branches else {
        return Reason::ShapeMismatch.into();
    };
    for (row, cell) in truths.cells.to_mut().iter_mut().enumerate() {
        let (yes, no) = (then.at(row), otherwise.at(row));
        *cell = unless_missing(*cell, *cell, if *cell != 0.0 { yes } else { no });
    }
    truths.gap = truths.gap.or_else(|| then.gap.or(otherwise.gap).cloned());
    truths.into()
}
