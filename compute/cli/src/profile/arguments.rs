//! The command line of `rocprof-compute profile`.

use std::ffi::OsString;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use rocprof_launcher::pc_sampling;
use rocprof_metrics::counting::Selection;
use rocprof_metrics::panels::Id;

/// The hidden option with which the command starts itself to run the benchmarks.
pub(crate) const WORKER_OPTION: &str = "benchmark-worker";

const EXAMPLES: &str = "\
Examples:
  rocprof-compute profile -n base -- ./app            everything, in as few runs as can be
  rocprof-compute profile -n l2 -k gemm -b 17 -- ./app  the L2 panel, for one kernel
  rocprof-compute profile -n train --multiplex -- python train.py    one run only

After an interruption, the same command carries on where it stopped.";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Name of the workload [default: the program's name]
    #[arg(short, long, value_parser = name)]
    name: Option<String>,
    /// Folder to write to [default: workloads/NAME/MODEL]
    #[arg(short, long, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Count only kernels whose name matches one of these regular expressions
    #[arg(short, long, value_name = "REGEX", num_args = 1..)]
    pub(crate) kernel: Vec<String>,
    /// Then leave out the kernels whose name matches one of these
    #[arg(long, value_name = "REGEX", num_args = 1..)]
    kernel_exclude_regex: Vec<String>,
    /// Count only these dispatches of each kernel on each GPU, from 0; 2:5 means 2, 3 and 4
    #[arg(short, long, value_name = "N", num_args = 1.., value_parser = Dispatches::parse)]
    pub(crate) dispatch: Vec<Dispatches>,
    /// Collect only for these panels, tables or metrics (17, 17.2, 2.1.14) or hardware blocks (SQ, TCC)
    #[arg(short, long, value_name = "ID", num_args = 1.., value_parser = Block::parse)]
    block: Vec<Block>,
    /// Count and benchmark only this GPU, from 0
    #[arg(long, value_name = "N")]
    pub(crate) device: Option<u32>,
    /// Run the program once: each kernel's dispatches take turns at the groups of counters
    #[arg(long)]
    pub(crate) multiplex: bool,
    /// What must agree for dispatches of different passes to be the same
    #[arg(long, value_enum, default_value_t, value_name = "TYPE")]
    pub(crate) join_type: JoinType,
    /// Accept a pass however the program ends, unless you interrupt it
    #[arg(long)]
    pub(crate) ignore_exit_status: bool,
    /// Also trace PyTorch's operators, in one more run, to set the counters beside their shapes
    #[arg(long)]
    pub(crate) torch_trace: bool,
    /// Also sample where the waves of kernels are, in one more run; AMD's -b 21 does the same
    #[arg(long, help_heading = pc_sampling::HEADING)]
    pc_sampling: bool,
    #[command(flatten)]
    pub(crate) sampling: pc_sampling::Choice,
    /// Keep the program's own profilers working, such as torch.profiler
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, require_equals = true, default_value = "yes", default_missing_value = "yes", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, action = clap::ArgAction::Set)]
    pub(crate) serve_tools: bool,
    /// Put an apostrophe before CSV cells that a spreadsheet would run as formulas
    #[arg(long, value_name = "YES|NO", num_args = 0..=1, require_equals = true, default_value = "yes", default_missing_value = "yes", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, action = clap::ArgAction::Set)]
    pub(crate) spreadsheet: bool,
    /// Begin again, without the passes of an interrupted profile
    #[arg(long)]
    pub(crate) restart: bool,
    /// Run no benchmarks; the roofline then has nominal peaks
    #[arg(long, help_heading = "Roofline")]
    pub(crate) no_roof: bool,
    /// Collect only what the roofline needs
    #[arg(long, conflicts_with_all = ["no_roof", "block"], help_heading = "Roofline")]
    pub(crate) roof_only: bool,
    /// Run the benchmarks even if this GPU's results are in the cache
    #[arg(long, conflicts_with = "no_roof", help_heading = "Roofline")]
    pub(crate) refresh_roof: bool,
    #[arg(long = WORKER_OPTION, hide = true, exclusive = true)]
    pub(crate) worker_request: Option<String>,
    /// The program and its arguments
    #[arg(
        last = true,
        required_unless_present = "worker_request",
        value_name = "PROGRAM"
    )]
    pub(crate) command: Vec<OsString>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum JoinType {
    /// The kernel and the size of its grid
    #[default]
    Grid,
    /// The kernel alone
    Kernel,
}

