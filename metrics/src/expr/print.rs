//! Prints a tree with only the brackets it needs; parsing the text gives the tree again.

use std::fmt::{self, Display, Formatter};

use super::words::Precedence;
use super::{Aggregate, Expr};

/// An operand, in brackets if it binds more loosely than its place requires.
struct Within<'a>(&'a Expr, Precedence);

impl Display for Within<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let own = match self.0 {
            Expr::If { .. } => Precedence::Conditional,
            Expr::Binary(operator, ..) => operator.precedence(),
            _ => Precedence::Operand,
        };
        match own < self.1 {
            true => write!(out, "({})", self.0),
            false => self.0.fmt(out),
        }
    }
}

fn commas<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(", ")
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::None => out.write_str("None"),
            Self::Name(name) => out.write_str(name),
            Self::Variable(name) => write!(out, "${name}"),
            Self::Indexed(name, index) => write!(out, "{name}[{index}]"),
            Self::Negate(inner) => write!(out, "-{}", Within(inner, Precedence::Operand)),
            Self::Binary(operator, left, right) => {
                let own = operator.precedence();
                let chains = own != Precedence::Comparison;
                let left = Within(left, if chains { own } else { own.tighter() });
                write!(out, "{left} {operator} {}", Within(right, own.tighter()))
            }
            Self::If {
                condition,
                then,
                otherwise,
            } => {
                let [then, condition] = [then, condition].map(|part| Within(part, Precedence::Or));
                write!(out, "{then} if {condition} else {otherwise}")
            }
            Self::Call(function, arguments) => write!(out, "{function}({})", commas(arguments)),
            Self::Aggregate(Aggregate::Quantile(fraction), inner) => {
                write!(out, "QUANTILE({inner}, {fraction})")
            }
            Self::Aggregate(aggregate, inner) => write!(out, "{}({inner})", aggregate.word()),
            Self::Reduce(reduction, inner, dimensions) if dimensions.is_empty() => {
                write!(out, "reduce({inner},{reduction})")
            }
            Self::Reduce(reduction, inner, dimensions) => {
                write!(out, "reduce({inner},{reduction},[{}])", commas(dimensions))
            }
            Self::Select(inner, picks) => {
                let picks = picks
                    .iter()
                    .map(|(dimension, indices)| format!("{dimension}=[{}]", commas(indices)));
                write!(out, "select({inner},[{}])", commas(picks))
            }
            Self::Accumulate(name, resolution) => write!(out, "accumulate({name},{resolution})"),
            Self::FirstInstances(reduction, name, count) => {
                write!(out, "{reduction}({name},{count})")
            }
        }
    }
}
