//! Streams events into several formats at once.

mod cells;
mod csv;
mod file;
mod json;
mod otf2;
mod parquet;
mod perfetto;
mod rocpd;
mod symbols;
mod timeline;

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use rocprof_events::{Error, Event, Notice, Process, Result, Sink};

use crate::{AgentIndexing, Format, Stats};
pub(crate) use otf2::check_available as check_otf2;
pub use parquet::{Dataset, ParquetColumn, ParquetWriter};
use perfetto::PerfettoWriter;

const IMPOSSIBLE_SPANS: &str = "impossible_spans";

#[derive(Debug, Clone, Default)]
pub struct ExportOptions {
    pub formats: Vec<Format>,
    /// Write `X_stats.csv` beside each `X_trace.csv`.
    pub stats: bool,
    pub agent_index: AgentIndexing,
    /// Timelines show GPU work by hardware queue, not by stream.
    pub group_by_queue: bool,
    /// A Perfetto file that other exporters (the other ranks of a job) also append their trace to.
    pub shared_timeline: Option<PathBuf>,
    /// JSON and rocpd are also one for the run, and such files are named `<prefix>.<extension>`.
    pub merged: bool,
    /// Leave CSV cells unguarded that a spreadsheet would run as formulas.
    pub has_raw_cells: bool,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Exported {
    pub files: Vec<PathBuf>,
    /// Of all processes together.
    pub stats: Stats,
}

/// Some formats failed. The others were written.
#[derive(Debug)]
pub struct Incomplete {
    pub exported: Box<Exported>,
    pub failures: Vec<Error>,
}

impl fmt::Display for Incomplete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failures: Vec<_> = self.failures.iter().map(Error::to_string).collect();
        f.write_str(&failures.join("; "))
    }
}

impl std::error::Error for Incomplete {}

/// One format. It sees only processes with something to write, and lists the files it completes.
trait Writer {
    fn begin(&mut self, process: &Process, prefix: &Path) -> Result<()>;

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()>;

    fn end(&mut self, process: &Process, stats: &Stats, files: &mut Vec<PathBuf>) -> Result<()>;

    fn finish(&mut self, _files: &mut Vec<PathBuf>) -> Result<()> {
        Ok(())
    }
}

/// A sink that writes files named `<prefix>_<kind>.<extension>`.
///
/// Perfetto and OTF2 are one for the run, the other formats one for each process. A process with no
/// events and no notices leaves nothing. A format that fails is dropped while the others go on, so
/// failures show only in [`finish`](Self::finish).
pub struct Exporter {
    writers: Vec<Box<dyn Writer>>,
    process_prefix: Box<dyn FnMut(&Process) -> PathBuf>,
    prefixes: HashSet<PathBuf>,
    is_open: bool,
    process_stats: Stats,
    exported: Exported,
    failures: Vec<Error>,
}

impl Exporter {
    pub fn new(
        mut options: ExportOptions,
        run_prefix: PathBuf,
        process_prefix: Box<dyn FnMut(&Process) -> PathBuf>,
    ) -> Result<Self> {
        options.formats.sort();
        options.formats.dedup();
        let mut writers: Vec<Box<dyn Writer>> = Vec::new();
        let whole = |extension| match options.merged {
            true => run_prefix.with_added_extension(extension),
            false => file::suffixed(&run_prefix, &format!("results.{extension}")),
        };
        let merged = |extension| options.merged.then(|| whole(extension));
        for format in &options.formats {
            writers.push(match format {
                Format::Csv => Box::new(csv::CsvWriter::new(&options)),
                Format::Json => Box::new(json::JsonWriter::new(merged("json"))),
                Format::Rocpd => Box::new(rocpd::RocpdWriter::new(merged("db"))),
                Format::Pftrace => Box::new(PerfettoWriter::own(whole("pftrace"), &options)),
                Format::Otf2 => Box::new(otf2::Otf2Writer::new(whole("otf2"), &options)?),
            });
            if let (Format::Pftrace, Some(path)) = (format, &options.shared_timeline) {
                writers.push(Box::new(PerfettoWriter::shared(path.clone(), &options)));
            }
        }
        Ok(Self {
            writers,
            process_prefix,
            prefixes: HashSet::new(),
            is_open: false,
            process_stats: Stats::default(),
            exported: Exported::default(),
            failures: Vec::new(),
        })
    }

    pub fn finish(mut self) -> std::result::Result<Exported, Incomplete> {
        self.each(|writer, files| writer.finish(files));
        if self.failures.is_empty() {
            return Ok(self.exported);
        }
        Err(Incomplete {
            exported: Box::new(self.exported),
            failures: self.failures,
        })
    }

    #[inline]
    fn each(&mut self, mut step: impl FnMut(&mut dyn Writer, &mut Vec<PathBuf>) -> Result<()>) {
        self.writers.retain_mut(|writer| {
            let done = step(writer.as_mut(), &mut self.exported.files);
            done.map_err(|error| self.failures.push(error)).is_ok()
        });
    }

    fn open(&mut self, process: &Process) {
        let wanted = (self.process_prefix)(process);
        let (mut prefix, mut attempt) = (wanted.clone(), 0);
        while !self.prefixes.insert(prefix.clone()) {
            attempt += 1;
            prefix = match attempt {
                1 => file::suffixed(&wanted, &process.pid.to_string()),
                _ => file::suffixed(&wanted, &format!("{}_{attempt}", process.pid)),
            };
        }
        self.is_open = true;
        self.each(|writer, _| writer.begin(process, &prefix));
    }
}

impl Sink for Exporter {
    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()> {
        if !self.is_open {
            self.open(process);
        }
        self.each(|writer, _| writer.event(process, event));
        self.process_stats.event(process, event)
    }

    fn end(&mut self, process: &Process) -> Result<()> {
        if !self.is_open && process.notices.len() + process.listings.len() > 0 {
            self.open(process);
        }
        let mut stats = std::mem::take(&mut self.process_stats);
        stats.end(process)?;
        self.exported.stats.merge(&stats);
        if std::mem::take(&mut self.is_open) {
            let process = noting_impossible(process, stats.impossible_spans);
            self.each(|writer, files| writer.end(&process, &stats, files));
        }
        Ok(())
    }
}

fn noting_impossible(process: &Process, count: u64) -> Cow<'_, Process> {
    let mut process = Cow::Borrowed(process);
    if count > 0 && !process.notices.iter().any(|n| n.name == IMPOSSIBLE_SPANS) {
        process.to_mut().notices.push(Notice {
            name: IMPOSSIBLE_SPANS.to_owned(),
            count,
            meaning: "records end before they start; their times are kept as measured".to_owned(),
        });
    }
    process
}
