//! Triton's cache: a bare `.hsaco` for each kernel, beside a JSON file that says how it is launched.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

const EXTENSION: &str = "hsaco";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
pub(super) struct Launch {
    /// The bytes of LDS that the launch adds.
    pub shared: u32,
    pub num_warps: u32,
}

/// `None` unless the file is one of Triton's.
pub(super) fn launch_of(path: &Path) -> anyhow::Result<Option<Launch>> {
    let beside = path.with_extension("json");
    if path.extension() != Some(EXTENSION.as_ref()) || !beside.is_file() {
        return Ok(None);
    }
    let read = || {
        anyhow::Ok(serde_json::from_str(
            fs::read_to_string(&beside)?.trim_start_matches('\u{feff}'),
        )?)
    };
    read().with_context(|| {
        format!(
            "{}, which should be Triton's description of the kernel",
            beside.display()
        )
    })
}

/// Those of a cache, or of one of its entries.
pub(super) fn code_objects(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        paths.extend(
            fs::read_dir(&path)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
        paths.push(path);
    }
    paths.retain(|path| path.extension() == Some(EXTENSION.as_ref()));
    paths.sort();
    Ok(paths)
}
