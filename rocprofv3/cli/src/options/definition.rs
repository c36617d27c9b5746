//! Every option, once. Help, completions and the manual page are made from this.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, CommandFactory, Parser, ValueEnum, ValueHint};
use rocprof_formats::{AgentIndexing, Format, TimeUnit};
use rocprof_launcher::pc_sampling;
use rocprof_text::Pattern;

use super::values::{self, Iterations, Limits, PeriodUnit, Ranks, Triplet};
use crate::messages::Level;

/// Traces the kernels, copies and API calls of a program on AMD GPUs, and counts its kernels.
///
/// A switch takes an optional boolean, as in `--sys-trace --hsa-trace=no`. Lists are separated by
/// blanks. `--` before the program is needed only where its name could be taken for a value.
#[derive(Debug, Parser)]
#[command(
    name = "rocprofv3",
    version,
    disable_version_flag = true,
    max_term_width = 100
)]
#[command(override_usage = "rocprofv3 [OPTIONS] [--] PROGRAM [ARGUMENTS]...")]
#[command(after_help = "Example: rocprofv3 --kernel-trace --stats -f csv pftrace -- ./app")]
pub struct Options {
    /// Kernel dispatches
    #[arg(long, help_heading = TRACING)]
    pub kernel_trace: Option<bool>,
    /// Calls of the HIP runtime, OpenCL, RCCL, rocDecode and rocJPEG, markers, kernels, copies, allocations and scratch
    #[arg(long, short = 'r', help_heading = TRACING)]
    pub runtime_trace: Option<bool>,
    /// All of --runtime-trace, with HSA and HIP compiler calls
    #[arg(long, short = 's', help_heading = TRACING)]
    pub sys_trace: Option<bool>,
    /// Copies by the runtime; those that HIP makes with a kernel are in the kernel trace
    #[arg(long, help_heading = TRACING)]
    pub memory_copy_trace: Option<bool>,
    /// Allocations and frees
    #[arg(long, help_heading = TRACING)]
    pub memory_allocation_trace: Option<bool>,
    /// Scratch memory given to queues (ROCm 6.1 and later)
    #[arg(long, help_heading = TRACING)]
    pub scratch_memory_trace: Option<bool>,
    /// ROCTx marks and ranges
    #[arg(long, help_heading = TRACING)]
    pub marker_trace: Option<bool>,
    /// Kokkos regions; implies --marker-trace and --kernel-rename
    #[arg(long, help_heading = TRACING)]
    pub kokkos_trace: Option<bool>,
    /// PyTorch's operators, with their shapes, modules and lines; implies --runtime-trace
    #[arg(long, help_heading = TRACING)]
    pub torch_trace: Option<bool>,
    /// RCCL calls
    #[arg(long, help_heading = TRACING)]
    pub rccl_trace: Option<bool>,
    /// OpenCL calls, each launch tied to its kernel
    #[arg(long, help_heading = TRACING)]
    pub opencl_trace: Option<bool>,
    /// OpenMP's target regions, with their transfers and launches
    #[arg(long, help_heading = TRACING)]
    pub ompt_trace: Option<bool>,
    /// rocDecode calls
    #[arg(long, help_heading = TRACING)]
    pub rocdecode_trace: Option<bool>,
    /// rocJPEG calls
    #[arg(long, help_heading = TRACING)]
    pub rocjpeg_trace: Option<bool>,
    /// All four kinds of the driver's events
    #[arg(long, help_heading = TRACING)]
    pub kfd_trace: Option<bool>,
    /// Pages that the driver moves between the host and GPUs
    #[arg(long, help_heading = TRACING)]
    pub kfd_page_migration_trace: Option<bool>,
    /// Page faults of GPUs, and pages that the driver takes from them
    #[arg(long, help_heading = TRACING)]
    pub kfd_page_mapping_trace: Option<bool>,
    /// Times for which the driver takes the queues off a GPU
    #[arg(long, help_heading = TRACING)]
    pub kfd_queue_trace: Option<bool>,
    /// When the driver dropped events, and how many
    #[arg(long, help_heading = TRACING)]
    pub kfd_dropped_events_trace: Option<bool>,
    /// Both families of HIP calls, without kernels or copies
    #[arg(long, help_heading = TRACING)]
    pub hip_trace: Option<bool>,
    /// HIP runtime calls
    #[arg(long, help_heading = TRACING)]
    pub hip_runtime_trace: Option<bool>,
    /// HIP calls that the compiler generates
    #[arg(long, help_heading = TRACING)]
    pub hip_compiler_trace: Option<bool>,
    /// The barriers with which GPUs record HIP's events and wait for them; implies --kernel-trace
    #[arg(long, help_heading = TRACING)]
    pub hip_event_trace: Option<bool>,
    /// Launches of HIP's graphs, and the node that each kernel and copy is; implies --kernel-trace
    #[arg(long, help_heading = TRACING)]
    pub hip_graph_trace: Option<bool>,
    /// All four families of HSA calls, without kernels or copies
    #[arg(long, help_heading = TRACING)]
    pub hsa_trace: Option<bool>,
    /// HSA core calls
    #[arg(long, help_heading = TRACING)]
    pub hsa_core_trace: Option<bool>,
    /// Calls of AMD's extension to HSA
    #[arg(long, help_heading = TRACING)]
    pub hsa_amd_trace: Option<bool>,
    /// HSA image calls
    #[arg(long, help_heading = TRACING)]
    pub hsa_image_trace: Option<bool>,
    /// HSA finalizer calls
    #[arg(long, help_heading = TRACING)]
    pub hsa_finalizer_trace: Option<bool>,

