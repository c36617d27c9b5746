//! The options of `analyze`. AMD's keep their names.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, ValueEnum, value_parser};
use rocprof_analysis::traces::{Moment, Selection};
use rocprof_analysis::{Averaging, Filter, Normalization, Options, Threshold, TimeUnit};
use rocprof_run::RunChoice;

use crate::Misuse;

pub const EXAMPLES: &str = "\
Examples:
  rocprof-compute analyze workloads/app/MI300X_A1      the verdict, memory chart and roofline
  rocprof-compute analyze out/ -k gemm -b 2 17         two panels for one kernel
  rocprof-compute analyze trace/ --start 25%           where the time went, after the warm-up
  rocprof-compute analyze out/ --tui                   explore it in the terminal
  rocprof-compute analyze out/ --html report.html      a page to share
  rocprof-compute analyze before/ after/ --fail-on-regression 5
  rocprof-compute analyze out/ --format json --per-kernel -o metrics.json";

#[derive(Args)]
pub struct Arguments {
    /// Same as --path
    #[arg(value_name = "PATH")]
    bare_paths: Vec<PathBuf>,

    /// Counters or a trace: a workload folder, or a file or folder from rocprofv3, rocprof or PyTorch.
    /// Given again, each later run is compared with the first
    #[arg(short = 'p', long = "path", value_name = "PATH", num_args = 1.., help_heading = "Input")]
    paths: Vec<PathBuf>,
    /// Which run of each folder: latest, all, or a number, from 1 for the earliest
    #[arg(long, default_value = "latest", help_heading = "Input")]
    pub run: RunChoice,
    /// The GPU, for files that do not say: a target (gfx1030) or a product (MI300X)
    #[arg(long, help_heading = "Input")]
    pub arch: Option<String>,
    /// Facts about the GPU to use instead of the recorded ones, such as max_sclk:2100,max_mclk:1300
    #[arg(long, value_name = "FIELD:VALUE,...", value_delimiter = ',', value_parser = correction, help_heading = "Input")]
    pub specs_correction: Vec<(String, String)>,

    /// Kernels by rank in total time, name, part of a name, glob or regular expression. With
    /// several paths, give it once for all or once for each
    #[arg(short = 'k', long, value_name = "KERNEL", num_args = 1.., help_heading = "Selection")]
    kernel: Vec<String>,
    /// Dispatches by id: 7, 2:5, 2-5, 10: or '>3'
    #[arg(short = 'd', long, value_name = "IDS", num_args = 1.., value_delimiter = ',', value_parser = rocprof_run::dispatch_ids, help_heading = "Selection")]
    dispatch: Vec<RangeInclusive<u64>>,
    /// GPUs by the id in the recording
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', help_heading = "Selection")]
    gpu_id: Vec<u64>,
    /// Panels, tables or metrics in full, by id (2, 17.2, 2.1.14) or metric name (l2_hit_rate)
    #[arg(short = 'b', long, value_name = "ID", num_args = 1.., value_delimiter = ',', help_heading = "Selection")]
    pub block: Vec<String>,
    /// Every panel in full, and every row of a trace's report
    #[arg(long, conflicts_with = "block", help_heading = "Selection")]
    pub all: bool,

