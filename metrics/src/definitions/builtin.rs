//! The files of `definitions/`. Each is read when first needed, so one target costs only its lineage.

use std::sync::OnceLock;

use super::{Layer, native};

/// Paths and contents.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

static LAYERS: [OnceLock<Layer>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];

fn stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.trim_end_matches(".xml")
}

fn load(index: usize) -> &'static Layer {
    LAYERS[index].get_or_init(|| {
        let (path, text) = FILES[index];
        // The tests read every built-in file.
        let layers = native::read(path, text).unwrap_or_else(|error| panic!("{error}"));
        let layer = layers.into_iter().find(|layer| layer.name == stem(path));
        layer.unwrap_or_else(|| panic!("{path} must define {}", stem(path)))
    })
}

pub(crate) fn layer(name: &str) -> Option<&'static Layer> {
    FILES
        .iter()
        .position(|(path, _)| stem(path) == name)
        .map(load)
}

pub(crate) fn layers() -> impl Iterator<Item = &'static Layer> {
    (0..FILES.len()).map(load)
}

/// The gfx targets that have built-in definitions, oldest first.
pub fn targets() -> Vec<&'static str> {
    let paths = FILES.iter().filter(|(path, _)| path.contains("/targets/"));
    let mut names: Vec<&str> = paths.map(|(path, _)| stem(path)).collect();
    names.sort_by_key(|name| (name.len(), *name));
    names
}
