//! The `metrics.xml` of the old rocprof, which only looks like XML: it has no root, takes `#`
//! comments and `#include` lines, and leaves most values unquoted.

use std::sync::Arc;

use super::{Body, Definition, Dialect, Sections};
use crate::xml::{Lines, Place, ReadError};

/// Adds a file's sections to `sections`, and returns the files that it includes.
pub(super) fn read(
    file: &str,
    text: &str,
    sections: &mut Sections,
) -> Result<Vec<(String, Place)>, ReadError> {
    let mut scanner = Scanner {
        rest: text,
        length: text.len(),
        lines: Lines::new(file, text),
        includes: Vec::new(),
    };
    let mut open: Option<Tag<'_>> = None;
    while let Some(tag) = scanner.tag()? {
        match (&open, tag.name) {
            (Some(_), "/metric") => {}
            (Some(section), "metric") => {
                let section = sections.entry(section.name.to_owned()).or_default();
                section.definitions.push(Arc::new(tag.metric()?));
            }
            (Some(section), name) if name.strip_prefix('/') == Some(section.name) => open = None,
            (None, name) if name != "metric" && !name.starts_with('/') => {
                let section = sections.entry(name.to_owned()).or_default();
                section.bases.extend(tag.get("base").map(str::to_owned));
                open = (!tag.is_empty).then_some(tag);
            }
            (Some(section), name) => {
                let message = format!("expected <metric> or </{}>, found <{name}>", section.name);
                return Err(tag.place.error(message));
            }
            (None, name) => {
                let message = format!("expected a section such as <gfx90a>, found <{name}>");
                return Err(tag.place.error(message));
            }
        }
    }
    match open {
        Some(tag) => Err(tag.place.error(format!("<{}> is never closed", tag.name))),
        None => Ok(scanner.includes),
    }
}

struct Tag<'a> {
    /// With its slash, if it is an end tag.
    name: &'a str,
    attributes: Vec<(&'a str, &'a str)>,
    /// Written `<name/>`.
    is_empty: bool,
    place: Place,
}

impl Tag<'_> {
    fn get(&self, attribute: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(name, _)| *name == attribute);
        found.map(|(_, value)| *value)
    }

    fn metric(&self) -> Result<Definition, ReadError> {
        let name = self.get("name");
        let name = name.ok_or_else(|| self.place.error("<metric> needs a name"))?;
        let [formula, block, event] = ["expr", "block", "event"].map(|field| self.get(field));
        let body = Body::from_fields(formula, block, event, Dialect::Legacy);
        let description = self.get("descr").unwrap_or_default();
        Ok(Definition::new(name, body, description, &self.place))
    }
}

struct Scanner<'a> {
    rest: &'a str,
    length: usize,
    lines: Lines<'a>,
    includes: Vec<(String, Place)>,
}

impl<'a> Scanner<'a> {
    fn place(&mut self) -> Place {
        self.lines.at(self.length - self.rest.len())
    }

    fn accept(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take(&mut self, length: Option<usize>) -> &'a str {
        let (taken, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn through(&mut self, end: &str) -> Result<&'a str, ReadError> {
        let place = self.place();
        let taken = self.take(self.rest.find(end));
        match self.accept(end) {
            true => Ok(taken),
            false => Err(place.error(format!("the closing {end} is missing"))),
        }
    }

    /// Up to white space, the end of the tag, a comment or one of `also`.
    fn word(&mut self, also: &str) -> &'a str {
        let ends = |c: char| c.is_whitespace() || c == '>' || c == '#' || also.contains(c);
        let end = self.rest.find(ends);
        let closes =
            |&end: &usize| self.rest[..end].ends_with('/') && self.rest[end..].starts_with('>');
        self.take(end.filter(closes).map(|end| end - 1).or(end))
    }

    fn skip_blanks(&mut self) -> Result<(), ReadError> {
        loop {
            self.rest = self.rest.trim_start();
            if self.accept("<!--") {
                self.through("-->")?;
            } else if self.accept("<?") {
                self.through("?>")?;
            } else if self.accept("#") {
                let place = self.place();
                let line = self.take(self.rest.find('\n'));
                let included = line.strip_prefix("include").map(str::trim_start);
                let quoted = included.and_then(|rest| rest.strip_prefix('"')?.split_once('"'));
                self.includes
                    .extend(quoted.map(|(file, _)| (file.to_owned(), place)));
            } else {
                return Ok(());
            }
        }
    }

    fn expected(&mut self, what: &str) -> ReadError {
        let found: String = self
            .rest
            .chars()
            .take_while(|&c| c != '\n')
            .take(30)
            .collect();
        self.place()
            .error(format!("expected {what}, found {found:?}"))
    }

    fn tag(&mut self) -> Result<Option<Tag<'a>>, ReadError> {
        self.skip_blanks()?;
        if self.rest.is_empty() {
            return Ok(None);
        }
        let place = self.place();
        if !self.accept("<") {
            return Err(self.expected("a tag"));
        }
        let name = self.word("");
        let mut attributes = Vec::new();
        loop {
            self.skip_blanks()?;
            let is_empty = self.accept("/>");
            if is_empty || self.accept(">") {
                return Ok(Some(Tag {
                    name,
                    attributes,
                    is_empty,
                    place,
                }));
            }
            attributes.push(self.attribute()?);
        }
    }

    fn attribute(&mut self) -> Result<(&'a str, &'a str), ReadError> {
        let start = self.rest;
        let name = self.word("=");
        self.rest = self.rest.trim_start();
        if !self.accept("=") {
            self.rest = start;
            return Err(self.expected("name=value (quote a formula that holds spaces)"));
        }
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        match ["\"", "'"].into_iter().find(|quote| self.accept(quote)) {
            Some(quote) => Ok((name, self.through(quote)?)),
            None => Ok((name, self.word(""))),
        }
    }
}
