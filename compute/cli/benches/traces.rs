//! Time and memory of `analyze` on a large kernel trace, against DuckDB grouping the same CSV file.
//!
//!     cargo bench -p rocprof-compute --bench traces
//!
//! `ROCPROF_BENCH_RECORDS` sets the length of the trace, and `ROCPROF_TEST_PYTHON` a Python with
//! DuckDB. It needs 3 GB in `TMPDIR`.

use std::process::{Command, Stdio};
use std::time::Instant;

use rocprof_events::{Event, Process, Result, Sink};
use rocprof_formats::Format;
use rocprof_test_harness::synthetic::{duckdb_summary, measure, records, write, write_samples};

/// The two take turns, so that a change in the machine's load hits both.
const PAIRS: usize = 3;

fn main() -> Result<()> {
    let (folder, records) = (tempfile::tempdir()?, records()?);
    let file = write(Format::Csv, folder.path(), 0, records, true)?;
    let megabytes = file.metadata()?.len() / 1_000_000;
    println!("a CSV file of {records} kernels, {megabytes} MB:");
    let mut ratios = Vec::new();
    for _ in 0..PAIRS {
        let mut analyze = Command::new(env!("CARGO_BIN_EXE_rocprof-compute"));
        let ours = measure(analyze.arg("analyze").arg(&file).stdout(Stdio::null()))?;
        let theirs = duckdb_summary(&file)?;
        println!("  analyze {ours}; DuckDB {theirs}");
        ratios.push(ours.seconds / theirs.seconds);
    }
    ratios.sort_by(f64::total_cmp);
    let median = ratios[PAIRS / 2];
    println!("  {median:.2} times DuckDB's time; the target is 1.2 times, in 700 MB");
    std::fs::remove_file(file)?;
    predictions(
        &write(Format::Rocpd, folder.path(), 0, records, false)?,
        records,
    )?;
    [Format::Csv, Format::Rocpd]
        .into_iter()
        .try_for_each(|format| samples(format, records))
}

struct Discard;

impl Sink for Discard {
    fn event(&mut self, _: &Process, _: &Event<'_>) -> Result<()> {
        Ok(())
    }
}

fn samples(format: Format, records: u64) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_samples(format, folder.path(), records)?;
    let started = Instant::now();
    rocprof_formats::read(&[folder.path().to_owned()], &mut Discard)?;
    let reading = started.elapsed().as_secs_f64();
    let mut analyze = Command::new(env!("CARGO_BIN_EXE_rocprof-compute"));
    let ours = measure(analyze.arg("analyze").arg(folder.path()))?;
    println!(
        "{records} PC samples as {format:?}:\n  analyze {ours}: {:.2} times the time of reading them; the target is 2, in 500 MB",
        ours.seconds / reading
    );
    Ok(())
}

/// Choosing all dispatches by number gives the report without graph, path and predictions.
fn predictions(file: &std::path::Path, records: u64) -> Result<()> {
    println!("a database of {records} calls, kernels and copies, in steps:");
    let analyze = |options: &[&str]| {
        let mut analyze = Command::new(env!("CARGO_BIN_EXE_rocprof-compute"));
        measure(
            analyze
                .arg("analyze")
                .arg(file)
                .args(options)
                .stdout(Stdio::null()),
        )
    };
    let without = analyze(&["--dispatch", &format!("1-{records}")])?;
    println!("  without predictions {without}");
    for (what, options) in [
        ("with them", &[][..]),
        ("with a what-if", &["--what-if", "kernel:stencil_1<=0.5"]),
    ] {
        let with = analyze(options)?;
        println!(
            "  {what} {with}: {:.2} times; the target is 2",
            with.seconds / without.seconds
        );
    }
    Ok(())
}
