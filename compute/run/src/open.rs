//! Finds the files of a run, and reads its trace and its counters in one pass.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rocprof_events::{Event, Process, Sink};
use rocprof_formats::{Inputs, RunChoice};

use crate::collect::Collector;
use crate::counters::{self, LoadOptions, Workload};
use crate::{Error, KernelKind, Result, Run};

const RECORDS_BETWEEN_REPORTS: u64 = 1 << 16;
const MOST_RECORDS: u64 = 4_000_000_000;

#[derive(Debug, Clone, Default)]
pub struct OpenOptions {
    /// Which run of a folder that has several.
    pub run: RunChoice,
    pub trace: Need,
    pub counters: Need,
    /// What the files of counters may not say.
    pub load: LoadOptions,
}

/// Whether the caller wants the trace of a run, or its counters.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Need {
    #[default]
    IfPresent,
    /// Without it, opening fails with a message that names this option of the user.
    RequiredBy(String),
    Unwanted,
}

/// How far reading has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// Of the files of a run that has only counters.
    Bytes { done: u64, total: u64 },
    /// Of a trace, whose number of records is not known beforehand.
    Records(u64),
}

impl Run {
    /// Opens a file or a folder with a trace, counters or both. `progress` can cancel.
    pub fn open(
        path: &Path,
        options: &OpenOptions,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self> {
        let inputs = Inputs::find_run(&[path], options.run).map_err(Error::Read)?;
        if let (Need::RequiredBy(option), false) = (&options.trace, inputs.has_timeline()) {
            let (path, option) = (path.to_owned(), option.clone());
            return Err(Error::NoTrace { path, option });
        }
        let run = match read(path, &inputs, options, progress) {
            // The fault may lie in a file of counters, which a trace can do without.
            Err(Error::Read(cause)) if may_lose_counters(&inputs, options) => {
                let file_count = inputs.files().count();
                let rest = inputs
                    .timelines()
                    .filter(|rest| rest.files().count() < file_count);
                let Some(rest) = rest else {
                    return Err(Error::Read(cause));
                };
                let options = OpenOptions {
                    counters: Need::Unwanted,
                    ..options.clone()
                };
                let mut run = read(path, &rest, &options, progress)?;
                run.warn_of_lost_counters(&cause);
                run
            }
            run => run?,
        };
        run.require(options)?;
        Ok(run)
    }

    /// A run has a trace, counters or both. The trace of one without counters may be empty.
    pub fn has_trace(&self) -> bool {
        !self.processes.is_empty() || !self.listings.is_empty() || self.workload.is_none()
    }

    fn add_counters(&mut self, workload: Workload) {
        for name in workload.kernels() {
            self.intern_kernel(name, |_| KernelKind::Program);
        }
        self.warnings.extend_from_slice(workload.warnings());
        self.files.extend_from_slice(workload.files());
        self.files.sort();
        self.files.dedup();
        self.workload = Some(workload);
    }

    fn warn_of_lost_counters(&mut self, cause: &dyn std::fmt::Display) {
        self.warnings
            .push(format!("the counters are left out: {cause}"));
    }

    fn require(&self, options: &OpenOptions) -> Result<()> {
        let path = self.path.clone();
        match options.clone() {
            OpenOptions {
                counters: Need::RequiredBy(option),
                ..
            } if self.workload.is_none() => Err(Error::NoCounters { path, option }),
            OpenOptions {
                trace: Need::RequiredBy(option),
                ..
            } if !self.has_trace() => Err(Error::NoTrace { path, option }),
            _ => Ok(()),
        }
    }
}

fn may_lose_counters(inputs: &Inputs, options: &OpenOptions) -> bool {
    inputs.has_timeline()
        && options.trace != Need::Unwanted
        && !matches!(options.counters, Need::RequiredBy(_))
}

fn read(
    path: &Path,
    inputs: &Inputs,
    options: &OpenOptions,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Run> {
    let mut counters = (options.counters != Need::Unwanted)
        .then(|| counters::Collector::new(path, inputs, &options.load));
    if !may_lose_counters(inputs, options) {
        counters = counters.transpose()?.map(Ok);
    }
    // The kernels of a counter pass run one at a time, and say nothing of the program's timeline.
    let wants_trace = inputs.has_timeline() && options.trace != Need::Unwanted;
    let mut trace = wants_trace.then(Collector::default);
    let mut sink = RunSink {
        path,
        trace: trace.as_mut(),
        counters: counters
            .as_mut()
            .and_then(|counters| counters.as_mut().ok()),
        records: 0,
        bytes: (!inputs.has_timeline()).then(|| BytesRead::new(inputs)),
        progress,
        stopped_by: None,
    };
    let warnings = inputs.read(&mut sink);
    let warnings =
        warnings.map_err(|error| sink.stopped_by.take().unwrap_or(Error::Read(error)))?;
    let mut run = Run {
        path: path.to_owned(),
        files: inputs.files().map(Path::to_owned).collect(),
        warnings,
        ..trace.map(Collector::finish).unwrap_or_default()
    };
    match counters.map_or(Ok(None), |counters| counters?.finish()) {
        Ok(Some(workload)) => run.add_counters(workload),
        Ok(None) => {}
        Err(cause) if may_lose_counters(inputs, options) => run.warn_of_lost_counters(&cause),
        Err(cause) => return Err(cause.into()),
    }
    Ok(run)
}

/// Hands each event to the trace and to the counters, and reports the progress.
struct RunSink<'a> {
    path: &'a Path,
    trace: Option<&'a mut Collector>,
    counters: Option<&'a mut counters::Collector>,
    records: u64,
    /// Only the readers of counter tables say how far they are in their files.
    bytes: Option<BytesRead>,
    progress: &'a mut dyn FnMut(Progress) -> ControlFlow<()>,
    /// Kept here, as a reader may wrap the error of its sink in one of its own.
    stopped_by: Option<Error>,
}

impl RunSink<'_> {
    fn report(&mut self) -> rocprof_events::Result<()> {
        let progress =
            (self.bytes.as_ref()).map_or(Progress::Records(self.records), BytesRead::progress);
        let error = match (self.progress)(progress) {
            ControlFlow::Break(()) => Error::Cancelled,
            _ if self.records > MOST_RECORDS => Error::TooLarge {
                path: self.path.to_owned(),
            },
            _ => return Ok(()),
        };
        Err(self.stopped_by.insert(error).to_string().into())
    }
}