    /// Leave out what starts before this time from the first record: 1.5s, 200ms or 25%, or from the end: -2s
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Selection in a trace"
    )]
    start: Option<Moment>,
    /// Leave out what starts from this time on
    #[arg(
        long,
        value_name = "TIME",
        allow_hyphen_values = true,
        help_heading = "Selection in a trace"
    )]
    end: Option<Moment>,
    /// Only from the first ROCTx range of this name to the end of the last and of its GPU work
    #[arg(long, value_name = "NAME", help_heading = "Selection in a trace")]
    range: Option<String>,
    /// The name of the range that is one step [default: PyTorch's steps, or the pattern of kernels]
    #[arg(long, value_name = "NAME", help_heading = "Selection in a trace")]
    step: Option<String>,
    /// Predict the step if something took so many times its time: kernel:REGEX=0.5, and likewise
    /// operator:, range:, call:, copy:, collective: and host=0.5. Several combine
    #[arg(
        long,
        value_name = "KIND:REGEX=FACTOR",
        help_heading = "Selection in a trace"
    )]
    what_if: Vec<rocprof_run::Change>,
    /// Print the instructions of the longest kernels, or of those of -k, beside their source
    #[arg(long, help_heading = "Selection in a trace")]
    pub source: bool,
    /// Processes by MPI or Slurm rank
    #[arg(
        long,
        value_name = "N",
        value_delimiter = ',',
        help_heading = "Selection in a trace"
    )]
    rank: Vec<u32>,
    /// Processes by id
    #[arg(
        long,
        value_name = "N",
        value_delimiter = ',',
        help_heading = "Selection in a trace"
    )]
    pid: Vec<u32>,

    /// What counts are divided by
    #[arg(
        short = 'n',
        long,
        value_name = "UNIT",
        default_value = "per_kernel",
        help_heading = "Values"
    )]
    normal_unit: Per,
    /// The unit of times. The short report chooses its own for ns
    #[arg(
        short = 't',
        long,
        value_name = "UNIT",
        default_value = "ns",
        help_heading = "Values"
    )]
    time_unit: Time,
    /// How a ratio is taken over several dispatches
    #[arg(
        long,
        value_name = "HOW",
        default_value = "sum",
        help_heading = "Values"
    )]
    aggregate: Aggregate,
    /// Data types of the roofline: FP32 FP64 FP16 BF16 FP8 FP6 FP4 I8 I32 I64, or INSTR for vector
    /// instructions [default: those in use]
    #[arg(short = 'R', long, value_name = "TYPE", num_args = 1.., value_delimiter = ',', help_heading = "Values")]
    roofline_data_type: Vec<String>,

    /// Write to a file, whose extension gives the format unless --format does
    #[arg(short = 'o', long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// The data formats hold all panels, unless -b narrows them, at full precision
    #[arg(long, help_heading = "Output")]
    pub format: Option<Format>,
    /// Add the panels of each kernel
    #[arg(long, help_heading = "Output")]
    pub per_kernel: bool,
    /// Add the panels of each dispatch
    #[arg(long, help_heading = "Output")]
    pub per_dispatch: bool,
    /// Draw the roofline to FILE.svg or FILE.png, and the memory chart to FILE-memory beside it.
    /// With -b 3 or -b 4, only that one, to FILE
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub plot: Option<PathBuf>,
    /// Also write the report as one web page, with sortable tables, the plots and a timeline
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "list_metrics",
        help_heading = "Output"
    )]
    pub html: Option<PathBuf>,
    /// Also write the trace for ui.perfetto.dev, with the critical path as a track
    #[arg(
        long,
        value_name = "FILE.pftrace",
        conflicts_with = "list_metrics",
        help_heading = "Output"
    )]
    pub perfetto: Option<PathBuf>,
    /// Write each table to a CSV file in this folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub save_dfs: Option<PathBuf>,
    /// Put an apostrophe before CSV cells that a spreadsheet would run as formulas
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, require_equals = true, default_value = "yes", default_missing_value = "yes", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, action = clap::ArgAction::Set, help_heading = "Output")]
    pub spreadsheet: bool,
    /// Digits after the point in printed tables
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(..=17), help_heading = "Output")]
    pub decimal: u8,
    /// Kernels and dispatches to list
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..), help_heading = "Output")]
    pub max_stat_num: u32,
    /// Columns of printed tables, counted from the name at 0
    #[arg(long, value_name = "N", num_args = 1.., value_delimiter = ',', help_heading = "Output")]
    pub cols: Vec<usize>,
    /// Add what each metric means to printed tables
    #[arg(long, value_name = "COLUMN", value_parser = ["Description"], ignore_case = true, help_heading = "Output")]
    pub include_cols: Option<String>,
    /// How much of kernel names to show, from 1 (the bare name) to 5 (all)
    #[arg(long, value_name = "1-5", value_parser = value_parser!(u8).range(1..=5), help_heading = "Output")]
    pub kernel_verbose: Option<u8>,
    /// Draw with ASCII characters only
    #[arg(long, help_heading = "Output")]
    pub ascii: bool,

    /// Explore the runs in the terminal. Without a path, pick from those below this folder
    #[arg(long, conflicts_with_all = NOT_FOR_THE_TUI, help_heading = "Instead of the report")]
    pub tui: bool,
    /// Show a metric's formula with its inputs, or what to record for it to have a value
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with_all = NOT_FOR_QUESTIONS, conflicts_with_all = ["block", "all", "list_stats"], help_heading = "Instead of the report")]
    pub explain: Vec<String>,
    /// List all kernels and dispatches
    #[arg(long, conflicts_with_all = ["block", "all", "per_kernel", "per_dispatch"], help_heading = "Instead of the report")]
    pub list_stats: bool,
    /// List the metrics of a target or product; needs no recording
    #[arg(long, value_name = "ARCH", num_args = 0..=1, conflicts_with_all = NOT_FOR_QUESTIONS, conflicts_with_all = ["explain", "list_stats", "plot", "save_dfs", "fail_if", "fail_on_regression"], help_heading = "Instead of the report")]
    pub list_metrics: Option<Option<String>>,

    /// Exit with 1 if a condition such as '2.1.20 < 50', 'l2_hit_rate:Min < 50' or, of a trace,
    /// 'gpu_busy < 80' holds, or has no value
    #[arg(long, value_name = "CONDITION", help_heading = "For CI")]
    pub fail_if: Vec<Threshold>,
    /// Exit with 1 if a kernel's mean time is over PCT percent above that in the first path
    #[arg(long, value_name = "PCT", value_parser = percentage, help_heading = "For CI")]
    pub fail_on_regression: Option<f64>,
}

