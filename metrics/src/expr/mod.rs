//! The formula language, as a tree.
//!
//! One grammar covers both of AMD's counter dialects and the formulas of the analysis panels.
//! Upper-case functions work over dispatches, lower-case ones over the units of a chip.
//!
//! ```
//! use rocprof_metrics::expr::Expr;
//!
//! let rate: Expr = "AVG((100*HITS)/(HITS+MISSES))".parse()?;
//! assert_eq!(rate.to_string(), "AVG(100 * HITS / (HITS + MISSES))");
//! assert_eq!(rate.names(), ["HITS", "MISSES"]);
//! # Ok::<(), rocprof_metrics::expr::SyntaxError>(())
//! ```

mod lex;
mod parse;
mod print;
mod words;

use std::convert::Infallible;

pub use parse::SyntaxError;
pub use words::{Aggregate, Dimension, Function, Operator, Reduction, Resolution};

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Number(f64),
    /// `None`: deliberately no value.
    None,
    /// A counter, a column or another definition.
    Name(String),
    /// `$name`, held without the dollar sign.
    Variable(String),
    /// `TCC_HIT[3]` or `TCC_HIT[$channel]`: one instance of a counter.
    Indexed(String, Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// `then if condition else otherwise`
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// A function of each row on its own, such as `ROUND(x, 2)`.
    Call(Function, Vec<Expr>),
    /// One value from all dispatches, such as `AVG(x)`.
    Aggregate(Aggregate, Box<Expr>),
    /// `reduce(x, sum)` over all units, or `reduce(x, sum, [DIMENSION_XCC])` over some dimensions.
    Reduce(Reduction, Box<Expr>, Vec<Dimension>),
    /// `select(x, [DIMENSION_XCC=[0]])`: only the units at these coordinates.
    Select(Box<Expr>, Vec<(Dimension, Vec<u32>)>),
    /// `accumulate(SQ_LEVEL_WAVES, HIGH_RES)`: a level that the hardware adds up over time.
    Accumulate(String, Resolution),
    /// The legacy `sum(TCC_HIT, 16)`: a reduction over the first so many instances.
    FirstInstances(Reduction, String, u32),
}

impl Expr {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new(left), Box::new(right))
    }

    /// The direct operands.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Indexed(_, inner)
            | Self::Negate(inner)
            | Self::Aggregate(_, inner)
            | Self::Reduce(_, inner, _)
            | Self::Select(inner, _) => vec![inner],
            Self::Binary(_, left, right) => vec![left, right],
            Self::If {
                condition,
                then,
                otherwise,
            } => vec![then, condition, otherwise],
            Self::Call(_, arguments) => arguments.iter().collect(),
            _ => Vec::new(),
        }
    }

    fn children_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Indexed(_, inner)
            | Self::Negate(inner)
            | Self::Aggregate(_, inner)
            | Self::Reduce(_, inner, _)
            | Self::Select(inner, _) => vec![inner],
            Self::Binary(_, left, right) => vec![left, right],
            Self::If {
                condition,
                then,
                otherwise,
            } => vec![then, condition, otherwise],
            Self::Call(_, arguments) => arguments.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// Visits every node, parents first, in reading order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }

    /// Passes every node through `change`, operands first. A replacement is not visited again.
    #[must_use]
    pub fn rewrite(self, change: &mut impl FnMut(Self) -> Self) -> Self {
        let Ok(changed) = self.try_rewrite::<Infallible>(&mut |node| Ok(change(node)));
        changed
    }

    /// Like [`Self::rewrite`], stopping at the first error.
    pub fn try_rewrite<E>(
        mut self,
        change: &mut impl FnMut(Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        for child in self.children_mut() {
            *child = std::mem::replace(child, Self::None).try_rewrite(change)?;
        }
        change(self)
    }

    /// The counter or definition that this node itself names.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name)
            | Self::Indexed(name, _)
            | Self::Accumulate(name, _)
            | Self::FirstInstances(_, name, _) => Some(name),
            _ => None,
        }
    }

    /// The counters and definitions named anywhere, each once, in reading order.
    pub fn names(&self) -> Vec<&str> {
        self.distinct(Self::name)
    }

    /// The variables used anywhere, each once, in reading order.
    pub fn variables(&self) -> Vec<&str> {
        self.distinct(|node| match node {
            Self::Variable(name) => Some(name),
            _ => None,
        })
    }

    fn distinct<'a>(&'a self, pick: impl Fn(&'a Self) -> Option<&'a str>) -> Vec<&'a str> {
        let mut seen = std::collections::BTreeSet::new();
        let mut found = Vec::new();
        self.walk(&mut |node| found.extend(pick(node).filter(|&name| seen.insert(name))));
        found
    }
}
