//! Reads well-formed XML into a small tree whose errors name the file and the line.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

const NESTING_LIMIT: usize = 32;

/// A line of a definitions file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: usize,
}

impl Place {
    pub fn error(&self, message: impl Into<String>) -> ReadError {
        ReadError {
            place: self.clone(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// A definitions file cannot be read at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ReadError {
    pub place: Place,
    pub message: String,
}

#[derive(Debug, Clone)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    /// The element's own text, with each run of white space as one space.
    pub text: String,
    pub children: Vec<Element>,
    pub place: Place,
}

impl Element {
    pub fn get(&self, attribute: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(name, _)| name == attribute);
        found.map(|(_, value)| value.as_str())
    }

    pub fn require(&self, attribute: &str) -> Result<&str, ReadError> {
        self.get(attribute).ok_or_else(|| self.lacks(attribute))
    }

    /// An attribute as a number or the like, if it is there.
    pub fn parsed<T: FromStr>(&self, attribute: &str) -> Result<Option<T>, ReadError> {
        let parse = |value: &str| {
            let invalid = || format!("{attribute}={value:?} is not valid in <{}>", self.name);
            value
                .trim()
                .parse()
                .map_err(|_| self.place.error(invalid()))
        };
        self.get(attribute).map(parse).transpose()
    }

    pub fn required<T: FromStr>(&self, attribute: &str) -> Result<T, ReadError> {
        self.parsed(attribute)?.ok_or_else(|| self.lacks(attribute))
    }

    /// Refuses other attributes than these, so that a misspelt one is not silently ignored.
    pub fn allow(&self, known: &[&str]) -> Result<(), ReadError> {
        let mut names = self.attributes.iter().map(|(name, _)| name.as_str());
        match names.find(|name| !known.contains(name)) {
            None => Ok(()),
            Some(name) => Err(self.place.error(format!(
                "<{}> has no attribute {name:?} (it takes {})",
                self.name,
                known.join(", ")
            ))),
        }
    }

    /// The error for an element that does not belong where it stands.
    pub fn unexpected(&self) -> ReadError {
        let message = format!("<{}> is not expected here", self.name);
        self.place.error(message)
    }

    fn lacks(&self, attribute: &str) -> ReadError {
        let message = format!("<{}> needs the attribute {attribute:?}", self.name);
        self.place.error(message)
    }
}

/// Turns growing byte offsets into lines without counting from the top each time.
pub(crate) struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    place: Place,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(file: &str, text: &'a str) -> Self {
        let file = file.into();
        Self {
            text: text.as_bytes(),
            offset: 0,
            place: Place { file, line: 1 },
        }
    }

    pub(crate) fn at(&mut self, offset: usize) -> Place {
        let offset = offset.clamp(self.offset, self.text.len());
        let passed = &self.text[self.offset..offset];
        self.place.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.offset = offset;
        self.place.clone()
    }
}

/// The root element of `text`. `file` names it in errors.
pub fn parse(file: &str, text: &str) -> Result<Element, ReadError> {
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut lines = Lines::new(file, text);
    let mut open: Vec<Element> = Vec::new();
    let mut root = None;
    loop {
        let place = lines.at(reader.buffer_position() as usize);
        let event = reader.read_event();
        match event.map_err(|error| place.error(error.to_string()))? {
            Event::Start(_) if root.is_some() => return Err(place.error("a second root element")),
            Event::Start(_) if open.len() == NESTING_LIMIT => {
                return Err(place.error(format!("nested more than {NESTING_LIMIT} deep")));
            }
            Event::Start(tag) => open.push(element(&tag, place)?),
            Event::End(_) => match (open.pop().map(tidied), open.last_mut()) {
                (Some(child), Some(parent)) => parent.children.push(child),
                (outermost, _) => root = outermost,
            },
            Event::Text(text) => append(&mut open, &text, &place)?,
            Event::CData(text) => append(&mut open, &text, &place)?,
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                let text = escape::unescape(&reference);
                let text = text.map_err(|error| place.error(error.to_string()))?;
                append(&mut open, &text, &place)?;
            }
            Event::Eof => {
                return root.ok_or_else(|| match open.last() {
                    Some(last) => last.place.error(format!("<{}> is never closed", last.name)),
                    None => place.error("no element in the file"),
                });
            }
            _ => {}
        }
    }
}

fn element(tag: &BytesStart<'_>, place: Place) -> Result<Element, ReadError> {
    let read = || -> Result<_, quick_xml::Error> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.0.to_owned(), value.into_owned()));
        }
        Ok(attributes)
    };
    Ok(Element {
        name: tag.name().0.to_owned(),
        attributes: read().map_err(|error| place.error(error.to_string()))?,
        text: String::new(),
        children: Vec::new(),
        place,
    })
}

fn append(open: &mut [Element], text: &str, place: &Place) -> Result<(), ReadError> {
    match open.last_mut() {
        Some(element) => element.text.push_str(text),
        None if text.trim().is_empty() => {}
        None => return Err(place.error("text outside the root element")),
    }
    Ok(())
}

fn tidied(mut element: Element) -> Element {
    element.text = single_spaced(&element.text);
    element
}

pub(crate) fn single_spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        spaced.extend([word, " "]);
    }
    spaced.pop();
    spaced
}
