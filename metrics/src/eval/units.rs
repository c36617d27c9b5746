//! Columns whose rows are the units of a chip, and the operations across them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::values::decode;
use super::{Column, Reason, Values};
use crate::expr::{Dimension, Reduction};

/// Where one copy of a block sits. It is at 0 along a dimension that the block lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit([u32; Dimension::ALL.len()]);

impl Unit {
    pub fn at(self, dimension: Dimension) -> u32 {
        self.0[dimension as usize]
    }

    #[must_use]
    pub fn with(mut self, dimension: Dimension, coordinate: u32) -> Self {
        self.0[dimension as usize] = coordinate;
        self
    }

    fn without(self, dimensions: &[Dimension]) -> Self {
        let clear = |unit: Self, &dimension| unit.with(dimension, 0);
        dimensions.iter().fold(self, clear)
    }
}

/// The copies of a block that exist. They need not fill a grid: chips have units fused off.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Units {
    dimensions: Vec<Dimension>,
    list: Vec<Unit>,
}

impl Units {
    pub fn new(dimensions: Vec<Dimension>, list: Vec<Unit>) -> Self {
        Self { dimensions, list }
    }

    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    pub fn list(&self) -> &[Unit] {
        &self.list
    }
}

/// A unit without a number leaves the whole without one: a partial sum would pass for the total.
fn combine(cells: &[f64], reduction: Reduction) -> f64 {
    if let Some(&missing) = cells.iter().find(|cell| cell.is_nan()) {
        return missing;
    }
    let numbers = cells.iter().copied();
    match reduction {
        Reduction::Sum => numbers.sum(),
        Reduction::Average => numbers.sum::<f64>() / cells.len() as f64,
        Reduction::Min => numbers.fold(f64::INFINITY, f64::min),
        Reduction::Max => numbers.fold(f64::NEG_INFINITY, f64::max),
    }
}

/// Applies `operation` to a column of units. A scalar has no units to work on and stays as it is.
fn across<'a>(
    values: Values<'a>,
    operation: impl FnOnce(&Column<'_>, &Units) -> Values<'static>,
) -> Values<'a> {
    match &values {
        Values::Scalar(_) => values,
        Values::Column(column) => match &column.units {
            Some(units) => operation(column, units),
            None => Reason::NeedsUnits.into(),
        },
    }
}

/// Combines the units that `keep` accepts and that differ only along the `removed` dimensions.
fn regroup(
    column: &Column<'_>,
    units: &Units,
    keep: impl Fn(Unit) -> bool,
    removed: &[Dimension],
    reduction: Reduction,
) -> Values<'static> {
    let mut groups: BTreeMap<Unit, Vec<f64>> = BTreeMap::new();
    for (&unit, &cell) in units.list.iter().zip(column.cells()) {
        if keep(unit) {
            groups.entry(unit.without(removed)).or_default().push(cell);
        }
    }
    let mut dimensions = units.dimensions.clone();
    dimensions.retain(|dimension| !removed.contains(dimension));
    let cells = groups.values().map(|cells| combine(cells, reduction));
    let mut result = column.with_cells(cells.collect());
    if groups.is_empty() {
        return Reason::NotOnChip("such unit".into()).into();
    }
    if dimensions.is_empty() {
        return Values::Scalar(result.get(0));
    }
    let list = groups.into_keys().collect();
    result.units = Some(Arc::new(Units { dimensions, list }));
    result.into()
}

pub(super) fn reduce<'a>(
    values: Values<'a>,
    reduction: Reduction,
    dimensions: &[Dimension],
) -> Values<'a> {
    across(values, |column, units| match dimensions {
        [] => {
            let cell = combine(column.cells(), reduction);
            Values::Scalar(decode(cell, column.gap.as_ref()))
        }
        _ => regroup(column, units, |_| true, dimensions, reduction),
    })
}

/// A dimension with one index picked is dropped; with several it stays.
pub(super) fn select<'a>(values: Values<'a>, picks: &[(Dimension, Vec<u32>)]) -> Values<'a> {
    let keep = |unit: Unit| {
        let mut picks = picks.iter();
        picks.all(|(dimension, indices)| indices.contains(&unit.at(*dimension)))
    };
    let single = picks.iter().filter(|(_, indices)| indices.len() == 1);
    let removed: Vec<Dimension> = single.map(|(dimension, _)| *dimension).collect();
    across(values, |column, units| {
        regroup(column, units, keep, &removed, Reduction::Sum)
    })
}

/// The legacy tools added up each instance over the rest of the chip before reducing.
pub(super) fn first_instances(values: Values<'_>, reduction: Reduction, count: u32) -> Values<'_> {
    let mut others = Dimension::ALL.to_vec();
    others.retain(|&dimension| dimension != Dimension::Instance);
    let keep = |unit: Unit| unit.at(Dimension::Instance) < count;
    let instances = across(values, |column, units| {
        regroup(column, units, keep, &others, Reduction::Sum)
    });
    reduce(instances, reduction, &[])
}