impl Sink for RunSink<'_> {
    /// A trace must hear of counters even if they are not kept, since they disturb its times.
    fn wants_counter(&self, name: &str) -> bool {
        (self.counters.as_ref()).is_none_or(|counters| counters.wants_counter(name))
    }

    fn reading(&mut self, file: &Path, bytes_read: u64) -> rocprof_events::Result<()> {
        if let Some(bytes) = &mut self.bytes {
            bytes.update(file, bytes_read);
        }
        self.report()?;
        (self.counters.as_mut()).map_or(Ok(()), |counters| counters.reading(file, bytes_read))
    }

    fn begin(&mut self, process: &Process) -> rocprof_events::Result<()> {
        (self.counters.as_mut()).map_or(Ok(()), |counters| counters.begin(process))
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> rocprof_events::Result<()> {
        self.records += 1;
        if self.records.is_multiple_of(RECORDS_BETWEEN_REPORTS) {
            self.report()?;
        }
        if let Some(trace) = &mut self.trace {
            trace.event(process, event);
        }
        (self.counters.as_mut()).map_or(Ok(()), |counters| counters.event(process, event))
    }

    fn end(&mut self, process: &Process) -> rocprof_events::Result<()> {
        if let Some(trace) = &mut self.trace {
            trace.end(process);
        }
        (self.counters.as_mut()).map_or(Ok(()), |counters| counters.end(process))
    }
}

struct BytesRead {
    total: u64,
    of_earlier_files: u64,
    file: PathBuf,
    of_file: u64,
}

impl BytesRead {
    fn new(inputs: &Inputs) -> Self {
        Self {
            total: inputs.files().map(size).sum(),
            of_earlier_files: 0,
            file: PathBuf::new(),
            of_file: 0,
        }
    }

    fn update(&mut self, file: &Path, bytes_read: u64) {
        if self.file != file {
            self.of_earlier_files += size(&self.file);
            file.clone_into(&mut self.file);
        }
        self.of_file = bytes_read;
    }

    fn progress(&self) -> Progress {
        Progress::Bytes {
            done: self.total.min(self.of_earlier_files + self.of_file),
            total: self.total,
        }
    }
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len())
}