const NOT_FOR_QUESTIONS: [&str; 3] = ["format", "per_kernel", "per_dispatch"];
/// These shape or check what is printed or written.
const NOT_FOR_THE_TUI: [&str; 21] = [
    "spreadsheet",
    "block",
    "all",
    "time_unit",
    "output",
    "format",
    "per_kernel",
    "per_dispatch",
    "plot",
    "html",
    "perfetto",
    "save_dfs",
    "decimal",
    "max_stat_num",
    "cols",
    "include_cols",
    "explain",
    "list_stats",
    "list_metrics",
    "fail_if",
    "fail_on_regression",
];
const FOR_TRACES: [&str; 9] = [
    "source", "perfetto", "start", "end", "range", "step", "what_if", "rank", "pid",
];
const FOR_COUNTERS: [&str; 13] = [
    "arch",
    "specs_correction",
    "block",
    "normal_unit",
    "aggregate",
    "roofline_data_type",
    "per_kernel",
    "per_dispatch",
    "plot",
    "save_dfs",
    "cols",
    "include_cols",
    "explain",
];

#[derive(Clone, Copy, ValueEnum)]
enum Per {
    #[value(name = "per_kernel")]
    Kernel,
    #[value(name = "per_wave")]
    Wave,
    #[value(name = "per_cycle")]
    Cycle,
    #[value(name = "per_second")]
    Second,
}

#[derive(Clone, Copy, ValueEnum)]
enum Time {
    S,
    Ms,
    Us,
    Ns,
}

#[derive(Clone, Copy, ValueEnum)]
enum Aggregate {
    /// Sum over sum
    Sum,
    /// The mean of each dispatch's ratio, as in ROCm before 7.14
    Mean,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[value(alias = "txt")]
    Text,
    Tsv,
    Csv,
    Json,
    Parquet,
    Html,
}

impl Arguments {
    /// In the order given, with or without `-p`.
    pub fn paths(&self, matches: &ArgMatches) -> Vec<PathBuf> {
        let placed = |name| matches.indices_of(name).into_iter().flatten();
        let mut paths: Vec<_> = placed("bare_paths")
            .zip(&self.bare_paths)
            .chain(placed("paths").zip(&self.paths))
            .collect();
        paths.sort();
        paths.into_iter().map(|(_, path)| path.clone()).collect()
    }

