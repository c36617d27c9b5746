//! One resolved name.

use std::sync::{Arc, OnceLock};

use super::shape::Shape;
use crate::definitions::Definition;
use crate::definitions::glossary::{self, About};
use crate::expr::{Dimension, Expr};
use crate::xml::Place;

#[derive(Debug)]
pub struct Counter {
    pub(super) definition: Arc<Definition>,
    pub(super) kind: Kind,
    pub(super) shape: Shape,
    /// The nodes of the formula and of all that it names.
    pub(super) size: usize,
    /// The longest chain of definitions from this one down.
    pub(super) depth: usize,
    pub(super) about: OnceLock<About>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// An event that the hardware counts.
    Basic(Event),
    /// A formula, with the target's variables bound.
    Derived(Expr),
    /// A property of the device.
    Constant,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    pub block: String,
    pub id: u32,
    /// Where the id came from.
    pub source: String,
    /// The source does not speak of this target, which has the id from a relative.
    pub inherited: bool,
    /// It adds up whichever event has the slot before it, as `SQ_ACCUM_PREV` does.
    pub adds_up_previous: bool,
}

impl Kind {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Basic(_) => "basic",
            Self::Derived(_) => "derived",
            Self::Constant => "constant",
        }
    }
}

impl Counter {
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn event(&self) -> Option<&Event> {
        match &self.kind {
            Kind::Basic(event) => Some(event),
            _ => None,
        }
    }

    pub fn formula(&self) -> Option<&Expr> {
        match &self.kind {
            Kind::Derived(formula) => Some(formula),
            _ => None,
        }
    }

    pub fn description(&self) -> &str {
        match self.definition.description.as_str() {
            "" => &self.about().description,
            own => own,
        }
    }

    /// Empty if the definition gives none.
    pub fn unit(&self) -> &str {
        self.definition
            .unit
            .as_ref()
            .unwrap_or_else(|| &self.about().unit)
    }

    /// Why this event id or formula itself may be wrong.
    pub fn doubt(&self) -> Option<&str> {
        self.definition.doubt.as_deref()
    }

    pub fn place(&self) -> &Place {
        &self.definition.place
    }

    /// The axes along which it has a value for each unit. None, if it is one number.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.shape.dimensions
    }

    fn about(&self) -> &About {
        let total = || {
            let mut about = glossary::about(self.name().strip_suffix("_sum")?)?;
            about.description += " Summed over the whole GPU.";
            Some(about)
        };
        self.about.get_or_init(|| {
            glossary::about(self.name())
                .or_else(total)
                .unwrap_or_default()
        })
    }
}
