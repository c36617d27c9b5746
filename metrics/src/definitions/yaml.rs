//! The YAML of rocprofiler-sdk, in the layouts of ROCm 7 and of ROCm 6.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use yaml_rust2::parser::{Event, Parser};

use super::{Body, Definition, Dialect, Sections};
use crate::xml::{Place, ReadError};

const NESTING_LIMIT: usize = 32;
/// Nodes, with each alias counted in full. AMD's whole file has about 20,000.
const NODE_LIMIT: usize = 2_000_000;

pub(super) fn read(file: &str, text: &str) -> Result<Sections, ReadError> {
    let root = parse(file, text)?;
    let mut sections = Sections::new();
    match root.get("rocprofiler-sdk") {
        Some(sdk) => read_list(sdk, &mut sections)?,
        None => read_map(&root, &mut sections)?,
    }
    Ok(sections)
}

/// ROCm 7: a list of counters, each with a list of definitions.
fn read_list(sdk: &Node, sections: &mut Sections) -> Result<(), ReadError> {
    if let Some(version) = sdk.get("counters-schema-version")
        && version.text() != Some("1")
    {
        return Err(version
            .place
            .error("only counters-schema-version 1 is known"));
    }
    for counter in sdk.require("counters")?.items() {
        let name = counter.require("name")?;
        for variant in counter.require("definitions")?.items() {
            let targets = variant.require("architectures")?.items();
            add(
                sections,
                name,
                counter,
                variant,
                targets.into_iter().filter_map(Node::text),
            );
        }
    }
    Ok(())
}

/// ROCm 6: a map from names to counters, whose architectures are keys such as `gfx90a/gfx942`.
fn read_map(root: &Node, sections: &mut Sections) -> Result<(), ReadError> {
    let unknown = "expected 'rocprofiler-sdk:', or counters that each have 'architectures:'";
    if root.pairs().is_empty() {
        return Err(root.place.error(unknown));
    }
    for [name, counter] in root.pairs() {
        if name.text() == Some("schema-version") {
            continue;
        }
        let variants = counter.get("architectures");
        for [targets, variant] in variants.ok_or_else(|| name.place.error(unknown))?.pairs() {
            let targets = targets.text().unwrap_or_default().split('/');
            add(sections, name, counter, variant, targets);
        }
    }
    Ok(())
}

fn add<'a>(
    sections: &mut Sections,
    name: &Node,
    counter: &Node,
    variant: &Node,
    targets: impl Iterator<Item = &'a str>,
) {
    let [formula, block, event] = ["expression", "block", "event"].map(|key| variant.get(key));
    let place = &formula.or(event).unwrap_or(name).place;
    let [formula, block, event] = [formula, block, event].map(|field| field?.text());
    let body = Body::from_fields(formula, block, event, Dialect::Strict);
    let description = counter.get("description").and_then(Node::text);
    let name = name.text().unwrap_or_default();
    let definition = Arc::new(Definition::new(
        name,
        body,
        description.unwrap_or_default(),
        place,
    ));
    for target in targets {
        let section = sections.entry(target.trim().to_ascii_lowercase());
        section
            .or_default()
            .definitions
            .push(Arc::clone(&definition));
    }
}

/// The library's own tree forgets lines, and copies what an alias names without any limit.
struct Node {
    content: Content,
    /// This node and all below it.
    size: usize,
    place: Place,
}

enum Content {
    Text(String),
    List(Vec<Rc<Node>>),
    /// Keys and values in turn.
    Map(Vec<Rc<Node>>),
}

impl Node {
    fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list. Anything else but an empty value counts as a list of one.
    fn items(&self) -> Vec<&Self> {
        match &self.content {
            Content::List(items) => items.iter().map(Rc::as_ref).collect(),
            Content::Text(text) if text.is_empty() || text == "~" => Vec::new(),
            _ => vec![self],
        }
    }

    fn pairs(&self) -> &[[Rc<Self>; 2]] {
        match &self.content {
            Content::Map(nodes) => nodes.as_chunks().0,
            _ => &[],
        }
    }

    fn get(&self, key: &str) -> Option<&Self> {
        let own = |key| {
            self.pairs()
                .iter()
                .find(|[name, _]| name.text() == Some(key))
        };
        match own(key) {
            Some([_, value]) => Some(value),
            None => own("<<")?[1]
                .items()
                .into_iter()
                .find_map(|merged| merged.get(key)),
        }
    }

    fn require(&self, key: &str) -> Result<&Self, ReadError> {
        let missing = || self.place.error(format!("'{key}:' is missing here"));
        self.get(key).ok_or_else(missing)
    }
}

struct Builder<'a> {
    parser: Parser<std::str::Chars<'a>>,
    file: Arc<str>,
    /// With each node, its height.
    anchors: BTreeMap<usize, (Rc<Node>, usize)>,
}

fn parse(file: &str, text: &str) -> Result<Rc<Node>, ReadError> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        file: file.into(),
        anchors: BTreeMap::new(),
    };
    let root = builder.node(0)?;
    let (root, _) = root.ok_or_else(|| builder.place(1).error("the file holds no definitions"))?;
    match builder.node(0)? {
        Some((next, _)) if !next.items().is_empty() => {
            Err(next.place.error("a second YAML document"))
        }
        _ => Ok(root),
    }
}

impl Builder<'_> {
    fn place(&self, line: usize) -> Place {
        let file = Arc::clone(&self.file);
        Place { file, line }
    }

    fn event(&mut self) -> Result<(Event, Place), ReadError> {
        loop {
            match self.parser.next_token() {
                Ok((Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _)) => {}
                Ok((event, marker)) => return Ok((event, self.place(marker.line()))),
                Err(error) => return Err(self.place(error.marker().line()).error(error.info())),
            }
        }
    }

    /// The next node and its height, or `None` at the end of what holds it.
    fn node(&mut self, depth: usize) -> Result<Option<(Rc<Node>, usize)>, ReadError> {
        let (event, place) = self.event()?;
        let too_deep = || place.error(format!("nested more than {NESTING_LIMIT} deep"));
        let (anchor, content, size, height) = match event {
            Event::Alias(anchor) => {
                return match self.anchors.get(&anchor) {
                    Some((_, height)) if depth + height > NESTING_LIMIT => Err(too_deep()),
                    Some(named) => Ok(Some(named.clone())),
                    None => Err(place.error("an alias inside what it names")),
                };
            }
            Event::Scalar(text, _, anchor, _) => (anchor, Content::Text(text), 1, 0),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if depth == NESTING_LIMIT {
                    return Err(too_deep());
                }
                let (mut nodes, mut size, mut height) = (Vec::new(), 1, 1);
                while let Some((node, below)) = self.node(depth + 1)? {
                    (size, height) = (size + node.size, height.max(below + 1));
                    if size > NODE_LIMIT {
                        return Err(place.error(format!("more than {NODE_LIMIT} values")));
                    }
                    nodes.push(node);
                }
                match event {
                    Event::MappingStart(..) => (anchor, Content::Map(nodes), size, height),
                    _ => (anchor, Content::List(nodes), size, height),
                }
            }
            _ => return Ok(None),
        };
        let built = (
            Rc::new(Node {
                content,
                size,
                place,
            }),
            height,
        );
        self.anchors.insert(anchor, built.clone());
        Ok(Some(built))
    }
}
