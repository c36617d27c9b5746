//! Describes hardware events by name, from the patterns of `glossary.xml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::xml::{self, Element, ReadError};

struct Glossary {
    /// Each list's words, with their meanings.
    lists: BTreeMap<String, Vec<(String, String)>>,
    entries: Vec<Entry>,
}

struct Entry {
    pattern: String,
    unit: String,
    text: String,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct About {
    pub description: String,
    pub unit: String,
}

static GLOSSARY: LazyLock<Glossary> = LazyLock::new(|| {
    let text = include_str!("../../definitions/glossary.xml");
    // The tests describe every built-in event.
    let glossary = xml::parse("definitions/glossary.xml", text).and_then(Glossary::read);
    glossary.unwrap_or_else(|error| panic!("{error}"))
});

pub(crate) fn about(event: &str) -> Option<About> {
    GLOSSARY.entries.iter().find_map(|entry| {
        let meanings = GLOSSARY.matches(&entry.pattern, event)?;
        let fill = |text: String, (list, meaning)| text.replace(&format!("{{{list}}}"), meaning);
        Some(About {
            description: meanings.into_iter().fold(entry.text.clone(), fill),
            unit: entry.unit.clone(),
        })
    })
}

impl Glossary {
    fn read(root: Element) -> Result<Self, ReadError> {
        let (mut lists, mut entries) = (BTreeMap::new(), Vec::new());
        for element in &root.children {
            let name = element.require("name")?.to_owned();
            match element.name.as_str() {
                "terms" => {
                    let terms = element.children.iter().map(term);
                    lists.insert(name, terms.collect::<Result<_, _>>()?);
                }
                "about" => entries.push(Entry {
                    pattern: name,
                    unit: element.required("unit")?,
                    text: element.text.clone(),
                }),
                _ => return Err(element.unexpected()),
            }
        }
        Ok(Self { lists, entries })
    }

    /// The meaning of the word that stands in `name` for each list of `pattern`.
    fn matches<'a>(&'a self, pattern: &'a str, name: &str) -> Option<Vec<(&'a str, &'a str)>> {
        let Some((literal, rest)) = pattern.split_once('{') else {
            return (pattern == name).then(Vec::new);
        };
        let name = name.strip_prefix(literal)?;
        let (list, rest) = rest.split_once('}')?;
        self.lists.get(list)?.iter().find_map(|(word, meaning)| {
            let mut meanings = self.matches(rest, name.strip_prefix(word)?)?;
            meanings.push((list, meaning));
            Some(meanings)
        })
    }
}

/// A word without a text means itself.
fn term(element: &Element) -> Result<(String, String), ReadError> {
    let word = element.require("word")?;
    let meaning = Some(element.text.as_str()).filter(|text| !text.is_empty());
    Ok((word.to_owned(), meaning.unwrap_or(word).to_owned()))
}
