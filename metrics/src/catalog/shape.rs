//! The type of a formula: one number, or a value for each unit of some block.

use std::collections::BTreeMap;

use super::Counter;
use super::inherit::Inherited;
use crate::expr::{Dimension, Expr, Resolution};
use crate::{Block, Instances};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub dimensions: Vec<Dimension>,
    /// What the instance dimension counts, while there is one.
    instances: Option<Instances>,
}

pub(super) enum Misfit {
    Wrong(String),
    NotOnChip(String),
}

impl Shape {
    pub(super) fn of_block(block: &Block) -> Self {
        Self {
            dimensions: block.dimensions.clone(),
            instances: Some(block.instances),
        }
        .without(&[])
    }

    fn without(mut self, removed: &[Dimension]) -> Self {
        self.dimensions
            .retain(|dimension| !removed.contains(dimension));
        self.instances = self
            .instances
            .filter(|_| self.dimensions.contains(&Dimension::Instance));
        self
    }

    fn is_number(&self) -> bool {
        self.dimensions.is_empty()
    }
}

/// All names in `expr` must be among `counters`.
pub(super) fn of(
    expr: &Expr,
    counters: &BTreeMap<String, Counter>,
    chip: &Inherited,
) -> Result<Shape, Misfit> {
    let mut shape = Shape::default();
    let mut shaped_by = expr;
    for operand in expr.children() {
        match of(operand, counters, chip)? {
            next if next.is_number() || next == shape => {}
            next if shape.is_number() => (shape, shaped_by) = (next, operand),
            _ => return Err(mismatch(shaped_by, operand)),
        }
    }
    apply(expr, shape, counters, chip)
}

fn mismatch(left: &Expr, right: &Expr) -> Misfit {
    Misfit::Wrong(format!(
        "{left} and {right} have values for different units of the chip; reduce() them first"
    ))
}

/// The shape of `expr`, given that of its operands.
fn apply(
    expr: &Expr,
    operands: Shape,
    counters: &BTreeMap<String, Counter>,
    chip: &Inherited,
) -> Result<Shape, Misfit> {
    match expr {
        Expr::Name(name) | Expr::Accumulate(name, Resolution::None) => {
            Ok(counters[name].shape.clone())
        }
        Expr::Accumulate(name, _) => {
            let event = counters[name].event();
            match event.and_then(|event| chip.block(&event.block)) {
                Some(block) if block.accumulates => Ok(counters[name].shape.clone()),
                Some(block) => Err(Misfit::NotOnChip(format!(
                    "{} cannot accumulate {} events",
                    chip.target, block.name
                ))),
                None => Err(Misfit::Wrong(format!(
                    "accumulate() needs a hardware event, and {name} is none"
                ))),
            }
        }
        Expr::Indexed(name, index) => match (counters[name].event(), &**index) {
            (Some(_), Expr::Number(index)) if index.fract() == 0.0 => Ok(Shape::default()),
            _ => Err(Misfit::Wrong(format!(
                "in {expr}, only a hardware event takes an index, and only a whole number"
            ))),
        },
        Expr::FirstInstances(..) => Ok(Shape::default()),
        Expr::Reduce(_, _, dimensions) if dimensions.is_empty() => Ok(Shape::default()),
        Expr::Reduce(_, _, dimensions) => Ok(operands.without(dimensions)),
        Expr::Select(_, picks) => {
            let single = picks.iter().filter(|(_, indices)| indices.len() == 1);
            Ok(operands.without(&single.map(|(dimension, _)| *dimension).collect::<Vec<_>>()))
        }
        Expr::Aggregate(aggregate, _) => Err(Misfit::Wrong(format!(
            "{}() combines dispatches, and a counter belongs to one; reduce() combines units",
            aggregate.word()
        ))),
        _ => Ok(operands),
    }
}
