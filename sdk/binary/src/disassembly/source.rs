//! The text of the lines that a kernel was compiled from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use rocprof_events::Place;

/// Debug information can name any file, and only source code is to end up in a trace.
const EXTENSIONS: &str =
    "c cc cl cpp cu cuh cxx f f90 h hh hip hpp hxx inc inl ipp jl mlir py s tcc";
const FILE_BYTES: u64 = 16 << 20;
const LINE_CHARS: usize = 300;
/// Two compiled lines that are no further apart are shown with the lines between them.
const GAP_LINES: u32 = 4;

pub fn is_source_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS
        .split(' ')
        .any(|known| extension.eq_ignore_ascii_case(known))
        && path
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() <= FILE_BYTES)
}

/// These lines of a file's contents, and the short gaps between them.
pub fn read_lines(contents: &[u8], lines: &BTreeSet<u32>) -> BTreeMap<u32, String> {
    let is_wanted = |line: u32| {
        let around = lines
            .range(..=line)
            .next_back()
            .zip(lines.range(line..).next());
        around.is_some_and(|(before, after)| after - before <= GAP_LINES)
    };
    let text = String::from_utf8_lossy(contents);
    let wanted = (1..).zip(text.lines()).filter(|&(line, _)| is_wanted(line));
    wanted
        .map(|(line, text)| {
            (
                line,
                text.trim_end()
                    .replace('\t', "    ")
                    .chars()
                    .take(LINE_CHARS)
                    .collect(),
            )
        })
        .collect()
}

/// Leaves out the files that have changed since they were compiled.
pub(super) fn snapshot(
    places: &[Place],
    checksums: &HashMap<String, Vec<[u8; 16]>>,
) -> BTreeMap<String, BTreeMap<u32, String>> {
    let mut files: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for place in places {
        files.entry(&place.file).or_default().insert(place.line);
    }
    let read = |(file, lines): (&str, BTreeSet<u32>)| {
        let path = Some(Path::new(file)).filter(|path| is_source_file(path))?;
        let (contents, compiled) = (
            fs::read(path).ok()?,
            checksums.get(path.file_name()?.to_str()?),
        );
        let is_same = compiled.is_none_or(|compiled| compiled.contains(&md5::compute(&contents).0));
        is_same.then(|| (file.to_owned(), read_lines(&contents, &lines)))
    };
    files.into_iter().filter_map(read).collect()
}
