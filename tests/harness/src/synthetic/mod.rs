//! Made-up traces of any length, and what commands cost on them, for benchmarks.

mod cost;
mod run;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use cost::{Cost, measure};
use rocprof_events::{Result, Sink};
use rocprof_formats::{ExportOptions, Exporter, Format};

/// `ROCPROF_BENCH_RECORDS`, by default ten million.
pub fn records() -> Result<u64> {
    Ok(env::var("ROCPROF_BENCH_RECORDS").map_or(Ok(10_000_000), |text| text.parse())?)
}

/// The Python that has DuckDB and Jupyter: `ROCPROF_TEST_PYTHON`, or that among the test tools.
pub fn python() -> PathBuf {
    let default = || rocprof_test_data::checkout().join("target/test-tools/python/bin/python");
    env::var_os("ROCPROF_TEST_PYTHON").map_or_else(default, PathBuf::from)
}

/// Writes the trace of one rank, and returns its first file.
pub fn write(
    format: Format,
    folder: &Path,
    rank: u32,
    records: u64,
    kernels_only: bool,
) -> Result<PathBuf> {
    export(format, folder, rank, |sink| {
        run::record(sink, rank, records, kernels_only)
    })
}

/// Writes the PC samples of a kernel of 100,000 instructions, and returns the first file.
pub fn write_samples(format: Format, folder: &Path, samples: u64) -> Result<PathBuf> {
    export(format, folder, 0, |sink| run::sample(sink, samples))
}

fn export(
    format: Format,
    folder: &Path,
    rank: u32,
    record: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<PathBuf> {
    let prefix = folder.join(format!("rank{rank}"));
    let options = ExportOptions {
        formats: vec![format],
        stats: true,
        ..Default::default()
    };
    let mut exporter = Exporter::new(options, prefix.clone(), Box::new(move |_| prefix.clone()))?;
    record(&mut exporter)?;
    Ok(exporter.finish()?.files.remove(0))
}

/// The yardstick: DuckDB's `GROUP BY` over a kernel CSV file.
pub fn duckdb_summary(file: &Path) -> Result<Cost> {
    let figures =
        ["sum", "min", "max", "stddev"].map(|f| format!("{f}(End_Timestamp - Start_Timestamp)"));
    let sql = format!(
        "SELECT Kernel_Name, count(*), {} FROM read_csv(?) GROUP BY 1",
        figures.join(", ")
    );
    let program = format!("import duckdb, sys; duckdb.execute({sql:?}, sys.argv[1:]).fetchall()");
    let cost = measure(Command::new(python()).args(["-c", &program]).arg(file));
    cost.map_err(|_| format!("no DuckDB in {}", python().display()).into())
}
