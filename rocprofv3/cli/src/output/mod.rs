//! From a recording to the files and tables that were asked for.

mod destination;
mod filter;
mod placeholders;
mod report;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rocprof_events::{Ending, Event, Notice, Process, Sink};
use rocprof_formats::{ExportOptions, Exporter, Format, Stats, SummaryOptions};
use rocprof_recording::Recording;
use serde::{Deserialize, Serialize};

pub use destination::Destination;

pub use report::report;

use self::destination::{Namer, suffixed};
use self::filter::KernelFilter;
use self::placeholders::{Launch, Subject};
use crate::messages::{self, Level};
use crate::options::{Given, Options, is_on};
use crate::plan;

/// A smaller recording is exported before a progress bar could be read.
const PROGRESS_BYTES: u64 = 32 << 20;

/// What a recording keeps so that `--recover` can export it as the run would have.
#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    pub options: Vec<String>,
    pub program: Vec<String>,
    /// The names of the files, below the folder that holds the recording.
    template: String,
    launch: Launch,
}

impl Settings {
    pub fn new(given: &Given, program: &[OsString], destination: &Destination) -> Self {
        let texts = |words: &[OsString]| {
            words
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect()
        };
        Self {
            options: texts(&given.words()),
            program: texts(program),
            template: destination.template.clone(),
            launch: destination.launch.clone(),
        }
    }
}

/// What the closing report says of a process that recorded or lost something.
pub struct ProcessSummary {
    pub pid: u32,
    pub name: String,
    pub ending: Ending,
    pub notices: Vec<Notice>,
}

#[derive(Default)]
pub struct Outcome {
    pub files: Vec<PathBuf>,
    pub stats: Stats,
    pub processes: Vec<ProcessSummary>,
    pub filtered_out: u64,
    pub is_below_minimum: bool,
}

pub struct Export<'a> {
    pub given: &'a Given,
    pub options: &'a Options,
    pub settings: &'a Settings,
    pub destination: &'a Destination,
    pub program_pid: Option<u32>,
}

pub fn summary_options(options: &Options) -> Option<SummaryOptions> {
    let summary = SummaryOptions {
        all: is_on(options.summary),
        per_domain: is_on(options.summary_per_domain),
        groups: options.summary_groups.clone(),
        unit: options.summary_units,
    };
    (summary.all || summary.per_domain || !summary.groups.is_empty()).then_some(summary)
}

