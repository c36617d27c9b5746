//! Time and memory of `analyze` on a large kernel trace, against DuckDB grouping the same CSV file.
//!
//!     cargo bench -p rocprof-compute --bench traces
//!
//! `ROCPROF_BENCH_RECORDS` sets the length of the trace, and `ROCPROF_TEST_PYTHON` a Python with
//! DuckDB. It needs 3 GB in `TMPDIR`.

use std::path::Path;
use std::process::Command;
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
        let ours = measure(analyze.arg("analyze").arg(&file))?;
        let theirs = duckdb_summary(&file)?;
        println!("  analyze {ours}; DuckDB {theirs}");
        ratios.push(ours.seconds / theirs.seconds);
    }
    ratios.sort_by(f64::total_cmp);
    let median = ratios[PAIRS / 2];
    println!("  {median:.2} times DuckDB's time; the target is 1.2 times, in 700 MB");
    std::fs::remove_file(file)?;
    for format in [Format::Csv, Format::Rocpd] {
        let folder = tempfile::tempdir()?;
        write(format, folder.path(), 0, records, false)?;
        println!("{records} calls, kernels and copies in steps, as {format:?}:");
        against_reading(folder.path(), &[], "the target is 2")?;
        // This fails unless the trace can be replayed.
        let what_if = ["--what-if", "kernel:stencil_1<=0.5"];
        against_reading(folder.path(), &what_if, "with a what-if")?;

        let folder = tempfile::tempdir()?;
        write_samples(format, folder.path(), records)?;
        println!("{records} PC samples as {format:?}:");
        against_reading(folder.path(), &[], "the target is 2, in 500 MB")?;
    }
    Ok(())
}

struct Discard;

impl Sink for Discard {
    fn event(&mut self, _: &Process, _: &Event<'_>) -> Result<()> {
        Ok(())
    }
}

/// No analysis can take less than reading the records and dropping them.
fn against_reading(folder: &Path, options: &[&str], remark: &str) -> Result<()> {
    let started = Instant::now();
    rocprof_formats::read(&[folder.to_owned()], &mut Discard)?;
    let reading = started.elapsed().as_secs_f64();
    let mut analyze = Command::new(env!("CARGO_BIN_EXE_rocprof-compute"));
    let ours = measure(analyze.arg("analyze").arg(folder).args(options))?;
    let ratio = ours.seconds / reading;
    println!("  analyze {ours}: {ratio:.2} times the time of reading them; {remark}");
    Ok(())
}
