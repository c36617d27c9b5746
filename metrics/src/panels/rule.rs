//! Rules, which turn values into advice.

use crate::expr::Expr;
use crate::xml::{Element, ReadError};

use super::read::formula;

#[derive(Debug, Clone)]
pub struct Rule {
    /// Stable, for programs to look for.
    pub name: String,
    pub kind: RuleKind,
    pub title: String,
    pub condition: Expr,
    /// Roughly the share of the time that it concerns, from 0 to 1.
    pub stake: Expr,
    pub message: Vec<Piece>,
    pub advice: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuleKind {
    /// What sets the pace.
    Limit,
    /// Work or waiting that could be avoided.
    Waste,
}

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    /// `{name}`: a variable's value with its unit.
    Value(String),
}

impl Rule {
    /// Reads a `<rule>` element.
    pub fn read(element: &Element) -> Result<Self, ReadError> {
        element.allow(&["name", "kind", "title", "when", "stake", "only", "except"])?;
        let kind = match element.require("kind")? {
            "limit" => RuleKind::Limit,
            "waste" => RuleKind::Waste,
            _ => return Err(element.place.error("kind must be \"limit\" or \"waste\"")),
        };
        let (message, advice) = match &element.children[..] {
            [first, second] if first.name == "message" && second.name == "advice" => {
                (first, second)
            }
            _ => {
                return Err(element
                    .place
                    .error("a rule holds a <message> and then an <advice>"));
            }
        };
        Ok(Self {
            name: element.required("name")?,
            kind,
            title: element.required("title")?,
            condition: formula(element, "when")?,
            stake: formula(element, "stake")?,
            message: pieces(message)?,
            advice: advice.text.clone(),
        })
    }
}

fn pieces(message: &Element) -> Result<Vec<Piece>, ReadError> {
    let (mut pieces, mut rest) = (Vec::new(), message.text.as_str());
    while let Some((text, after)) = rest.split_once('{') {
        let unclosed = || message.place.error("a { is never closed");
        let (name, after) = after.split_once('}').ok_or_else(unclosed)?;
        pieces.extend([Piece::Text(text.to_owned()), Piece::Value(name.to_owned())]);
        rest = after;
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}