impl Export<'_> {
    pub fn run(&self, mut recording: Recording, folder: &Path) -> Result<Outcome> {
        let options = self.options;
        if options
            .minimum_output_data
            .is_some_and(|kb| recording.bytes() < kb.saturating_mul(1024))
        {
            return Ok(Outcome {
                is_below_minimum: true,
                ..Outcome::default()
            });
        }
        recording.kernel_names = plan::kernel_names(options);
        let program = Subject {
            pid: self.program_pid.or(recording.first_pid()).unwrap_or(0),
            parent_pid: self.settings.launch.launcher_pid,
            rank: self.settings.launch.rank,
            command: &self.settings.program,
        };
        let added_formats = self
            .program_pid
            .is_none()
            .then(|| options.output_format.clone());
        let namer = Namer::new(self.destination, folder, added_formats);
        let _turn = self.take_turn();
        let run_prefix = namer.for_run(&program, options);
        let mut outcome = self.write(&recording, namer, run_prefix.clone())?;
        if outcome.stats.events > 0 {
            self.write_summary(&mut outcome, &run_prefix)?;
            if is_on(options.output_config) {
                let config = serde_json::json!({"command": self.settings.program, "options": self.given.to_json()});
                write_file(
                    suffixed(&run_prefix, "config.json"),
                    &format!("{config:#}\n"),
                    &mut outcome,
                )?;
            }
        }
        Ok(outcome)
    }

    /// Runs that may want the same names export one at a time, so each sees the other's files.
    /// Ranks have names of their own, and do not wait.
    fn take_turn(&self) -> Option<File> {
        let has_own_names = self.settings.launch.has_peers || self.destination.names_each_process();
        let folder = File::open(&self.destination.base)
            .ok()
            .filter(|_| !has_own_names)?;
        folder.lock().ok().map(|()| folder)
    }

    fn write(&self, recording: &Recording, namer: Namer, run_prefix: PathBuf) -> Result<Outcome> {
        let options = self.options;
        let is_shared =
            self.settings.launch.has_peers && options.output_format.contains(&Format::Pftrace);
        let export_options = ExportOptions {
            formats: options.output_format.clone(),
            stats: is_on(options.stats),
            agent_index: options.agent_index,
            group_by_queue: is_on(options.group_by_queue),
            shared_timeline: is_shared.then(|| self.destination.shared_timeline()),
            ..ExportOptions::default()
        };
        let exporter = Exporter::new(
            export_options,
            run_prefix,
            Box::new(move |process| namer.for_process(process)),
        );
        let mut sink = Observer {
            exporter: exporter.map_err(|cause| anyhow!(cause))?,
            fresh_filter: KernelFilter::new(options)?,
            filter: None,
            has_events: false,
            outcome: Outcome::default(),
        };
        let progress = progress_bar(recording.bytes());
        let streamed = recording.stream_with_progress(&mut sink, &mut |bytes| progress.inc(bytes));
        let (finished, mut outcome) = (sink.exporter.finish(), sink.outcome);
        progress.finish_and_clear();
        streamed.map_err(|cause| anyhow!(cause))?;
        let exported =
            finished.inspect_err(|incomplete| report::list_files(&incomplete.exported.files))?;
        (outcome.files, outcome.stats) = (exported.files, exported.stats);
        Ok(outcome)
    }

    fn write_summary(&self, outcome: &mut Outcome, run_prefix: &Path) -> Result<()> {
        let Some(summary) = summary_options(self.options) else {
            return Ok(());
        };
        let table = outcome
            .stats
            .summary(&summary)
            .map_err(|cause| anyhow!(cause))?;
        let name = self
            .options
            .summary_output_file
            .as_deref()
            .unwrap_or("stderr");
        match name.to_ascii_lowercase().as_str() {
            "stderr" => drop(io::stderr().write_all(table.as_bytes())),
            "stdout" => drop(io::stdout().write_all(table.as_bytes())),
            _ if name.contains('/') => write_file(name.into(), &table, outcome)?,
            _ => {
                let name = format!("{}.txt", name.trim_end_matches(".txt"));
                write_file(suffixed(run_prefix, &name), &table, outcome)?;
            }
        }
        Ok(())
    }
}

fn write_file(path: PathBuf, text: &str, outcome: &mut Outcome) -> Result<()> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(&path, text))
        .with_context(|| path.display().to_string())?;
    outcome.files.push(path);
    Ok(())
}

fn progress_bar(bytes: u64) -> ProgressBar {
    let is_shown = bytes >= PROGRESS_BYTES && messages::shows(Level::Warning);
    let target = if is_shown {
        ProgressDrawTarget::stderr()
    } else {
        ProgressDrawTarget::hidden()
    };
    let style = ProgressStyle::with_template("rocprofv3: writing {wide_bar} {percent:>3}% {eta}");
    ProgressBar::with_draw_target(Some(bytes), target)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// Filters the events on their way to the exporter, and notes what the report needs.
struct Observer {
    exporter: Exporter,
    /// As each process starts with it.
    fresh_filter: Option<KernelFilter>,
    filter: Option<KernelFilter>,
    has_events: bool,
    outcome: Outcome,
}

impl Sink for Observer {
    fn begin(&mut self, process: &Process) -> rocprof_events::Result<()> {
        self.has_events = false;
        self.filter = self.fresh_filter.clone();
        self.exporter.begin(process)
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> rocprof_events::Result<()> {
        if let (Some(filter), Event::Dispatch(dispatch)) = (&mut self.filter, event)
            && !filter.keeps(process, dispatch)
        {
            self.outcome.filtered_out += 1;
            return Ok(());
        }
        self.has_events = true;
        self.exporter.event(process, event)
    }

    fn end(&mut self, process: &Process) -> rocprof_events::Result<()> {
        if self.has_events || !process.notices.is_empty() || process.ending == Ending::StillRunning
        {
            let program = process
                .command
                .first()
                .and_then(|program| program.rsplit('/').next());
            self.outcome.processes.push(ProcessSummary {
                pid: process.pid,
                name: program.unwrap_or("unknown").to_owned(),
                ending: process.ending,
                notices: process.notices.clone(),
            });
        }
        self.exporter.end(process)
    }
}
