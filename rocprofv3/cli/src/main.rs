//! `rocprofv3`: parse, plan, run, export, report.

mod doctor;
mod options;
mod output;
mod passes;
mod plan;
mod recover;
mod running;
mod trace;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use rocprof_launcher::output::messages;
use rocprofv3_avail::Kinds;

use crate::options::{Generated, Invocation, Options};

fn main() -> ExitCode {
    rocprof_launcher::output::main("rocprofv3", run)
}

fn run() -> Result<()> {
    let invocation = Invocation::read(std::env::args_os().skip(1))?;
    let options = invocation.given.parse()?;
    messages::set_level(options.log_level);
    if let Some(kinds) = listing(&options) {
        let (arch, out) = (options.arch.as_deref(), &mut io::stdout().lock());
        return rocprofv3_avail::list_counters(
            kinds,
            arch,
            &options.extra_counters,
            out,
            &mut messages::warning,
        );
    }
    match &options {
        Options {
            doctor_probe: true, ..
        } => doctor::probe(&options),
        Options { doctor: true, .. } => doctor::run(&options),
        Options {
            generate: Some(what),
            ..
        } => generate(*what),
        Options {
            install_roctx: Some(prefix),
            ..
        } => print_paths(&rocprof_launcher::write_roctx(prefix)?),
        Options {
            install_sdk: Some(prefix),
            ..
        } => print_paths(&rocprof_launcher::tools::install(prefix)?),
        Options {
            recover: Some(folder),
            ..
        } => recover::run(folder, &invocation),
        Options {
            attach: Some(pid), ..
        } => running::attach(*pid, &invocation, &options),
        Options {
            dump: Some(pid), ..
        } => running::dump(*pid, &invocation, &options),
        Options { standby: true, .. } if !invocation.program.is_empty() => {
            running::stand_by(&invocation, &options)
        }
        _ => trace::run(&invocation, &options),
    }
}

fn print_paths(paths: &[PathBuf]) -> Result<()> {
    Ok(paths
        .iter()
        .try_for_each(|path| writeln!(io::stdout(), "{}", path.display()))?)
}

fn listing(options: &Options) -> Option<Kinds> {
    let [all, basic, derived] =
        [options.list_avail, options.list_basic, options.list_derived].map(options::is_on);
    match (all, basic, derived) {
        (true, ..) | (_, true, true) => Some(Kinds::All),
        (_, true, _) => Some(Kinds::Basic),
        (_, _, true) => Some(Kinds::Derived),
        _ => None,
    }
}

fn generate(what: Generated) -> Result<()> {
    use clap_complete::Shell;
    let (mut command, mut text) = (options::command(), Vec::new());
    let mut completions =
        |shell| clap_complete::generate(shell, &mut command, "rocprofv3", &mut text);
    match what {
        Generated::Bash => completions(Shell::Bash),
        Generated::Zsh => completions(Shell::Zsh),
        Generated::Fish => completions(Shell::Fish),
        Generated::Man => clap_mangen::Man::new(command).render(&mut text)?,
    }
    Ok(io::stdout().write_all(&text)?)
}
