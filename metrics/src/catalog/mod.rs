//! Everything that one gfx target can count, resolved and checked.

mod counter;
mod inherit;
mod lookup;
mod resolve;
mod shape;

use std::collections::BTreeMap;

pub use counter::{Counter, Event, Kind};
pub use lookup::NameError;
pub use resolve::Fault;

use crate::definitions::UserDefinitions;
use crate::expr::Expr;
use crate::xml::ReadError;
use crate::{Block, Hardware, products};
use inherit::Inherited;

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("{name:?} is not a known gfx target or product; the targets are {}", known.join(", "))]
    UnknownTarget { name: String, known: Vec<String> },
    #[error("{name:?} could be {}", products.join(" or "))]
    AmbiguousProduct { name: String, products: Vec<String> },
    #[error(transparent)]
    Read(#[from] ReadError),
}

#[derive(Debug)]
pub struct Catalog {
    target: String,
    title: String,
    lineage: Vec<String>,
    notes: Vec<String>,
    hardware: Hardware,
    blocks: Vec<Block>,
    /// The variables too, under names that begin with `$`.
    counters: BTreeMap<String, Counter>,
    /// What did not resolve, including the portable metrics that this chip simply lacks.
    unresolved: BTreeMap<String, Fault>,
    faults: Vec<Fault>,
    remarks: Vec<String>,
}

impl Catalog {
    /// The built-in definitions for `arch`: a target, with or without features, or a product.
    pub fn builtin(arch: &str) -> Result<Self, CatalogError> {
        Self::new(arch, &UserDefinitions::default())
    }

    /// A formula that does not resolve is no error here: it is left out and listed in [`Self::faults`].
    pub fn new(arch: &str, user: &UserDefinitions) -> Result<Self, CatalogError> {
        let target = target_of(arch, user)?;
        let mut inherited = Inherited::collect(&target, user)?;
        let (shadowed, remarks) = inherited.add_foreign(&user.foreign);
        let resolved = resolve::all(&inherited, &shadowed);
        Ok(Self {
            target,
            title: inherited.title,
            lineage: inherited.lineage,
            notes: inherited.notes,
            hardware: inherited.hardware,
            blocks: inherited.blocks,
            counters: resolved.counters,
            unresolved: resolved.unresolved,
            faults: resolved.faults,
            remarks,
        })
    }

    /// Such as `gfx90a`.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Such as `CDNA 2`.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The target, then each base in turn: `gfx942`, `cdna3`, `cdna`, `gfx9`, `common`.
    pub fn lineage(&self) -> &[String] {
        &self.lineage
    }

    /// What to know before counting on this target.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn hardware(&self) -> &Hardware {
        &self.hardware
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub fn block(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.name == name)
    }

    /// In order of name.
    pub fn counters(&self) -> impl Iterator<Item = &Counter> {
        self.counters
            .values()
            .filter(|counter| !counter.name().starts_with('$'))
    }

    /// Use [`Self::lookup`] for a name that a person typed.
    pub fn get(&self, name: &str) -> Option<&Counter> {
        self.counters.get(name).filter(|_| !name.starts_with('$'))
    }

    /// What this target binds `$name` to.
    pub fn variable(&self, name: &str) -> Option<&Expr> {
        self.counters.get(&format!("${name}"))?.formula()
    }

    /// The definitions that were left out, each with its place and cause.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// What else became of the user's files, such as definitions that gave way to built-in ones.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// `expr` with each derived counter replaced by its formula, down to events and constants.
    pub fn expand(&self, expr: &Expr) -> Expr {
        expr.clone().rewrite(&mut |node| match &node {
            Expr::Name(name) => match self.get(name).and_then(Counter::formula) {
                Some(formula) => self.expand(formula),
                None => node,
            },
            _ => node,
        })
    }
}

fn target_of(arch: &str, user: &UserDefinitions) -> Result<String, CatalogError> {
    let known = user.targets();
    let lower = arch.trim().to_ascii_lowercase();
    // As in `amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-`.
    let processor = lower.rsplit("amdhsa--").next().unwrap_or_default();
    let processor = processor.split(':').next().unwrap_or_default();
    if known.contains(&processor) {
        return Ok(processor.to_owned());
    }
    let name = arch.to_owned();
    match &products::named(arch)[..] {
        [] => {
            let known = known.into_iter().map(str::to_owned).collect();
            Err(CatalogError::UnknownTarget { name, known })
        }
        [first, rest @ ..] if rest.iter().all(|other| other.target == first.target) => {
            Ok(first.target.clone())
        }
        several => {
            let products = several
                .iter()
                .map(|it| format!("{} ({})", it.name, it.target))
                .collect();
            Err(CatalogError::AmbiguousProduct { name, products })
        }
    }
}
