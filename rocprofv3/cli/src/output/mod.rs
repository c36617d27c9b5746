//! From a recording to the files and tables that were asked for.

mod report;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rocprof_events::{Event, Process, Sink};
use rocprof_formats::earlier::{KEPT_RECORDING, keep_if_other, with_ending};
use rocprof_formats::recording::{Exported, KernelFilter, Lister, Recording};
use rocprof_formats::{ExportOptions, Exporter, Format, Stats, StatsDomain, SummaryOptions};
use rocprof_launcher::output::report::{ProcessSummary, list_files, progress_bar};
use rocprof_launcher::output::{
    DEFAULT_PREFIX, Destination, InFlight, Launch, Namer, Subject, keep, suffixed,
};
use rocprof_protocol::request::Selection;
use rocprof_text::mask_secrets;
use serde::{Deserialize, Serialize};

pub use report::report;

use crate::messages::{note, warning};
use crate::options::{Given, Options, is_on};
use crate::plan;

const CONFIG: &str = "config.json";

/// `subfolder` is that of one job among several.
pub fn destination(options: &Options, subfolder: Option<&str>) -> Result<Destination> {
    let directory = options.output_directory.clone().unwrap_or_default();
    let prefix = options.output_file.as_deref().unwrap_or(DEFAULT_PREFIX);
    Destination::new(Launch::now(), &directory, subfolder, prefix)
}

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
    /// Where an export after the run goes: where the run's would have, unless `typed` says otherwise.
    pub fn destination(&self, recording: &Path, typed: &Options) -> Result<Destination> {
        let (directory, prefix) = (
            typed.output_directory.as_deref(),
            typed.output_file.as_deref(),
        );
        Destination::at_recovery(recording, (&self.launch, &self.template), directory, prefix)
    }

    pub fn new(given: &Given, program: &[OsString], destination: &Destination) -> Self {
        let texts = |words: &[OsString]| {
            words
                .iter()
                .map(|word| word.to_string_lossy().into_owned())
                .collect::<Vec<_>>()
        };
        Self {
            options: texts(&given.words()),
            program: mask_secrets(texts(program)),
            template: destination.template.clone(),
            launch: destination.launch.clone(),
        }
    }
}

#[derive(Default)]
pub struct Outcome {
    pub files: Vec<PathBuf>,
    pub stats: Stats,
    pub processes: Vec<ProcessSummary>,
    pub in_flight: InFlight,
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
        recording.lister.get_or_insert_default();
        let program = Subject {
            pid: self.program_pid.or(recording.first_pid()).unwrap_or(0),
            parent_pid: self.settings.launch.launcher_pid,
            rank: self.settings.launch.rank,
            command: &self.settings.program,
        };
        let namer = Namer::new(self.destination, folder);
        let _turn = self.destination.take_turn();
        let writes = |format| options.output_format.contains(&format);
        let is_lossy = writes(Format::Csv) && !writes(Format::Json) && !writes(Format::Rocpd);
        let reports = is_on(options.output_config).then_some(CONFIG);
        let run_prefix = namer.for_run(&program, reports.as_slice());
        let mut outcome = self.write(&recording, namer, run_prefix.clone())?;
        recording
            .lister
            .iter()
            .flat_map(Lister::troubles)
            .for_each(|trouble| note(&trouble));
        if outcome.stats.events > 0 {
            let kept = with_ending(&run_prefix, KEPT_RECORDING);
            // One that an earlier export kept must follow this export's filter.
            // Counters alone lose nothing in CSV, where their rows also stand in for a kernel trace.
            let has_kernels = outcome.stats.total(StatsDomain::KernelDispatch).calls > 0;
            if kept.exists() || (is_lossy && (has_kernels || options.pmc.is_empty())) {
                self.keep(&recording, folder, kept, &mut outcome);
            }
            self.write_summary(&mut outcome, &run_prefix)?;
            if is_on(options.output_config) {
                let config = serde_json::json!({"command": self.settings.program, "options": self.given.to_json()});
                write_file(
                    suffixed(&run_prefix, CONFIG),
                    &format!("{config:#}\n"),
                    &mut outcome,
                )?;
            }
        }
        Ok(outcome)
    }

    /// The dispatches to write. With counters, as in AMD's tool, filters choose only those.
    fn selection(&self) -> Selection {
        let kernel_names = plan::kernel_names(self.options);
        match self.options.pmc.is_empty() {
            true => plan::selection(self.options),
            false => Selection {
                kernel_names,
                ..Selection::default()
            },
        }
    }

    fn keep(&self, recording: &Recording, folder: &Path, target: PathBuf, outcome: &mut Outcome) {
        let selection = self.selection();
        match keep(folder, &recording.manifest, Exported { selection }, &target) {
            Ok(()) => outcome.files.push(target),
            Err(cause) => warning(&format!(
                "cannot write {}: {cause}; analysis will lack the calls' arguments and the copies' sizes",
                target.display()
            )),
        }
    }

    fn write(
        &self,
        recording: &Recording,
        mut namer: Namer,
        run_prefix: PathBuf,
    ) -> Result<Outcome> {
        let options = self.options;
        let is_shared =
            self.settings.launch.has_peers && options.output_format.contains(&Format::Pftrace);
        let export_options = ExportOptions {
            formats: options.output_format.clone(),
            stats: is_on(options.stats),
            has_raw_cells: options.spreadsheet == Some(false),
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
            fresh_filter: KernelFilter::new(&self.selection()).map_err(|cause| anyhow!(cause))?,
            filter: None,
            has_events: false,
            outcome: Outcome::default(),
        };
        let progress = progress_bar(recording.bytes());
        let streamed = recording.stream_with_progress(&mut sink, &mut |bytes| progress.inc(bytes));
        let (finished, mut outcome) = (sink.exporter.finish(), sink.outcome);
        progress.finish_and_clear();
        streamed.map_err(|cause| anyhow!(cause))?;
        let exported = finished.inspect_err(|incomplete| list_files(&incomplete.exported.files))?;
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
    let aside = made.and_then(|()| keep_if_other(&path, text.as_bytes()));
    let written = aside.and_then(|aside| fs::write(&path, text).map(|()| aside));
    if let Some(aside) = written.with_context(|| path.display().to_string())? {
        note(&format!("the earlier file is now {}", aside.display()));
    }
    outcome.files.push(path);
    Ok(())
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
        if self
            .filter
            .as_mut()
            .is_some_and(|filter| !filter.keeps(process, event))
        {
            self.outcome.filtered_out += u64::from(matches!(event, Event::Dispatch(_)));
            return Ok(());
        }
        self.has_events = true;
        self.outcome.in_flight.note(process, event);
        self.exporter.event(process, event)
    }

    fn end(&mut self, process: &Process) -> rocprof_events::Result<()> {
        self.outcome
            .processes
            .extend(ProcessSummary::of(process, self.has_events));
        self.exporter.end(process)
    }
}
