//! Our own XML dialect.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Body, Definition, Dialect, Layer};
use crate::xml::{self, Element, ReadError};

const VERSION: u32 = 1;

/// A file is one `<target>` or `<family>`, or several inside `<definitions>`.
pub(super) fn read(file: &str, text: &str) -> Result<Vec<Layer>, ReadError> {
    let root = xml::parse(file, text)?;
    if let Some(version) = root.parsed::<u32>("version")?.filter(|&v| v > VERSION) {
        let message = format!("version {version} of the dialect needs a later release");
        return Err(root.place.error(message));
    }
    if root.name != "definitions" {
        return Ok(vec![layer(root)?]);
    }
    root.allow(&["version"])?;
    root.children.into_iter().map(layer).collect()
}

fn layer(element: Element) -> Result<Layer, ReadError> {
    if !["target", "family"].contains(&element.name.as_str()) {
        let message = format!("expected <target> or <family>, found <{}>", element.name);
        return Err(element.place.error(message));
    }
    element.allow(&["name", "base", "title", "version"])?;
    let mut layer = Layer {
        name: element.require("name")?.trim().to_ascii_lowercase(),
        base: element
            .get("base")
            .map(|base| base.trim().to_ascii_lowercase()),
        title: element.get("title").map(str::to_owned),
        is_target: element.name == "target",
        place: element.place,
        settings: Vec::new(),
        definitions: Vec::new(),
    };
    let mut definitions = Vec::new();
    for child in element.children {
        match child.name.as_str() {
            "source" | "hardware" | "block" | "note" => layer.settings.push(child),
            "events" => definitions.extend(events(&child)?),
            _ => definitions.push(definition(&child)?),
        }
    }
    refuse_repeats(&definitions)?;
    layer.definitions = definitions.into_iter().map(Arc::new).collect();
    Ok(layer)
}

fn refuse_repeats(definitions: &[Definition]) -> Result<(), ReadError> {
    let mut lines = BTreeMap::new();
    for Definition { name, place, .. } in definitions {
        if let Some(first) = lines.insert(name, place.line) {
            return Err(place.error(format!("{name} is already defined on line {first}")));
        }
    }
    Ok(())
}

fn definition(element: &Element) -> Result<Definition, ReadError> {
    let dialect = match element.name.as_str() {
        "metric" => Dialect::Strict,
        "portable" => Dialect::Portable,
        "constant" => {
            element.allow(&["name", "unit"])?;
            return described(element, Body::Constant);
        }
        "bind" => {
            element.allow(&["name"])?;
            let name = format!("${}", element.require("name")?);
            // What cannot be bound is the fault of the metrics that need it, if any do.
            let body = Body::Formula(element.text.parse(), Dialect::Portable);
            return Ok(Definition::new(&name, body, "", &element.place));
        }
        _ => return Err(element.unexpected()),
    };
    element.allow(&["name", "expr", "unit", "doubt"])?;
    let formula = element.require("expr")?.parse();
    described(element, Body::Formula(formula, dialect))
}

fn described(element: &Element, body: Body) -> Result<Definition, ReadError> {
    if let Some(child) = element.children.first() {
        return Err(child.unexpected());
    }
    let name = element.require("name")?.trim();
    Ok(Definition {
        unit: element.get("unit").map(str::to_owned),
        doubt: element.get("doubt").map(xml::single_spaced),
        ..Definition::new(name, body, &element.text, &element.place)
    })
}

fn events(group: &Element) -> Result<Vec<Definition>, ReadError> {
    group.allow(&["block", "source", "doubt"])?;
    let event = |element: &Element| {
        if element.name != "event" {
            return Err(element.unexpected());
        }
        element.allow(&["name", "id", "unit", "doubt", "adds-up-previous"])?;
        let body = Body::Event {
            block: group.require("block")?.to_owned(),
            id: element.required("id")?,
            source: group.get("source").map(str::to_owned),
            adds_up_previous: element.parsed("adds-up-previous")?.unwrap_or(false),
        };
        let mut definition = described(element, body)?;
        let shared_doubt = || group.get("doubt").map(xml::single_spaced);
        definition.doubt = definition.doubt.or_else(shared_doubt);
        Ok(definition)
    };
    group.children.iter().map(event).collect()
}
