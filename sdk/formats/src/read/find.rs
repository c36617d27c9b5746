//! Turns the paths that a user gives into sources: one run of each folder, each process once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rocprof_events::Result;

use super::choice::RunChoice;
use super::names::{natural_key, number_after, split_name};
use super::runs::{self, LEFT_OUT, Run};
use super::sniff::{self, EXPECTED, Kind};
use super::source::{self, Source};
use super::{File, csv, decoded, failure, located, workload};
use crate::earlier::{DATASET, KEPT_RECORDING};
use crate::recording::{FOLDER_NAME, Manifest, Recording};

/// Files with these extensions are passed over in a folder without being opened.
const NEVER_TRACES: [&str; 10] = [
    "evt", "def", "png", "svg", "html", "pdf", "so", "o", "py", "ipynb",
];

/// Where `rocpd` writes by default, so it holds the runs around it again.
const CONVERTED: &str = "rocpd-output-data";

/// For a list, only so many files of a folder are opened.
const MOST_LISTED: usize = 512;

pub(super) fn sources(
    paths: &[&Path],
    choice: RunChoice,
    warnings: &mut Vec<String>,
) -> Result<Vec<Source>> {
    let (mut search, mut chosen) = (Search::new(warnings), Vec::new());
    let has_others = paths.len() > 1;
    for path in paths {
        let is_prefix = !path.exists() && has_prefixed_files(path);
        if path.is_dir() || is_prefix {
            chosen.extend(search.chosen_in(path, is_prefix, choice, has_others)?);
        } else if let RunChoice::Number(number @ 2..) = choice {
            return Err(failure(
                path,
                format!("there is no run {number}: only a folder has several"),
            ));
        } else {
            search.file(path)?;
        }
    }
    let Search {
        mut files,
        warnings,
        mut decoded,
        ..
    } = search;
    decoded.extend(files.extract_if(.., |file| file.kind == Kind::Decoded));
    chosen.extend(source::sources(files, None, has_others));
    let mut sources = Vec::new();
    for mut run in runs::group(chosen) {
        run.drop_copies(warnings);
        sources.extend(run.into_sources());
    }
    sources.extend(Source::alone(decoded));
    if sources.is_empty() {
        let what = "it describes a trace but holds no records: give the folder that it is in";
        let path = paths.first().ok_or("no input was given")?;
        return Err(failure(path, format!("{what}; {EXPECTED}")));
    }
    sources.sort_by_cached_key(|source| {
        (
            source.is_copy,
            source.is_repeat,
            natural_key(&source[0].path),
        )
    });
    Ok(sources)
}

/// A run that a folder holds, for a list to choose from.
#[derive(Debug)]
pub struct Listed {
    /// What opens it.
    pub path: PathBuf,
    pub files: Vec<PathBuf>,
    pub is_workload: bool,
    pub has_trace: bool,
    pub has_counters: bool,
}

impl Listed {
    /// The runs among the entries of a folder, the latest first, with those in its folders of
    /// passes and recordings. Leaves the other folders in `entries`.
    pub fn among(folder: &Path, entries: &mut Vec<PathBuf>) -> Vec<Self> {
        let is_part = |path: &mut PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_pass = ["pmc", "pass"]
                .iter()
                .any(|word| name.starts_with(word) && number_after(&name, word).is_some());
            !path.is_dir()
                || is_pass
                || name == FOLDER_NAME
                || name.ends_with(KEPT_RECORDING)
                || name.ends_with(DATASET)
        };
        let mut warnings = Vec::new();
        let mut search = Search::new(&mut warnings);
        search.files = workload::take(entries);
        let mut parts: Vec<_> = entries.extract_if(.., is_part).take(MOST_LISTED).collect();
        entries.retain(|path| path.is_dir());
        for holder in parts.extract_if(.., |path| path.ends_with(FOLDER_NAME)) {
            let _ = search.folder(&holder);
        }
        let _ = search.paths(parts);
        let runs = runs::group(source::sources(search.files, Some(folder), false));
        let is_alone = runs.len() == 1;
        let listed = |run: &Run| Self {
            path: run
                .sources()
                .next()
                .filter(|_| !is_alone)
                .map_or(folder.to_owned(), Source::name),
            files: run
                .sources()
                .flatten()
                .map(|file| file.path.clone())
                .collect(),
            is_workload: run.sources().any(|source| source.kind() == Kind::Workload),
            has_trace: run.sources().any(Source::has_timeline),
            has_counters: run.sources().flatten().any(|file| file.kind.is_counters()),
        };
        runs.iter().rev().map(listed).collect()
    }
}

