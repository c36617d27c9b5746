//! Definitions as they stand in files, before they are resolved for a target.

pub(crate) mod builtin;
pub(crate) mod glossary;
mod legacy;
mod native;
mod user;
mod yaml;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::expr::{Expr, SyntaxError};
use crate::xml::{Element, Place};

pub(crate) use user::ForeignFile;
pub use user::{LoadError, UserDefinitions};

/// What one `<target>` or `<family>` adds to its base.
#[derive(Debug)]
pub(crate) struct Layer {
    pub name: String,
    pub base: Option<String>,
    pub title: Option<String>,
    pub is_target: bool,
    pub place: Place,
    /// `<source>`, `<hardware>`, `<block>` and `<note>`, which merge attribute by attribute.
    pub settings: Vec<Element>,
    pub definitions: Vec<Arc<Definition>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Definition {
    /// A variable's name keeps its dollar sign, so that it shares one table with the counters.
    pub name: String,
    pub body: Body,
    pub description: String,
    pub unit: Option<String>,
    pub doubt: Option<String>,
    pub place: Place,
}

#[derive(Debug, Clone)]
pub(crate) enum Body {
    Constant,
    Event {
        block: String,
        id: u32,
        source: Option<String>,
        adds_up_previous: bool,
    },
    Formula(Result<Expr, SyntaxError>, Dialect),
    /// An entry that makes no sense, in a file whose other entries do.
    Invalid(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Must resolve on every target that inherits it.
    Strict,
    /// Exists wherever all that it names exists.
    Portable,
    /// A bare event stands for its total.
    Legacy,
}

impl Definition {
    pub(crate) fn new(name: &str, body: Body, description: &str, place: &Place) -> Self {
        let body = match is_name(name.strip_prefix('$').unwrap_or(name)) {
            true => body,
            false => Body::Invalid("a name is made of letters, digits and '_'".into()),
        };
        Self {
            name: name.to_owned(),
            body,
            description: crate::xml::single_spaced(description),
            unit: None,
            doubt: None,
            place: place.clone(),
        }
    }
}

fn is_name(text: &str) -> bool {
    let word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    text.bytes().all(word) && text.starts_with(|first: char| !first.is_ascii_digit())
}

impl Body {
    /// Both of AMD's formats give either a formula, or a block and an event.
    fn from_fields(
        formula: Option<&str>,
        block: Option<&str>,
        event: Option<&str>,
        dialect: Dialect,
    ) -> Self {
        let [formula, block, event] = [formula, block, event]
            .map(|field| field.map(str::trim).filter(|text| !text.is_empty()));
        match (formula, block, event) {
            (Some(formula), None, None) => Self::Formula(formula.parse(), dialect),
            (None, Some(block), Some(event)) => match event_id(event) {
                Some(id) => Self::Event {
                    block: block.to_ascii_uppercase(),
                    id,
                    source: None,
                    adds_up_previous: false,
                },
                None => Self::Invalid(format!("the event {event:?} is not a whole number")),
            },
            _ => Self::Invalid("it needs either an expression, or a block and an event".into()),
        }
    }
}

fn event_id(text: &str) -> Option<u32> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// A file in one of AMD's formats: definitions by the name of their section or architecture.
type Sections = BTreeMap<String, Section>;

#[derive(Debug, Default)]
struct Section {
    bases: Vec<String>,
    definitions: Vec<Arc<Definition>>,
}