    /// The folder to write to [default: the working folder]
    #[arg(long, short = 'd', value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = OUTPUT)]
    pub output_directory: Option<PathBuf>,
    /// The start of each file's name; it may hold folders and placeholders [default: %hostname%/%pid%]
    #[arg(long, short = 'o', value_name = "PREFIX", help_heading = OUTPUT)]
    pub output_file: Option<String>,
    /// The formats to write
    #[arg(long, short = 'f', value_name = "FORMAT", default_value = "csv", help_heading = OUTPUT)]
    #[arg(value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of::<Format>(&["csv", "json", "pftrace", "rocpd", "otf2"]))]
    pub output_format: Vec<Format>,
    /// Put an apostrophe before CSV cells that a spreadsheet would run as formulas [default: yes]
    #[arg(long, help_heading = OUTPUT)]
    pub spreadsheet: Option<bool>,
    /// Also write the settings of the run, as PREFIX_config.json
    #[arg(long, help_heading = OUTPUT)]
    pub output_config: Option<bool>,
    /// Write nothing if less than this was recorded
    #[arg(long, value_name = "KB", help_heading = OUTPUT)]
    pub minimum_output_data: Option<u64>,
    /// How agents are numbered
    #[arg(long, short = 'A', value_name = "HOW", default_value = "relative", help_heading = OUTPUT)]
    #[arg(value_parser = one_of::<AgentIndexing>(&["absolute", "relative", "type-relative"]))]
    pub agent_index: AgentIndexing,
    /// Show GPU work in timelines by hardware queue, not by stream
    #[arg(long, help_heading = OUTPUT)]
    pub group_by_queue: Option<bool>,
    /// Keep the recording in DIR/.rocprofv3, to export it again with --recover
    #[arg(long, help_heading = OUTPUT)]
    pub keep_recording: Option<bool>,
    /// Export the recordings in an output folder, such as one left by a run that was killed
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = OUTPUT)]
    pub recover: Option<PathBuf>,
    /// How much to say on stderr
    #[arg(long, value_name = "LEVEL", default_value = "warning", ignore_case = true, help_heading = OUTPUT)]
    pub log_level: Level,

    /// Write totals by name beside each CSV trace
    #[arg(long, help_heading = SUMMARY)]
    pub stats: Option<bool>,
    /// Print one table of everything traced
    #[arg(long, short = 'S', help_heading = SUMMARY)]
    pub summary: Option<bool>,
    /// Print a table for each domain
    #[arg(long, short = 'D', help_heading = SUMMARY)]
    pub summary_per_domain: Option<bool>,
    /// Print a table for the domains that each pattern matches, such as 'KERNEL_DISPATCH|MEMORY_COPY'
    #[arg(long, value_name = "REGEX", help_heading = SUMMARY)]
    pub summary_groups: Vec<String>,
    /// Where the tables go: stderr, stdout, or NAME for the file PREFIX_NAME.txt
    #[arg(long, value_name = "NAME", help_heading = SUMMARY)]
    pub summary_output_file: Option<String>,
    /// The unit of time in the tables
    #[arg(long, short = 'u', value_name = "UNIT", default_value = "nsec", help_heading = SUMMARY)]
    #[arg(value_parser = one_of::<TimeUnit>(&["sec", "msec", "usec", "nsec"]))]
    pub summary_units: TimeUnit,

    /// Keep kernel names as the compiler mangled them
    #[arg(long, short = 'M', help_heading = NAMES)]
    pub mangled_kernels: Option<bool>,
    /// Cut kernel names to the bare function name
    #[arg(long, short = 'T', help_heading = NAMES)]
    pub truncate_kernels: Option<bool>,
    /// Name each kernel after the ROCTx range that it was launched in
    #[arg(long, help_heading = NAMES)]
    pub kernel_rename: Option<bool>,

    /// Keep only the kernels whose names match
    #[arg(long, value_name = "REGEX", help_heading = FILTERS)]
    pub kernel_include_regex: Option<Pattern>,
    /// Then leave out those whose names match
    #[arg(long, value_name = "REGEX", help_heading = FILTERS)]
    pub kernel_exclude_regex: Option<Pattern>,
    /// Keep only the kernels whose names contain one of these
    #[arg(long, value_name = "NAME", help_heading = FILTERS)]
    pub kernel_names: Vec<String>,
    /// Keep only these dispatches of each kernel on each GPU, counted from 1, such as '[1-2],[5]'
    #[arg(long, value_name = "RANGE", help_heading = FILTERS)]
    pub kernel_iteration_range: Vec<Iterations>,
    /// Wait DELAY, record for LENGTH, and do so REPEAT times (0: for ever)
    #[arg(long, short = 'P', value_name = "DELAY:LENGTH:REPEAT", help_heading = FILTERS)]
    pub collection_period: Vec<Triplet>,
    /// The unit of --collection-period
    #[arg(long, value_name = "UNIT", default_value = "sec", help_heading = FILTERS)]
    pub collection_period_unit: PeriodUnit,
    /// Record only between roctxProfilerResume and roctxProfilerPause
    #[arg(long, help_heading = FILTERS)]
    pub selected_regions: Option<bool>,
    /// Profile only these ranks, such as 0-3,8; the others run untouched
    #[arg(long, value_name = "RANKS", help_heading = FILTERS)]
    pub profile_mpi_ranks: Option<Ranks>,

    /// Count these counters and metrics around each kernel; given again, in another run of the program
    #[arg(long, value_name = "NAME", help_heading = COUNTERS)]
    pub pmc: Vec<String>,
    /// Run the program once, and let the groups of counters take turns over each kernel's dispatches
    #[arg(long, help_heading = COUNTERS)]
    pub multiplex: Option<bool>,
    /// How many of a kernel's dispatches each group's turn lasts [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = COUNTERS)]
    pub pmc_group_interval: Option<u64>,
    /// Also give each counter's value on each unit, such as TCC_HIT[3]
    #[arg(long, help_heading = COUNTERS)]
    pub pmc_per_instance: Option<bool>,
    /// Count only on these GPUs, numbered from 0
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = COUNTERS)]
    pub pmc_gpus: Vec<u32>,
    /// Count only these dispatches, by their Dispatch_Id, such as 4-9
    #[arg(long, value_name = "RANGE", help_heading = COUNTERS)]
    pub pmc_dispatch_range: Vec<Iterations>,
    /// List the counters of the GPUs present, or of --arch
    #[arg(long, short = 'L', visible_alias = "list-metrics", help_heading = COUNTERS)]
    pub list_avail: Option<bool>,
    /// List only the hardware counters
    #[arg(long, help_heading = COUNTERS)]
    pub list_basic: Option<bool>,
    /// List only the derived counters
    #[arg(long, help_heading = COUNTERS)]
    pub list_derived: Option<bool>,
    /// The GPU to list counters for: a target such as gfx1030, or a product name
    #[arg(long, help_heading = COUNTERS)]
    pub arch: Option<String>,
    /// More counter definitions: our XML, or AMD's YAML or legacy XML
    #[arg(long, short = 'E', value_name = "FILE", help_heading = COUNTERS)]
    pub extra_counters: Vec<PathBuf>,

    /// Sample where the waves of kernels are, and why they wait; implies --kernel-trace
    #[arg(long, alias = "pc-sampling-beta-enabled", help_heading = pc_sampling::HEADING)]
    pub pc_sampling: Option<bool>,
    #[command(flatten)]
    pub sampling: pc_sampling::Choice,
    /// Keep the code of the kernels that run, with their source lines if built with -g [default: yes]
    #[arg(long, help_heading = pc_sampling::HEADING)]
    pub keep_code: Option<bool>,

    /// Run the program with nothing recorded, ready for --attach
    #[arg(long, conflicts_with_all = ["attach", "flight_recorder", "dump"], help_heading = RUNNING)]
    pub standby: bool,
    /// Trace a process on standby and its children, until Enter or Ctrl-C
    #[arg(long, short = 'p', visible_alias = "pid", value_name = "PID", conflicts_with_all = ["flight_recorder", "dump"], help_heading = RUNNING)]
    pub attach: Option<u32>,
    /// Detach after this many milliseconds
    #[arg(long, value_name = "N", requires = "attach", help_heading = RUNNING)]
    pub attach_duration_msec: Option<u64>,
    /// Also trace the descendants of the process [default: yes]
    #[arg(long, requires = "attach", help_heading = RUNNING)]
    pub attach_children: Option<bool>,
    /// Keep only the latest records, in memory, and save them if the job fails: a time, a size for each process [default: 64MB], or both, as in 10s,256MB
    #[arg(long, value_name = "LIMIT", conflicts_with = "dump", help_heading = RUNNING)]
    pub flight_recorder: Option<Limits>,
    /// Also save them when work has been in flight for this long, such as 60s
    #[arg(long, value_name = "TIME", value_parser = values::time, requires = "flight_recorder", help_heading = RUNNING)]
    pub hang_timeout: Option<Duration>,
    /// Save what the flight recorder of a running job holds
    #[arg(long, value_name = "PID", help_heading = RUNNING)]
    pub dump: Option<u32>,

    /// Load a tool written for our Rust API or for rocprofiler-sdk, with or without a trace
    #[arg(long, value_name = "LIBRARY", value_hint = ValueHint::FilePath, help_heading = TOOLS)]
    pub tool: Vec<PathBuf>,
    /// Keep the program's own profilers working, such as torch.profiler and those in ROCP_TOOL_LIBRARIES [default: yes]
    #[arg(long, help_heading = TOOLS)]
    pub serve_tools: Option<bool>,
    /// Write the C API's library, headers, pkg-config file and CMake package below DIR
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = TOOLS)]
    pub install_sdk: Option<PathBuf>,

    /// A job file (text, YAML or JSON); the program runs once for each job
    #[arg(long, short = 'i', value_name = "FILE", help_heading = OTHER)]
    pub input: Option<PathBuf>,
    /// More libraries to preload into the program, such as a sanitizer
    #[arg(long, value_name = "LIBRARY", help_heading = OTHER)]
    pub preload: Vec<PathBuf>,
    /// Check the driver, permissions and runtime, and print what a bug report needs
    #[arg(long, help_heading = OTHER)]
    pub doctor: bool,
    /// Where to look first for the counter library, and for the ROCm that --doctor checks
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = OTHER)]
    pub rocm_root: Option<PathBuf>,
    /// Write include/roctx.h and lib/libroctx.so below DIR, for programs with no ROCTx library
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = OTHER)]
    pub install_roctx: Option<PathBuf>,
    /// Print completions for a shell, or the manual page
    #[arg(long, value_name = "WHAT", help_heading = OTHER)]
    pub generate: Option<Generated>,
    /// Print the version
    #[arg(long, short = 'v', action = ArgAction::Version, help_heading = OTHER)]
    version: (),

    /// What --doctor runs as its test program.
    #[arg(long, hide = true)]
    pub doctor_probe: bool,
    // AMD's tool needs these and ours does not; `plan` says so when one is given.
    #[arg(long, hide = true, value_parser = ["inprocess", "system"])]
    pub perfetto_backend: Option<String>,
    #[arg(long, hide = true)]
    pub perfetto_buffer_size: Option<u64>,
    #[arg(long, hide = true, value_parser = ["discard", "ring_buffer"])]
    pub perfetto_buffer_fill_policy: Option<String>,
    #[arg(long, hide = true)]
    pub perfetto_shmem_size_hint: Option<u64>,
    #[arg(long, hide = true)]
    pub disable_signal_handlers: Option<bool>,
    #[arg(long, hide = true)]
    pub attach_sync_output: Option<bool>,
    #[arg(long, hide = true)]
    pub sdk_version: Option<String>,
    #[arg(long, hide = true)]
    pub sdk_soversion: Option<String>,

    /// The program to trace, and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    _program: Vec<OsString>,
}

