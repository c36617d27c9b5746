//! How fast, and in how much memory, traces are written, summarised and merged.
//!
//! `cargo bench -p rocprof-rocpd [-- export|summary|json|merge]`. `ROCPROF_BENCH_RECORDS` sets the
//! length of the trace, and `ROCPROF_TEST_PYTHON` a Python with DuckDB. It needs 5 GB in `TMPDIR`.

mod synthetic;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use rocprof_events::Result;
use rocprof_formats::{ExportOptions, Exporter, Format, Named};

/// Makes this program write one format and end, so that its memory can be measured alone.
const WRITE: &str = "--write";
const PAIRS: usize = 3;

fn main() -> Result<()> {
    let words: Vec<_> = env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let records = env::var("ROCPROF_BENCH_RECORDS").map_or(Ok(10_000_000), |text| text.parse())?;
    if let [flag, format, folder] = &words[..]
        && flag == WRITE
    {
        return write(format.parse()?, folder.as_ref(), 0, records, false).map(drop);
    }
    type Part = fn(&Path, u64) -> Result<()>;
    let parts: [(&str, Part); 4] = [
        ("export", export),
        ("summary", summary),
        ("json", json),
        ("merge", merge),
    ];
    for (name, part) in parts {
        if words.is_empty() || words.iter().any(|word| word == name) {
            part(tempfile::tempdir()?.path(), records)?;
        }
    }
    Ok(())
}

fn write(
    format: Format,
    folder: &Path,
    rank: u32,
    records: u64,
    kernels_only: bool,
) -> Result<PathBuf> {
    let prefix = folder.join(format!("rank{rank}"));
    let options = ExportOptions {
        formats: vec![format],
        stats: true,
        ..Default::default()
    };
    let mut exporter = Exporter::new(options, prefix.clone(), Box::new(move |_| prefix.clone()))?;
    synthetic::record(&mut exporter, rank, records, kernels_only)?;
    Ok(exporter.finish()?.files.remove(0))
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    peak_mb: i64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:.2} s ({:.2} s of CPU), {} MB",
            self.seconds, self.cpu_seconds, self.peak_mb
        )
    }
}

#[allow(unsafe_code)]
fn measure(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let (pid, mut status) = (command.stdout(Stdio::null()).spawn()?.id(), -1);
    // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(pid as i32, &mut status, 0, &mut usage);
        usage
    };
    if status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_mb: usage.ru_maxrss / 1000,
    })
}

fn rocpd(words: &[&str], input: &Path) -> Result<Cost> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rocpd"));
    let folder = input.parent().unwrap_or(input);
    measure(
        command
            .args(words)
            .arg("-i")
            .arg(input)
            .current_dir(folder)
            .stderr(Stdio::null()),
    )
}

fn megabytes(path: &Path) -> Result<u64> {
    Ok(path.metadata()?.len() / 1_000_000)
}

fn export(folder: &Path, records: u64) -> Result<()> {
    for format in Format::ALL
        .iter()
        .filter(|format| format.check_available().is_ok())
    {
        let cost = measure(
            Command::new(env::current_exe()?)
                .args([WRITE, format.name()])
                .arg(folder),
        )?;
        let rate = records as f64 / cost.seconds / 1e6;
        println!("export of {records} records as {format}: {rate:.2} million a second, {cost}");
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

fn summary(folder: &Path, records: u64) -> Result<()> {
    let file = write(Format::Csv, folder, 0, records, true)?;
    println!("a CSV file of {records} kernels, {} MB:", megabytes(&file)?);
    let default = || rocprof_test_data::checkout().join("target/test-tools/python/bin/python");
    let python = env::var_os("ROCPROF_TEST_PYTHON").map_or_else(default, PathBuf::from);
    let time = "End_Timestamp - Start_Timestamp";
    let sql = format!(
        "SELECT Kernel_Name, count(*), sum({time}), min({time}), max({time}), stddev({time}) FROM read_csv(?) GROUP BY 1"
    );
    let program = format!("import duckdb, sys; duckdb.execute({sql:?}, sys.argv[1:]).fetchall()");
    for _ in 0..PAIRS {
        let ours = rocpd(&["summary"], &file)?;
        match measure(Command::new(&python).args(["-c", &program]).arg(&file)) {
            Ok(peer) => println!(
                "  summary {ours}; DuckDB {peer}; ratio {:.2}",
                ours.seconds / peer.seconds
            ),
            Err(_) => println!("  summary {ours}; no DuckDB in {}", python.display()),
        }
    }
    println!(
        "  to Parquet {}",
        rocpd(&["convert", "-f", "parquet"], &file)?
    );
    println!(
        "  sorted, to Perfetto {}",
        rocpd(&["convert", "-f", "pftrace"], &file)?
    );
    Ok(())
}

fn json(folder: &Path, records: u64) -> Result<()> {
    let file = write(Format::Json, folder, 0, records / 3, false)?;
    println!(
        "summary of a JSON file of {} MB: {}",
        megabytes(&file)?,
        rocpd(&["summary"], &file)?
    );
    Ok(())
}

fn merge(folder: &Path, records: u64) -> Result<()> {
    let (input, each) = (folder.join("ranks"), records / 2000);
    let mut written = 0..0;
    for ranks in [16, 64, 256] {
        written = written.end..ranks;
        for rank in written.clone() {
            write(Format::Rocpd, &input, rank, each, false)?;
        }
        let cost = rocpd(&["merge"], &input)?;
        let us = cost.seconds * 1e6 / (u64::from(ranks) * each) as f64;
        println!("merge of {ranks} ranks of {each} records: {us:.1} us a record, {cost}");
    }
    Ok(())
}
