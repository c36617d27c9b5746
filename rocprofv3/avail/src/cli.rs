//! The command line of `rocprofv3-avail`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use rocprof_text::printable;

use crate::gpus::Selection;
use crate::output::{self, Answer};
use crate::{Warn, binary, info, list, matrix, pmc_check};

/// Shows what AMD GPUs can count, and which of them can run a program.
///
/// With --arch it needs no GPU and no ROCm. Without, it looks at the GPUs present.
#[derive(Parser)]
#[command(name = "rocprofv3-avail", version, arg_required_else_help = true)]
struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Subcommand)]
enum Command {
    /// List counters and metrics
    List(list::Options),
    /// Explain counters: formula, hardware events, unit and passes
    Info(info::Options),
    /// Show which architectures have which metrics
    Matrix(matrix::Options),
    /// Check names, and show the passes that collecting them takes
    PmcCheck(pmc_check::Options),
    /// Show the targets and kernels of a program or library, and whether the GPUs can run it
    Binary(binary::Options),
}

fn refuse(error: &clap::Error) -> ! {
    if error.to_string().starts_with("error:") {
        let _ = write!(io::stderr(), "rocprofv3-avail: ");
    }
    error.exit()
}

pub fn main() -> ExitCode {
    let options = Options::try_parse().unwrap_or_else(|error| refuse(&error));
    // Checked here, as clap misses a conflict between options on either side of the command.
    if !options.selection.arch.is_empty() && options.selection.picks_present_gpus() {
        let message = "--arch cannot be used with --device or --topology";
        refuse(&Options::command().error(ErrorKind::ArgumentConflict, message));
    }
    let say = |level: &str, message: &str| {
        let _ = writeln!(
            io::stderr(),
            "rocprofv3-avail: {level}: {}",
            printable(message)
        );
    };
    let errors = run(&options, &mut |warning| say("warning", warning))
        .and_then(|answer| output::deliver(&answer.text, &mut io::stdout()).map(|()| answer.errors))
        .unwrap_or_else(|error| vec![format!("{error:#}")]);
    errors.iter().for_each(|error| say("error", error));
    ExitCode::from(u8::from(!errors.is_empty()))
}

fn run(Options { command, selection }: &Options, warn: Warn<'_>) -> anyhow::Result<Answer> {
    match command {
        Command::List(options) => list::run(options, selection, warn),
        Command::Info(options) if options.pc_sampling => {
            crate::sampling::run(selection, output::Format::Text)
        }
        Command::Info(options) => Ok(info::run(options, &selection.chips(warn)?)),
        Command::Matrix(options) => matrix::run(options, selection, warn),
        Command::PmcCheck(options) => pmc_check::run(options, &selection.chips(warn)?),
        Command::Binary(options) => binary::run(options, selection, warn),
    }
}
