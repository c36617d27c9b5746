//! Reads `rules.xml`, and tries its rules on measurements.

use std::borrow::Cow;

use foldhash::HashMap;
use rocprof_metrics::eval::{Scope, Values, evaluate};
use rocprof_metrics::expr::Expr;
use rocprof_metrics::panels::{Definition, Panels};
use rocprof_metrics::xml::{self, ReadError};

use crate::{Evidence, Facts, Finding, Reason, Subject, Value, apply_rules};

pub(crate) type Measurements = HashMap<Cow<'static, str>, f64>;

pub(crate) struct Rulebook {
    pub run: Section,
    pub straggler: Section,
    pub kernel: Section,
    pub operators: Section,
    pub code: Section,
    pub stoppage: Section,
}

/// The variables and rules about one kind of subject.
pub(crate) struct Section(Panels);

impl Rulebook {
    pub fn builtin() -> Result<Self, ReadError> {
        let root = xml::parse("rules.xml", include_str!("../../rules.xml"))?;
        let section = |name: &str| match root.children.iter().find(|child| child.name == name) {
            Some(element) => Panels::of(element).map(Section),
            None => Err(root.place.error(format!("<{name}> is missing"))),
        };
        Ok(Self {
            run: section("run")?,
            straggler: section("straggler")?,
            kernel: section("kernel")?,
            operators: section("operators")?,
            code: section("code")?,
            stoppage: section("stoppage")?,
        })
    }
}

/// Variables with a title are shown to users, and can be held to a threshold.
fn is_shown(variable: &Definition) -> bool {
    variable.title != variable.name
}

impl Section {
    pub fn shows(&self, name: &str) -> bool {
        self.0.definition(name).is_some_and(is_shown)
    }

    pub fn with(&self, measurements: Measurements) -> Case<'_> {
        debug_assert!(
            measurements
                .keys()
                .all(|name| self.0.definition(name).is_some())
        );
        Case {
            section: &self.0,
            measurements,
        }
    }
}

/// One subject, with what was measured of it.
pub(crate) struct Case<'a> {
    section: &'a Panels,
    measurements: Measurements,
}

impl Case<'_> {
    /// Their stakes are shares of `time_ns`.
    pub fn findings(&self, subject: Subject, name: &str, time_ns: f64) -> Vec<Finding> {
        apply_rules(&self.section.rules, self, (subject, name), Some(time_ns))
    }

    pub fn figures(&self) -> Vec<Evidence> {
        let shown = self
            .section
            .definitions()
            .iter()
            .filter(|variable| is_shown(variable));
        shown
            .map(|variable| self.evidence(&variable.name))
            .collect()
    }

    fn value(&self, name: &str) -> Value {
        match (self.measurements.get(name), self.section.definition(name)) {
            (Some(&measured), _) => Ok(measured),
            (None, Some(variable)) => self.evaluate(&variable.formula),
            (None, None) => Err(Reason::NotCollected(name.into())),
        }
    }
}

impl Scope for Case<'_> {
    fn counter(&self, name: &str, _index: Option<usize>) -> Values<'_> {
        Reason::NotCollected(name.into()).into()
    }

    fn variable(&self, name: &str) -> Values<'_> {
        Values::Scalar(self.value(name))
    }
}

impl Facts for Case<'_> {
    fn evaluate(&self, formula: &Expr) -> Value {
        evaluate(formula, self).scalar()
    }

    fn evidence(&self, name: &str) -> Evidence {
        Evidence::of(name, self.section, self.value(name))
    }
}

#[cfg(test)]
mod tests {
    use rocprof_metrics::panels::Piece;

    use super::*;

    /// A misspelt variable would have no value, and its rule would stay silent for good.
    #[test]
    fn every_variable_that_is_used_is_declared() {
        let rules = Rulebook::builtin().unwrap();
        for Section(section) in [
            rules.run,
            rules.straggler,
            rules.kernel,
            rules.operators,
            rules.code,
            rules.stoppage,
        ] {
            let formulas = section
                .definitions()
                .iter()
                .map(|variable| &variable.formula);
            let of_rules = section
                .rules
                .iter()
                .flat_map(|rule| [&rule.condition, &rule.stake]);
            let pieces = section.rules.iter().flat_map(|rule| &rule.message);
            let quoted = pieces.filter_map(|piece| match piece {
                Piece::Value(name) => Some(name.as_str()),
                Piece::Text(_) => None,
            });
            assert!(!section.rules.is_empty());
            for name in formulas
                .chain(of_rules)
                .flat_map(Expr::variables)
                .chain(quoted)
            {
                assert!(section.definition(name).is_some(), "${name}");
            }
        }
    }
}
