//! Runs the commands on this machine's GPU and prints a report for the maintainers.
//!
//! A real GPU keeps no log of what it did, so each check rests on what the program knows: how many
//! kernels it launched, between which readings of the clock, over how many bytes.

mod counting;
mod lab;
mod tracing;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use lab::Lab;

/// Returns what it saw, in a few words.
type Check = fn(&Lab) -> Result<String>;

const CHECKS: [(&str, Check); 15] = [
    ("unprofiled", tracing::unprofiled),
    ("dispatches", tracing::dispatches),
    ("times", tracing::times),
    ("threads", tracing::threads),
    ("graphs", tracing::graphs),
    ("sigkill", tracing::sigkill),
    ("calls", tracing::calls),
    ("formats", tracing::formats),
    ("samples", tracing::samples),
    ("in-flight", tracing::in_flight),
    ("overhead", tracing::overhead),
    ("waves", counting::waves),
    ("bytes", counting::bytes),
    ("profile", counting::profile),
    ("ceilings", counting::ceilings),
];

#[derive(Parser)]
struct Arguments {
    /// The folder of rocprofv3 and rocprof-compute
    #[arg(long)]
    commands: PathBuf,
    /// fixtures/hip/steps.hip, built for this GPU
    #[arg(long)]
    steps: PathBuf,
    /// A folder for the runs, which must not exist
    #[arg(long)]
    work: PathBuf,
    /// Only these checks
    #[arg(value_parser = CHECKS.map(|(name, _)| name))]
    checks: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let work = &arguments.work;
    ensure!(!work.exists(), "{} is in the way", work.display());
    let lab = |name: &str| Lab::new(&arguments.commands, &arguments.steps, &work.join(name));

    let doctor = lab("doctor")?.attempt("rocprofv3", "--doctor");
    let doctor = doctor.context("cannot run rocprofv3 --doctor")?;
    println!("Machine\n\n{}{}\nChecks\n", doctor.stdout, doctor.stderr);
    let is_chosen = |name: &str| {
        arguments.checks.is_empty() || arguments.checks.iter().any(|chosen| chosen == name)
    };
    let mut failed = Vec::new();
    for (name, check) in CHECKS.into_iter().filter(|(name, _)| is_chosen(name)) {
        match check(&lab(name)?) {
            Ok(seen) => println!("ok    {name:<11} {seen}"),
            Err(error) => {
                let cause = format!("{error:#}").replace('\n', "\n                  ");
                println!("FAIL  {name:<11} {cause}");
                failed.push(name);
            }
        }
    }
    if failed.is_empty() {
        println!("\nAll checks passed.");
        return Ok(ExitCode::SUCCESS);
    }
    println!("\nFailed: {}.", failed.join(", "));
    Ok(ExitCode::FAILURE)
}