/// What `-b` names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Block {
    Panel(Id),
    Hardware(String),
}

impl Block {
    fn is_pc_sampling(&self) -> bool {
        self.to_string() == "21"
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if !text.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return text.parse().map(Self::Panel);
        }
        Ok(Self::Hardware(match text.to_ascii_uppercase() {
            // AMD's 2.x lists these apart, but the SQ counts for them.
            part if part == "SQC" || part == "LDS" => "SQ".to_owned(),
            name => name,
        }))
    }
}

impl fmt::Display for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panel(id) => id.fmt(out),
            Self::Hardware(name) => out.write_str(name),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Dispatches {
    pub text: String,
    /// From 1, as collection counts them.
    iterations: RangeInclusive<u64>,
}

impl Dispatches {
    fn parse(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
        let iterations = match text.split_once(':') {
            Some((first, "")) => number(first).map(|first| first + 1..=u64::MAX),
            Some((first, end)) => number(first)
                .zip(number(end))
                .map(|(first, end)| first + 1..=end),
            None => number(text).map(|only| only + 1..=only + 1),
        };
        match iterations {
            None => Err("expected a number from 0, or a range such as 2:5 or 2:".to_owned()),
            Some(range) if range.is_empty() => {
                Err("the range is empty, as it leaves out its end".to_owned())
            }
            Some(iterations) => Ok(Self {
                text: text.to_owned(),
                iterations,
            }),
        }
    }
}

fn name(text: &str) -> Result<String, String> {
    match text.is_empty() || text.starts_with('.') || text.contains('/') {
        true => Err("a name has no slash and no leading dot; -p chooses the folder".to_owned()),
        false => Ok(text.to_owned()),
    }
}

impl Arguments {
    pub(crate) fn name(&self) -> String {
        let program = self
            .command
            .first()
            .and_then(|it| Path::new(it).file_name());
        let program = program.and_then(|it| name(&it.to_string_lossy()).ok());
        self.name
            .clone()
            .or(program)
            .unwrap_or_else(|| "workload".to_owned())
    }

    pub(crate) fn folder(&self, model: &str) -> PathBuf {
        let usual = || ["workloads", &self.name(), model].iter().collect();
        self.path.clone().unwrap_or_else(usual)
    }

    /// Empty for everything.
    pub(crate) fn blocks(&self) -> Vec<Block> {
        match self.roof_only {
            true => vec![Block::Panel(Id::ROOFLINE)],
            // A workload needs some counters, and these take one pass.
            false if self.block.len() == 1 && self.block[0].is_pc_sampling() => {
                Vec::from_iter(Block::parse("7.1"))
            }
            false => self
                .block
                .iter()
                .filter(|block| !block.is_pc_sampling())
                .cloned()
                .collect(),
        }
    }

    pub(crate) fn samples(&self) -> bool {
        self.pc_sampling || self.sampling.is_made() || self.block.iter().any(Block::is_pc_sampling)
    }

    /// Whether the passes are followed by a run that is traced.
    pub(crate) fn traces(&self) -> bool {
        self.torch_trace || self.samples()
    }

    pub(crate) fn panels(&self) -> Vec<Id> {
        let id = |block| match block {
            Block::Panel(id) => Some(id),
            Block::Hardware(_) => None,
        };
        self.blocks().into_iter().filter_map(id).collect()
    }

    pub(crate) fn wants_ceilings(&self) -> bool {
        !self.no_roof && (self.refresh_roof || Id::ROOFLINE.is_among(&self.panels()))
    }

    pub(crate) fn selection(&self) -> Selection {
        let any_of = |patterns: &[String]| (!patterns.is_empty()).then(|| patterns.join("|"));
        Selection {
            include: any_of(&self.kernel),
            exclude: any_of(&self.kernel_exclude_regex),
            iterations: self
                .dispatch
                .iter()
                .map(|it| it.iterations.clone())
                .collect(),
            ..Selection::default()
        }
    }

    pub(crate) fn words(&self) -> Vec<String> {
        rocprof_text::mask_secrets(self.command.iter().map(|word| word.to_string_lossy()))
    }
}
