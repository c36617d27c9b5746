//! Binds variables and checks every definition, so that nothing can fail later for want of a name.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::inherit::Inherited;
use super::shape::{self, Misfit, Shape};
use super::{Counter, Event, Kind, lookup};
use crate::definitions::{Body, Definition, Dialect};
use crate::expr::{Expr, Operator, Reduction};
use crate::xml::Place;

// Real formulas go 4 definitions deep and have under 100 nodes when written out.
const DEPTH_LIMIT: usize = 64;
const SIZE_LIMIT: usize = 2000;

/// Why one definition is left out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    pub place: Place,
    /// The definition's own name, then each name on the way to the cause.
    pub chain: Vec<String>,
    pub cause: String,
    /// The formula is sound, but needs what this target lacks.
    pub(super) is_missing: bool,
}

impl Fault {
    pub fn name(&self) -> &str {
        &self.chain[0]
    }

    /// The chain and the cause, without the place.
    pub(super) fn reason(&self) -> String {
        match &self.chain[..] {
            [_] => self.cause.clone(),
            chain => format!("{}: {}", chain.join(" -> "), self.cause),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_missing {
            "does not apply"
        } else {
            "is not usable"
        };
        write!(
            out,
            "{}: {} {verdict}: {}",
            self.place,
            self.name(),
            self.reason()
        )
    }
}

#[derive(Default)]
pub(super) struct Resolved {
    pub counters: BTreeMap<String, Counter>,
    pub unresolved: BTreeMap<String, Fault>,
    pub faults: Vec<Fault>,
}

/// The `shadowed` definitions are only checked.
pub(super) fn all(inherited: &Inherited, shadowed: &[Arc<Definition>]) -> Resolved {
    let mut resolver = Resolver {
        inherited,
        done: Resolved::default(),
        open: Vec::new(),
    };
    for definition in inherited.definitions.values() {
        resolver.visit(definition);
    }
    for definition in shadowed {
        let fault = resolver.resolve(definition).err();
        resolver.done.faults.extend(fault);
    }
    let mut done = resolver.done;
    done.faults
        .sort_by_key(|fault| (Arc::clone(&fault.place.file), fault.place.line));
    done
}

struct Resolver<'a> {
    inherited: &'a Inherited,
    done: Resolved,
    /// The definitions being resolved, outermost first.
    open: Vec<&'a str>,
}

fn fault(definition: &Definition, cause: impl Into<String>) -> Fault {
    Fault {
        place: definition.place.clone(),
        chain: vec![definition.name.clone()],
        cause: cause.into(),
        is_missing: false,
    }
}

fn too_deep(definition: &Definition) -> Fault {
    fault(
        definition,
        format!("more than {DEPTH_LIMIT} definitions refer to one another in a row"),
    )
}

impl<'a> Resolver<'a> {
    fn visit(&mut self, definition: &'a Arc<Definition>) {
        let name = &definition.name;
        if self.done.counters.contains_key(name) || self.done.unresolved.contains_key(name) {
            return;
        }
        self.open.push(name);
        let outcome = self.resolve(definition);
        self.open.pop();
        match outcome {
            Ok(counter) => {
                self.done.counters.insert(name.clone(), counter);
            }
            Err(fault) => {
                let is_portable = matches!(definition.body, Body::Formula(_, Dialect::Portable));
                if !(is_portable && fault.is_missing) {
                    self.done.faults.push(fault.clone());
                }
                self.done.unresolved.insert(name.clone(), fault);
            }
        }
    }

