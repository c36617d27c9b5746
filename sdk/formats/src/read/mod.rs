//! Reads any trace, known by its content, into the event model.

mod cells;
mod choice;
mod csv;
mod database;
mod decoded;
mod find;
mod identity;
mod import;
mod json;
mod legacy;
mod names;
mod once;
mod otf2;
mod parquet;
mod perfetto;
mod rocpd;
mod rpd;
mod runs;
mod sniff;
mod source;
mod system;
mod unreadable;
mod value;
mod work;
mod workload;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::open;
use crate::recording::{KernelFilter, Manifest, Recording};
use rocprof_events::{Error, Result, Sink};
use rocprof_text::printable;

pub use choice::RunChoice;
pub use find::Listed;
pub use identity::Identity;
use import::Session;
pub use import::axes;
use once::{Once, Seen};
use sniff::Kind;
use source::Source;
pub use system::{Benchmark, System, SystemFields};
pub use workload::CounterFiles;

/// Reads files and folders of traces into a sink. Returns warnings, to be shown to the user.
///
/// Events of imported files come in the file's order, which need not be that of time.
pub fn read(paths: &[impl AsRef<Path>], sink: &mut dyn Sink) -> Result<Vec<String>> {
    Inputs::find(paths)?.read(sink)
}

/// The traces that some paths hold.
///
/// A folder is searched to any depth and what is no trace is passed over. Of its runs the latest
/// is taken, and of a run's formats the fullest. `docs/formats.md` has the rules.
#[derive(Debug)]
pub struct Inputs {
    sources: Vec<Source>,
    warnings: Vec<String>,
    keeps_all_passes: bool,
}

impl Inputs {
    /// Fails on a path that holds no trace.
    pub fn find(paths: &[impl AsRef<Path>]) -> Result<Self> {
        Self::find_run(paths, RunChoice::Latest)
    }

    /// The same with another run of each folder.
    pub fn find_run(paths: &[impl AsRef<Path>], choice: RunChoice) -> Result<Self> {
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let mut warnings = Vec::new();
        let sources = find::sources(&paths, choice, &mut warnings)?;
        Ok(Self {
            sources,
            warnings,
            keeps_all_passes: false,
        })
    }

    /// Reads all records of every pass, where otherwise all but one give only their counters.
    pub fn with_all_passes(mut self) -> Self {
        self.keeps_all_passes = true;
        self
    }

    /// Whose records the inputs hold.
    pub fn identities(&self) -> Vec<Identity> {
        self.sources
            .iter()
            .map(|source| Identity::of(source, 1))
            .collect()
    }

    /// The files and recordings that will be read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.sources.iter().flatten();
        files.map(|file| file.path.as_path())
    }

    /// Without the runs that have only counters. `None` if no other is left.
    pub fn timelines(mut self) -> Option<Self> {
        let is_timeline = |file: &File| file.kind.has_events() && !file.kind.is_counters();
        self.sources.retain(|source| source.iter().any(is_timeline));
        (!self.sources.is_empty()).then_some(self)
    }

    /// The database, read-only, if the inputs are one rocpd file that needs no unpacking.
    pub fn as_database(&self) -> Option<rusqlite::Connection> {
        match Vec::from_iter(self.sources.iter().flatten())[..] {
            [file] if file.kind == Kind::Rocpd => {
                database::Database::open(&file.path).ok()?.in_place()
            }
            _ => None,
        }
    }

    /// What the search passed over that the user should know of. [`Self::read`] repeats it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Like [`read`]. It can be called again for another pass.
    pub fn read(&self, sink: &mut dyn Sink) -> Result<Vec<String>> {
        let has_kernel_trace = self.sources.iter().any(Source::traces_kernels);
        let (mut seen, mut warnings) = (Seen::default(), self.warnings.clone());
        for source in &self.sources {
            // A workload's reader knows which of its files stands for the kernels.
            let is_whole = self.keeps_all_passes || source.kind() == Kind::Workload;
            let is_repeat = (!is_whole).then_some(source.is_repeat);
            if is_repeat == Some(true) && source.identity.counters.is_empty() {
                let cause =
                    "left out, since it traces the program once more; give its own path to read it";
                warnings.push(located(&source.name(), cause));
                continue;
            }
            let mut once = Once::new(sink, &mut seen, is_repeat, filter_of(source)?);
            let mut session = Session::new(&mut once, has_kernel_trace);
            session.pass = source.pass;
            read_files(source, &mut session)?;
            warnings.append(&mut session.warnings);
        }
        Ok(warnings)
    }
}

/// A recording that was kept beside its CSV files is filtered as they were.
fn filter_of(source: &Source) -> Result<Option<KernelFilter>> {
    let manifest = (source.kind() == Kind::Recording).then(|| Manifest::read(&source[0].path));
    let exported = manifest.transpose()?.and_then(|manifest| manifest.exported);
    exported.map_or(Ok(None), |exported| KernelFilter::new(&exported.selection))
}

fn read_files(files: &[File], session: &mut Session<'_>) -> Result<()> {
    for (at, File { path, kind }) in files.iter().enumerate() {
        session.sink.reading(path, 0)?;
        match kind {
            Kind::Recording => read_recording(path, session.sink)?,
            Kind::Rocpd => rocpd::read(path, session)?,
            Kind::Json => json::read(path, session)?,
            Kind::Chrome => json::chrome::read(path, session)?,
            Kind::LegacyDatabase => legacy::read(path, session)?,
            Kind::Rpd => rpd::read(path, session)?,
            Kind::Perfetto => perfetto::read(path, session)?,
            Kind::Otf2 => otf2::read(path, session)?,
            // These readers take all the files that are left.
            Kind::Parquet => return parquet::read(files, session),
            Kind::Decoded => return decoded::read(files, session),
            Kind::Workload => return workload::read(files, session),
            Kind::Csv(_) => return csv::read(&files[at..], session),
        }
    }
    Ok(())
}

fn read_recording(folder: &Path, sink: &mut dyn Sink) -> Result<()> {
    let mut recording = Recording::open(folder)?;
    if let Some(exported) = &recording.manifest.exported {
        recording.kernel_names = exported.selection.kernel_names;
    }
    recording.stream(sink)
}

/// A file that was recognised.
#[derive(Debug, Clone)]
struct File {
    path: PathBuf,
    kind: Kind,
}

fn located(path: &Path, cause: impl Display) -> String {
    printable(&format!("{}: {cause}", path.display())).into_owned()
}

fn failure(path: &Path, cause: impl Display) -> Error {
    located(path, cause).into()
}