const TRACING: &str = "What to trace";
const OUTPUT: &str = "Output";
const SUMMARY: &str = "Summaries";
const NAMES: &str = "Kernel names";
const FILTERS: &str = "Filters";
const COUNTERS: &str = "Counters";
const RUNNING: &str = "Running jobs";
const TOOLS: &str = "Tools";
const OTHER: &str = "Other";

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Generated {
    Bash,
    Zsh,
    Fish,
    Man,
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr + Clone + Send + Sync + 'static,
    T::Err: Into<rocprof_events::Error>,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// Whether an option is one of those that take an optional boolean.
pub fn is_switch(option: &Arg) -> bool {
    let is_boolean = option.get_value_parser().type_id() == std::any::TypeId::of::<bool>();
    is_boolean && matches!(option.get_action(), ArgAction::Set)
}

/// Whether an option only says how a recording is to be written.
pub fn is_for_export(option: &Arg) -> bool {
    option
        .get_help_heading()
        .is_some_and(|heading| [OUTPUT, SUMMARY, NAMES].contains(&heading))
        || (option.get_help_heading() == Some(FILTERS)
            && option.get_id().as_str().starts_with("kernel_"))
}

pub fn is_list(option: &Arg) -> bool {
    matches!(option.get_action(), ArgAction::Append)
}

pub fn command() -> Command {
    Options::command().mut_args(|option| match is_switch(&option) {
        true => option
            .value_parser(BoolishValueParser::new())
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value(values::TRUE)
            .hide_possible_values(true),
        false => option,
    })
}

/// The option with this long name or alias.
pub fn named<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|option| {
        option.get_long() == Some(name)
            || option
                .get_all_aliases()
                .is_some_and(|all| all.contains(&name))
    })
}