    /// The filter of the `run`th of `runs` paths.
    pub fn filter(matches: &ArgMatches, run: usize, runs: usize) -> Result<Filter, Misuse> {
        Ok(Filter {
            gpus: share(matches, "gpu_id", run, runs)?,
            dispatches: share(matches, "dispatch", run, runs)?,
            kernels: share(matches, "kernel", run, runs)?,
        })
    }

    pub fn selection(&self, filter: &Filter) -> Selection {
        Selection {
            filter: filter.clone(),
            start: self.start,
            end: self.end,
            range: self.range.clone(),
            step: self.step.clone(),
            what_if: self.what_if.clone(),
            wants_source: self.source,
            ranks: self.rank.clone(),
            pids: self.pid.clone(),
        }
    }

    /// An option that was given and that only a trace can satisfy.
    pub fn option_for_trace(matches: &ArgMatches) -> Option<String> {
        first_given(matches, &FOR_TRACES)
    }

    /// An option that was given and that only counters can satisfy.
    pub fn option_for_counters(&self, matches: &ArgMatches) -> Option<String> {
        let format = self
            .format()
            .to_possible_value()
            .filter(|_| self.is_tabular());
        let format = format.map(|it| format!("--format {}", it.get_name()));
        first_given(matches, &FOR_COUNTERS).or(format)
    }

    /// Whether the output has no place for a trace that comes with the counters.
    pub fn shows_only_counters(&self) -> bool {
        let asks_for_panels = !self.block.is_empty() || self.per_kernel || self.per_dispatch;
        self.is_tabular() || asks_for_panels || !self.explain.is_empty()
    }

    fn is_tabular(&self) -> bool {
        !matches!(self.format(), Format::Text | Format::Json | Format::Html)
    }

    pub fn wants_html(&self) -> bool {
        self.html.is_some() || self.format() == Format::Html
    }

    pub fn options(&self) -> Options {
        Options {
            averaging: match self.aggregate {
                Aggregate::Sum => Averaging::Sums,
                Aggregate::Mean => Averaging::Mean,
            },
            normalization: match self.normal_unit {
                Per::Kernel => Normalization::Kernel,
                Per::Wave => Normalization::Wave,
                Per::Cycle => Normalization::Cycle,
                Per::Second => Normalization::Second,
            },
            time_unit: match self.time_unit {
                Time::S => TimeUnit::Seconds,
                Time::Ms => TimeUnit::Milliseconds,
                Time::Us => TimeUnit::Microseconds,
                Time::Ns => TimeUnit::Nanoseconds,
            },
            data_types: self.roofline_data_type.clone(),
        }
    }

    pub fn format(&self) -> Format {
        let is_question = !self.explain.is_empty() || self.list_metrics.is_some();
        let extension = self
            .output
            .as_ref()
            .and_then(|path| path.extension()?.to_str())
            .filter(|_| !is_question);
        self.format
            .or_else(|| Format::from_str(extension?, true).ok())
            .unwrap_or(Format::Text)
    }
}

fn first_given(matches: &ArgMatches, names: &[&str]) -> Option<String> {
    let is_given = |name: &&&str| matches.value_source(name) == Some(ValueSource::CommandLine);
    let name = names.iter().find(is_given)?;
    Some(format!("--{}", name.replace('_', "-")))
}

/// An option given once is for all paths; given once for each, it is for each in turn.
fn share<T: Clone + Send + Sync + 'static>(
    matches: &ArgMatches,
    name: &str,
    run: usize,
    runs: usize,
) -> Result<Vec<T>, Misuse> {
    let occurrences = matches.get_occurrences::<T>(name).into_iter().flatten();
    let mut lists: Vec<Vec<T>> = occurrences
        .map(|values| values.cloned().collect())
        .collect();
    match lists.len() {
        count if count <= 1 || runs == 1 => Ok(lists.concat()),
        count if count == runs => Ok(lists.swap_remove(run)),
        count => Err(Misuse(format!(
            "--{} is given {count} times for {runs} paths; give it once for all, or once for each",
            name.replace('_', "-")
        ))),
    }
}

fn correction(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once([':', '='])
        .ok_or("expected FIELD:VALUE, such as max_sclk:2100")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|it: &f64| (0.0..f64::INFINITY).contains(it))
        .ok_or("expected a percentage from 0")
}
