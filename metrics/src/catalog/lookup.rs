//! Explains a name that a target does not have.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use super::{Catalog, Counter};
use crate::Block;
use crate::definitions::{Body, Definition, builtin};
use crate::expr::Expr;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NameError {
    pub name: String,
    pub cause: String,
    /// What this target calls the same thing.
    pub equivalent: Option<String>,
    /// Names that are spelt much the same, closest first.
    pub near: Vec<String>,
}

impl std::error::Error for NameError {}

impl fmt::Display for NameError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.name, self.cause)?;
        match &self.equivalent {
            Some(equivalent) => write!(out, "; the equivalent is {equivalent}"),
            None if self.near.is_empty() => Ok(()),
            None => write!(out, "; did you mean {}?", self.near.join(" or ")),
        }
    }
}

impl Catalog {
    /// The counter, or why this target has none of that name and what to use instead.
    pub fn lookup(&self, name: &str) -> Result<&Counter, NameError> {
        self.get(name).ok_or_else(|| NameError {
            name: name.to_owned(),
            cause: match self.unresolved.get(name) {
                Some(fault) if fault.is_missing => {
                    format!("not on {} ({})", self.target, fault.reason())
                }
                Some(fault) => format!("not usable ({}: {})", fault.place, fault.reason()),
                None => why_missing(name, &self.target, &self.blocks),
            },
            equivalent: self.equivalent(name),
            near: self.near(name),
        })
    }

    fn equivalent(&self, name: &str) -> Option<String> {
        let (event, suffix) = split_total(name);
        // Where another target binds a variable to this event, ours binds it to the counterpart.
        let by_role = builtin::layers()
            .flat_map(|layer| &layer.definitions)
            .filter_map(|it| match (it.name.strip_prefix('$')?, &it.body) {
                (variable, Body::Formula(Ok(Expr::Name(bound)), _)) if bound == event => {
                    Some(self.variable(variable)?.to_string())
                }
                _ => None,
            });
        let by_block = self.blocks.iter().filter_map(|block| {
            Some(format!(
                "{}{}",
                block.name,
                event.strip_prefix(block.like.as_ref()?)?
            ))
        });
        let by_spelling = [("_EA_", "_EA0_"), ("_EA0_", "_EA_")].map(|(a, b)| event.replace(a, b));
        let candidates = by_role.chain(by_block).chain(by_spelling);
        candidates
            .map(|event| event + suffix)
            .find(|name| self.get(name).is_some())
    }

    fn near(&self, name: &str) -> Vec<String> {
        let plain = |name: &str| name.to_ascii_lowercase().replace('_', "");
        let wanted: String = plain(name).chars().take(100).collect();
        let tolerance = (wanted.len() / 4).clamp(1, 4);
        let score = |counter: &Counter| {
            let known = plain(counter.name());
            let distance = strsim::osa_distance(&wanted, &known);
            let is_part = wanted.len() >= 4 && known.contains(&wanted);
            (distance <= tolerance || is_part).then(|| (distance, counter.name().to_owned()))
        };
        let mut scored: Vec<(usize, String)> = self.counters().filter_map(score).collect();
        scored.sort();
        scored.into_iter().take(3).map(|(_, name)| name).collect()
    }
}

fn split_total(name: &str) -> (&str, &str) {
    name.strip_suffix("_sum")
        .map_or((name, ""), |event| (event, "_sum"))
}

pub(super) fn not_defined(name: &str, target: &str) -> String {
    match name.starts_with('$') {
        true => format!("{target} does not bind this variable"),
        false => format!("{target} has no such counter"),
    }
}

/// A definition of each name that any built-in target has.
static ANYWHERE: LazyLock<BTreeMap<&str, &Definition>> = LazyLock::new(|| {
    let definitions = builtin::layers().flat_map(|layer| &layer.definitions);
    definitions.map(|it| (it.name.as_str(), &**it)).collect()
});

pub(super) fn why_missing(name: &str, target: &str, blocks: &[Block]) -> String {
    let elsewhere = ANYWHERE
        .get(name)
        .or_else(|| ANYWHERE.get(split_total(name).0));
    match elsewhere.map(|definition| &definition.body) {
        Some(Body::Event { block, .. }) if blocks.iter().all(|ours| ours.name != *block) => {
            // Unless another block does its job, the chip may well have one that cannot be read.
            match blocks.iter().any(|ours| ours.like.as_ref() == Some(block)) {
                true => format!("{target} has no {block} block"),
                false => format!("{target} offers no counters of the {block} block"),
            }
        }
        Some(Body::Event { .. }) if ANYWHERE.contains_key(name) => {
            format!("other targets have this event, but no id is known for {target}")
        }
        Some(Body::Formula(..)) if ANYWHERE.contains_key(name) && !name.starts_with('$') => {
            format!("other targets have this metric, but {target} does not")
        }
        _ => not_defined(name, target),
    }
}