/// The traces among these files and in these folders.
pub(super) fn recognised(paths: &[PathBuf]) -> Vec<File> {
    let mut warnings = Vec::new();
    let mut search = Search::new(&mut warnings);
    for path in paths {
        match path.is_dir() {
            true => drop(search.folder(path)),
            false => search.found(path.clone()),
        }
    }
    search.files
}

/// Whether it is a raw thread trace, and nothing that a decoder made lies beside it.
fn is_undecoded(path: &Path) -> bool {
    let is_decoded = |other: &PathBuf| {
        other
            .file_name()
            .is_some_and(|name| name.to_string_lossy().contains("ui_output"))
    };
    path.extension().is_some_and(|extension| extension == "att")
        && !path
            .ancestors()
            .skip(1)
            .take(2)
            .flat_map(entries_of)
            .flatten()
            .any(|other| is_decoded(&other))
}

fn has_prefixed_files(prefix: &Path) -> bool {
    let start = format!(
        "{}_",
        prefix.file_name().unwrap_or_default().to_string_lossy()
    );
    let beside = entries_of(&prefix.with_file_name("")).unwrap_or_default();
    let mut names = beside.iter().filter_map(|path| path.file_name());
    names.any(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

struct Search<'a> {
    files: Vec<File>,
    /// Thread traces have neither a process nor times, and go with whichever run is chosen.
    decoded: Vec<File>,
    seen: BTreeSet<PathBuf>,
    warnings: &'a mut Vec<String>,
}

impl<'a> Search<'a> {
    fn new(warnings: &'a mut Vec<String>) -> Self {
        Self {
            files: Vec::new(),
            decoded: Vec::new(),
            seen: BTreeSet::new(),
            warnings,
        }
    }

    /// False for what was met before, under any name.
    fn is_new(&mut self, path: &Path) -> Result<bool> {
        let real = path.canonicalize().map_err(|cause| failure(path, cause))?;
        Ok(self.seen.insert(real))
    }

    fn is_given_twice(&mut self, path: &Path) -> Result<bool> {
        let is_twice = !self.is_new(path)?;
        self.warnings
            .extend(is_twice.then(|| located(path, "given twice, read once")));
        Ok(is_twice)
    }

    /// The sources of the chosen run of a folder, or of the run that has files with a prefix.
    fn chosen_in(
        &mut self,
        path: &Path,
        is_prefix: bool,
        choice: RunChoice,
        has_others: bool,
    ) -> Result<Vec<Source>> {
        let folder = if is_prefix {
            path.with_file_name("")
        } else {
            path.to_owned()
        };
        let mut files = if is_prefix {
            // Several prefixes may lie in one folder, so this search is one of its own.
            recognised(&[Path::new(".").join(&folder)])
        } else if self.is_given_twice(path)? {
            return Ok(Vec::new());
        } else {
            let before = self.files.len();
            self.folder(path)?;
            self.files.split_off(before)
        };
        let decoded = Vec::from_iter(files.extract_if(.., |file| file.kind == Kind::Decoded));
        let has_decoded = !is_prefix && !decoded.is_empty();
        self.decoded
            .extend(decoded.into_iter().filter(|_| has_decoded));
        // Beside other paths, a folder's own name may tell its rank or its pass.
        let root = folder.parent().filter(|_| has_others).unwrap_or(&folder);
        let root = if is_prefix {
            Path::new(".").join(root)
        } else {
            root.to_owned()
        };
        let mut runs = runs::group(source::sources(files, Some(&root), has_others));
        if is_prefix {
            let prefix = Path::new(".").join(path);
            runs.retain(|run| run.sources().any(|source| source.name() == prefix));
        }
        if runs.is_empty() && has_decoded && !matches!(choice, RunChoice::Number(2..)) {
            return Ok(Vec::new());
        } else if runs.is_empty() {
            let place = if is_prefix {
                "with this prefix"
            } else {
                "in this folder"
            };
            return Err(failure(path, format!("no trace {place}; {EXPECTED}")));
        }
        runs.iter_mut().for_each(Run::drop_thinner_formats);
        let runs = choice.apply(path, runs, self.warnings)?;
        Ok(runs.into_iter().flat_map(Run::into_sources).collect())
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        if self.is_given_twice(path)? {
            return Ok(());
        }
        if !path.is_file() {
            return Err(failure(
                path,
                "a pipe or device cannot be read twice: save it to a file",
            ));
        }
        if workload::is_joined_file(path) {
            // The folder may be closed to listing though the file can be read.
            let beside = entries_of(&path.with_file_name(""));
            let mut beside = beside.unwrap_or_else(|_| vec![path.to_owned()]);
            self.files.extend(workload::take(&mut beside));
            return Ok(());
        }
        let kind = sniff::kind(path).map_err(|cause| failure(path, cause))?;
        let kind = kind.map_err(|what| failure(path, format!("{what}; {EXPECTED}")))?;
        self.files.push(File {
            path: path.to_owned(),
            kind,
        });
        if matches!(kind, Kind::Csv(_)) {
            self.companions(path, kind);
        }
        Ok(())
    }

    /// The files beside a CSV file that describe its agents and its process, and that time
    /// counters without timestamps.
    fn companions(&mut self, path: &Path, kind: Kind) {
        let (prefix, _) = split_name(path);
        let times = (kind.is_counters() && !csv::has_times(path)).then_some("kernel_trace.csv");
        for name in ["agent_info.csv", "process_info.csv"]
            .into_iter()
            .chain(times)
        {
            let path = path.with_file_name(format!("{prefix}{name}"));
            if let Ok(Ok(kind)) = sniff::kind(&path) {
                self.files.push(File { path, kind });
            }
        }
    }

    /// A recording that names no run is taken for that of the files beside it.
    fn folder(&mut self, folder: &Path) -> Result<()> {
        let (before, mut recordings) = (self.files.len(), Recording::find(folder));
        // Any folder may hold a file that is named like a manifest.
        let is_kept = |path: &Path| path.parent().is_some_and(|p| p.ends_with(FOLDER_NAME));
        recordings.retain(|path| is_kept(path) || Manifest::read(path).is_ok());
        if !folder.ends_with(FOLDER_NAME) && !recordings.iter().any(|path| path == folder) {
            self.entries(folder)?;
        }
        let has_files = self.files.len() > before;
        for path in recordings {
            if has_files && !Manifest::read(&path).is_ok_and(|manifest| manifest.run.is_some()) {
                self.warnings.push(located(&path, LEFT_OUT));
            } else {
                self.files.push(File {
                    path,
                    kind: Kind::Recording,
                });
            }
        }
        Ok(())
    }

    fn entries(&mut self, folder: &Path) -> Result<()> {
        let mut paths = entries_of(folder).map_err(|cause| failure(folder, cause))?;
        self.files.extend(workload::take(&mut paths));
        self.paths(paths)
    }

    fn paths(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        for path in paths {
            let is_hidden = path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            let is_other = NEVER_TRACES
                .iter()
                .any(|e| path.extension() == Some(e.as_ref()))
                || decoded::is_companion(&path);
            if path.is_dir() && !is_hidden && !path.ends_with(CONVERTED) && self.is_new(&path)? {
                self.folder(&path)?;
            } else if path.is_file() && !is_hidden && !is_other && self.is_new(&path)? {
                self.found(path);
            }
        }
        Ok(())
    }

    fn found(&mut self, path: PathBuf) {
        let why = match sniff::kind(&path) {
            Ok(Ok(kind)) => return self.files.push(File { path, kind }),
            Ok(Err(what))
                if (split_name(&path).1 || is_undecoded(&path)) && what != sniff::NO_EVENTS =>
            {
                what.to_owned()
            }
            Ok(Err(_)) => return,
            Err(cause) => cause.to_string(),
        };
        self.warnings
            .push(located(&path, format!("left out: {why}")));
    }
}

/// What a folder holds, in order of name. The empty path is the working folder.
pub(super) fn entries_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(Path::new(".").join(folder))?;
    let paths = entries.map(|entry| Ok(folder.join(entry?.file_name())));
    let mut paths: Vec<PathBuf> = paths.collect::<io::Result<_>>()?;
    paths.sort();
    Ok(paths)
}