    fn resolve(&mut self, definition: &Arc<Definition>) -> Result<Counter, Fault> {
        let counter = |kind, shape| Counter {
            definition: Arc::clone(definition),
            kind,
            shape,
            size: 1,
            depth: 0,
            about: OnceLock::new(),
        };
        match &definition.body {
            Body::Constant => Ok(counter(Kind::Constant, Shape::default())),
            Body::Invalid(cause) => Err(fault(definition, cause)),
            Body::Formula(Err(error), _) => Err(fault(definition, error.to_string())),
            Body::Formula(Ok(formula), dialect) => {
                let (size, depth) = self.resolve_operands(definition, formula)?;
                let bound = self.bind(formula, *dialect);
                let shape = shape::of(&bound, &self.done.counters, self.inherited);
                let shape = shape.map_err(|misfit| match misfit {
                    Misfit::Wrong(cause) => fault(definition, cause),
                    Misfit::NotOnChip(cause) => Fault {
                        is_missing: true,
                        ..fault(definition, cause)
                    },
                })?;
                Ok(Counter {
                    size,
                    depth,
                    ..counter(Kind::Derived(bound), shape)
                })
            }
            Body::Event {
                block,
                id,
                source,
                adds_up_previous,
            } => {
                let absent = || {
                    fault(
                        definition,
                        format!("{} has no {block} block", self.inherited.target),
                    )
                };
                let shape = Shape::of_block(self.inherited.block(block).ok_or_else(absent)?);
                let known = source
                    .as_ref()
                    .and_then(|name| self.inherited.sources.get(name));
                let cited = known.map(|it| &it.title).or(source.as_ref());
                let event = Event {
                    block: block.clone(),
                    id: *id,
                    source: cited.map_or_else(|| definition.place.to_string(), String::clone),
                    inherited: known.is_some_and(|source| !source.covers_target),
                    adds_up_previous: *adds_up_previous,
                };
                Ok(counter(Kind::Basic(event), shape))
            }
        }
    }

    /// Resolves all that `formula` names, and returns its size and depth.
    fn resolve_operands(
        &mut self,
        owner: &Definition,
        formula: &Expr,
    ) -> Result<(usize, usize), Fault> {
        let (mut size, mut depth, mut operands) = (0, 0, Vec::new());
        formula.walk(&mut |node| {
            size += 1;
            match node {
                Expr::Variable(name) => operands.push(format!("${name}")),
                _ => operands.extend(node.name().map(str::to_owned)),
            }
        });
        for name in operands {
            let operand = self.operand(owner, &name)?;
            (size, depth) = (size + operand.size, depth.max(operand.depth + 1));
        }
        match (size, depth) {
            (_, DEPTH_LIMIT..) => Err(too_deep(owner)),
            (SIZE_LIMIT.., _) => Err(fault(
                owner,
                format!("written out, it has over {SIZE_LIMIT} terms"),
            )),
            within => Ok(within),
        }
    }

    fn operand(&mut self, owner: &Definition, name: &str) -> Result<&Counter, Fault> {
        let through = |rest: &[String], cause: &str, is_missing| {
            let mut fault = Fault {
                is_missing,
                ..fault(owner, cause)
            };
            fault.chain.extend(rest.iter().take(DEPTH_LIMIT).cloned());
            fault
        };
        let Some(definition) = self.inherited.definitions.get(name) else {
            // Finding out why reads every built-in file, so it is done only for what gets reported.
            let cause = match owner.body {
                Body::Formula(_, Dialect::Portable) => {
                    lookup::not_defined(name, &self.inherited.target)
                }
                _ => lookup::why_missing(name, &self.inherited.target, &self.inherited.blocks),
            };
            return Err(through(&[name.to_owned()], &cause, true));
        };
        if let Some(start) = self.open.iter().position(|open| *open == name) {
            let cycle: Vec<String> = self.open[start..]
                .iter()
                .map(|&name| name.to_owned())
                .collect();
            return Err(through(&cycle, "it is defined through itself", false));
        }
        if self.open.len() > DEPTH_LIMIT {
            return Err(too_deep(owner));
        }
        self.visit(definition);
        self.done.counters.get(name).ok_or_else(|| {
            let inner = &self.done.unresolved[name];
            let mut fault = through(&inner.chain, &inner.cause, inner.is_missing);
            // In a cycle, once round is enough.
            if let Some(again) = inner.chain.iter().position(|name| *name == owner.name) {
                fault.chain.truncate(again + 2);
            }
            fault
        })
    }

    /// All of the formula's operands must be resolved.
    fn bind(&self, formula: &Expr, dialect: Dialect) -> Expr {
        let counters = &self.done.counters;
        formula.clone().rewrite(&mut |node| match &node {
            Expr::Variable(name) => counters[&format!("${name}")]
                .formula()
                .cloned()
                .unwrap_or(node),
            // A scale that this target binds to 1 would only clutter the listing.
            Expr::Binary(Operator::Multiply, left, right) if **right == Expr::Number(1.0) => {
                (**left).clone()
            }
            Expr::Name(name) if dialect == Dialect::Legacy && counters[name].event().is_some() => {
                Expr::Reduce(Reduction::Sum, Box::new(node), Vec::new())
            }
            _ => node,
        })
    }
}
