//! Merges a target's lineage, and the user's files, into one set of definitions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::resolve;
use crate::definitions::{Body, Definition, Dialect, ForeignFile, Layer, UserDefinitions, builtin};
use crate::expr::{Expr, Reduction};
use crate::xml::{Element, ReadError};
use crate::{Block, Hardware};

pub(super) struct Inherited {
    pub target: String,
    pub title: String,
    pub lineage: Vec<String>,
    pub notes: Vec<String>,
    pub hardware: Hardware,
    pub blocks: Vec<Block>,
    pub sources: BTreeMap<String, Source>,
    pub definitions: BTreeMap<String, Arc<Definition>>,
}

pub(super) struct Source {
    pub title: String,
    pub covers_target: bool,
}

impl Inherited {
    /// `target` must be one of `user.targets()`.
    pub(super) fn collect(target: &str, user: &UserDefinitions) -> Result<Self, ReadError> {
        let base = |layer: &&Layer| user.defining(layer.base.as_deref()?);
        let lineage: Vec<&Layer> = std::iter::successors(user.defining(target), base).collect();
        let names = || lineage.iter().rev().map(|layer| layer.name.as_str());
        let users = |name| user.layers.iter().filter(move |layer| layer.name == name);
        // The user's word on a family also overrides what a built-in target says.
        let layers: Vec<&Layer> = names()
            .filter_map(|name| -> Option<&Layer> { builtin::layer(name) })
            .chain(names().flat_map(users))
            .collect();

        let settings = |kind| merged(layers.iter().flat_map(|layer| &layer.settings), kind);
        let hardware = settings("hardware").pop();
        let no_hardware = || {
            lineage[0]
                .place
                .error(format!("{target} inherits no <hardware>"))
        };
        let notes = layers
            .iter()
            .flat_map(|layer| &layer.settings)
            .filter(|it| it.name == "note");
        let sources = settings("source");
        let mut inherited = Self {
            target: target.to_owned(),
            title: lineage
                .iter()
                .find_map(|layer| layer.title.clone())
                .unwrap_or_default(),
            lineage: lineage.iter().map(|layer| layer.name.clone()).collect(),
            notes: notes.map(|note| note.text.clone()).collect(),
            hardware: Hardware::read(&hardware.ok_or_else(no_hardware)?)?,
            blocks: settings("block")
                .iter()
                .map(Block::read)
                .collect::<Result<_, _>>()?,
            sources: sources
                .iter()
                .map(|it| source(it, target))
                .collect::<Result<_, _>>()?,
            definitions: BTreeMap::new(),
        };
        let definitions = layers.iter().flat_map(|layer| &layer.definitions);
        inherited
            .definitions
            .extend(definitions.map(|it| (it.name.clone(), Arc::clone(it))));
        inherited.add_totals();
        Ok(inherited)
    }

    pub(super) fn block(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.name == name)
    }

    fn add_totals(&mut self) {
        let total = |event: &Arc<Definition>| match &event.body {
            Body::Event { block, .. } if self.block(block)?.totals => {
                let each = Box::new(Expr::Name(event.name.clone()));
                let sum = Expr::Reduce(Reduction::Sum, each, Vec::new());
                Some(Definition {
                    name: format!("{}_sum", event.name),
                    body: Body::Formula(Ok(sum), Dialect::Portable),
                    doubt: None,
                    ..Definition::clone(event)
                })
            }
            _ => None,
        };
        let totals: Vec<Definition> = self.definitions.values().filter_map(total).collect();
        for total in totals {
            self.definitions
                .entry(total.name.clone())
                .or_insert_with(|| Arc::new(total));
        }
    }

    /// Adds the definitions in AMD's formats. As in AMD's tools they give way to a built-in one of
    /// the same name; those are returned to be checked all the same, with remarks for the user.
    pub(super) fn add_foreign(
        &mut self,
        files: &[ForeignFile],
    ) -> (Vec<Arc<Definition>>, Vec<String>) {
        let (mut shadowed, mut remarks) = (Vec::new(), Vec::new());
        if files.is_empty() {
            return (shadowed, remarks);
        }
        let mut taken: BTreeSet<String> = resolve::all(self, &[]).counters.into_keys().collect();
        for file in files {
            let (mut seen, mut kept) = (BTreeSet::new(), Vec::new());
            for definition in file.definitions(&self.target) {
                let name = definition.name.clone();
                if !seen.insert(name.clone()) {
                    continue;
                }
                if taken.insert(name.clone()) {
                    self.definitions.insert(name, definition);
                    continue;
                }
                kept.push(name);
                // An event that gives way has nothing to check.
                if let Body::Formula(..) = definition.body {
                    shadowed.push(definition);
                }
            }
            if seen.is_empty() {
                remarks.push(format!("{} defines nothing for {}", file.name, self.target));
            } else if !kept.is_empty() {
                remarks.push(format!(
                    "{}: already defined for {}, and not replaced: {}",
                    file.name,
                    self.target,
                    abridged(&kept)
                ));
            }
        }
        self.add_totals();
        (shadowed, remarks)
    }
}

fn abridged(names: &[String]) -> String {
    match names.split_at_checked(5) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// One element of this kind for each name, in which later attributes have replaced earlier ones.
fn merged<'a>(settings: impl Iterator<Item = &'a Element>, kind: &str) -> Vec<Element> {
    let mut by_name: BTreeMap<Option<&str>, Element> = BTreeMap::new();
    for element in settings.filter(|element| element.name == kind) {
        let mut later = element.clone();
        if let Some(earlier) = by_name.remove(&element.get("name")) {
            let kept = earlier.attributes.into_iter();
            later
                .attributes
                .extend(kept.filter(|(name, _)| element.get(name).is_none()));
        }
        by_name.insert(element.get("name"), later);
    }
    by_name.into_values().collect()
}

fn source(element: &Element, target: &str) -> Result<(String, Source), ReadError> {
    element.allow(&["name", "covers"])?;
    let source = Source {
        title: element.text.clone(),
        covers_target: element
            .require("covers")?
            .split_whitespace()
            .any(|name| name == target),
    };
    Ok((element.required("name")?, source))
}
