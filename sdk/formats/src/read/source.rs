//! The files that one reader takes together, and which of a run's several formats is read.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::File;
use super::csv::Table;
use super::identity::{Identity, split_by_run};
use super::names::split_name;
use super::sniff::Kind;
use crate::earlier::KEPT_RECORDING;
use crate::recording::FOLDER_NAME;

#[derive(Debug)]
pub(super) struct Source {
    /// Never empty, and at least one holds events.
    files: Vec<File>,
    /// Left empty where there is no other source to compare it with.
    pub identity: Identity,
    /// It may merge processes that other sources hold, so it is read after them.
    pub is_copy: bool,
    /// It is of a further pass, and adds only counters.
    pub is_repeat: bool,
    /// For processes whose files do not say it themselves.
    pub pass: Option<u32>,
}

impl Deref for Source {
    type Target = [File];

    fn deref(&self) -> &[File] {
        &self.files
    }
}

impl<'a> IntoIterator for &'a Source {
    type Item = &'a File;
    type IntoIter = std::slice::Iter<'a, File>;

    fn into_iter(self) -> Self::IntoIter {
        self.files.iter()
    }
}

/// Makes sources of files. Of those with one prefix, the format that holds most is taken.
///
/// Folders below `root` may name a rank or a pass. `has_others` says that more sources will follow.
pub(super) fn sources(files: Vec<File>, root: Option<&Path>, has_others: bool) -> Vec<Source> {
    let mut by_prefix: BTreeMap<_, Vec<File>> = BTreeMap::new();
    for file in files {
        by_prefix.entry(prefix_of(&file)).or_default().push(file);
    }
    let groups: Vec<Vec<_>> = by_prefix.into_values().map(by_format).collect();
    let is_alone = !has_others && groups.iter().flatten().count() == 1;
    let mut sources = Vec::new();
    for formats in groups {
        let first = sources.len();
        for files in formats {
            let inside = root.and_then(|root| files[0].path.strip_prefix(root).ok());
            let depth = inside.map_or(1, |inside| inside.iter().count().saturating_sub(1));
            let identity = match is_alone {
                true => Identity::default(),
                false => Identity::of(&files, depth),
            };
            // rocprof's own formats have clocks of their own, and cannot be compared.
            let is_other_run = |fuller: &Source| {
                fuller.kind() != Kind::Chrome && fuller.identity.contradicts(&identity)
            };
            if sources[first..].iter().all(is_other_run) {
                sources.push(Source {
                    files,
                    identity,
                    is_copy: false,
                    is_repeat: false,
                    pass: None,
                });
            }
        }
    }
    sources
}

/// The folder and prefix that the files of one process share.
fn prefix_of(file: &File) -> (PathBuf, String) {
    let folder = file.path.parent().unwrap_or(Path::new("")).to_owned();
    match (file.kind, dataset_of(file)) {
        (Kind::Recording, _) => (file.path.clone(), String::new()),
        (Kind::Workload | Kind::Decoded, _) => (folder, "/".to_owned()),
        (_, Some(root)) => {
            let rank = folder.file_name().unwrap_or_default();
            (root.join(rank), split_name(&file.path).0)
        }
        _ => (folder, split_name(&file.path).0),
    }
}

/// A process has the same place in each table of a dataset: `<table>/rank=<n>/<process>.parquet`.
fn dataset_of(file: &File) -> Option<&Path> {
    let partition = file.path.parent()?.file_name()?.as_encoded_bytes();
    let is_part = file.kind == Kind::Parquet && partition.starts_with(b"rank=");
    file.path.ancestors().nth(3).filter(|_| is_part)
}

/// The files of one prefix by their format, the fullest first.
fn by_format(mut files: Vec<File>) -> Vec<Vec<File>> {
    files.retain(|file| file.kind != Kind::Csv(Table::Stats));
    files.sort_by(|a, b| (a.kind, &a.path).cmp(&(b.kind, &b.path)));
    // A file and its packed copy are one.
    files.dedup_by_key(|file| {
        let name = file.path.to_string_lossy();
        crate::open::plain_name(&name).to_owned()
    });
    // The Chrome trace that rocprof writes of a counter run lacks the counters.
    if files.first().is_some_and(|file| file.kind == Kind::Chrome) {
        files.retain(|file| file.kind == Kind::Chrome || file.kind.is_counters());
        return vec![files];
    }
    let formats = files.chunk_by(|a, b| a.kind == b.kind || (a.kind.is_csv() && b.kind.is_csv()));
    let formats = formats.flat_map(|files| split_by_run(files.to_vec()));
    let has_events = |files: &Vec<File>| files.iter().any(|file| file.kind.has_events());
    formats.filter(has_events).collect()
}

impl Source {
    /// Files that are of no run in particular. `None` if there are none.
    pub fn alone(files: Vec<File>) -> Option<Self> {
        (!files.is_empty()).then(|| Self {
            files,
            identity: Identity::default(),
            is_copy: true,
            is_repeat: false,
            pass: None,
        })
    }

    fn first_with_events(&self) -> &File {
        let first = self.files.iter().find(|file| file.kind.has_events());
        first.unwrap_or(&self.files[0])
    }

    pub fn kind(&self) -> Kind {
        self.first_with_events().kind
    }

    pub fn traces_kernels(&self) -> bool {
        self.files.iter().any(|file| file.kind.traces_kernels())
    }

    pub fn has_timeline(&self) -> bool {
        let mut kinds = self.files.iter().map(|file| file.kind);
        kinds.any(|kind| kind.has_events() && !kind.is_counters())
    }

    /// A recording that waits in `.rocprofv3` to be exported, perhaps with a filter.
    pub fn is_unexported(&self) -> bool {
        let holder = self.files[0].path.parent();
        self.kind() == Kind::Recording && holder.is_some_and(|holder| holder.ends_with(FOLDER_NAME))
    }

    /// The shortest path that selects it: a prefix, or else a file or a folder.
    pub fn name(&self) -> PathBuf {
        let file = self.first_with_events();
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let (prefix, has_ending) = split_name(&file.path);
        let prefix = match file.kind {
            Kind::Workload => return file.path.parent().unwrap_or(&file.path).to_owned(),
            Kind::Parquet => return dataset_of(file).unwrap_or(&file.path).to_owned(),
            Kind::Recording => name.strip_suffix(KEPT_RECORDING),
            _ => prefix.strip_suffix('_').filter(|_| has_ending),
        };
        let prefix = prefix.filter(|prefix| !prefix.is_empty());
        file.path.with_file_name(prefix.unwrap_or(&name))
    }
}
