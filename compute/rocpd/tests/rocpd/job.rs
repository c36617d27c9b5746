//! A small job to work on, and the command to run on it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rocprof_events::*;
use rocprof_formats::{ExportOptions, Exporter, Format};
use tempfile::TempDir;

pub const HOSTILE: &str = "=1+<b>\"x\"|\x1b[2J";
pub const EPOCH_NS: u64 = 1_700_000_000_000_000_000;

/// A folder to run in. `in/` holds the traces of some ranks, which take turns at three formats.
pub struct Job(TempDir);

impl Job {
    pub fn of(ranks: u32) -> Self {
        let job = Self(tempfile::tempdir().unwrap());
        for rank in 0..ranks {
            let format = [Format::Rocpd, Format::Json, Format::Csv][rank as usize % 3];
            let prefix = job.path(&format!("in/rank{rank}/7"));
            let options = ExportOptions {
                formats: vec![format],
                ..Default::default()
            };
            let mut exporter =
                Exporter::new(options, prefix.clone(), Box::new(move |_| prefix.clone())).unwrap();
            record(rank, &mut exporter).unwrap();
            exporter.finish().unwrap();
        }
        job
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `words` are split at blanks, and `more` are passed whole.
    pub fn command(&self, words: &str, more: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rocpd"));
        command
            .args(words.split_whitespace())
            .args(more)
            .current_dir(self.0.path());
        command
            .env_remove("ROCPD_OUTPUT_PATH")
            .env_remove("ROCPD_OUTPUT_NAME");
        command
    }

    /// Returns stdout and stderr.
    pub fn ends(&self, code: i32, words: &str, more: &[&str]) -> (String, String) {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(words, more).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{words}: {stderr}");
        (stdout, stderr)
    }

    pub fn run(&self, words: &str) -> String {
        self.ends(0, words, &[]).0
    }

    pub fn json(&self, words: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("summary --format json {words}"))).unwrap()
    }

    /// The rows as CSV, without the heading.
    pub fn query(&self, words: &str, sql: &str) -> String {
        let (text, _) = self.ends(0, &format!("query --format csv {words} --query"), &[sql]);
        text.split_once('\n').unwrap().1.to_owned()
    }
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Rank N is on a host of its own, whose clock reads N seconds more at the same moment. It runs a
/// kernel of 1000 + N ns inside a range, and then a hostile one.
fn record(rank: u32, sink: &mut dyn Sink) -> Result<()> {
    let zero = 1_000_000_000 * u64::from(rank);
    let span = |start, end| Span {
        start_ns: zero + start,
        end_ns: zero + end,
    };
    let kernel = |id, name: &str| Kernel {
        id,
        name: name.into(),
        ..Default::default()
    };
    let process = Process {
        pid: 7,
        host: format!("node{rank}"),
        rank: Some(rank),
        span: span(0, 9000),
        clock: Some(ClockReading {
            boottime_ns: zero,
            realtime_ns: EPOCH_NS,
        }),
        agents: vec![Agent::default()],
        kernels: vec![
            kernel(1, "gemm"),
            kernel(2, HOSTILE),
            kernel(3, "__amd_rocclr_fill"),
        ],
        functions: vec![Function {
            name: "hipLaunchKernel".into(),
            ..Default::default()
        }],
        ..Default::default()
    };
    let dispatch = |kernel, span| {
        let id = u64::from(kernel) + 1;
        let origin = Origin {
            tid: 7,
            correlation: CorrelationId(id),
            ..Default::default()
        };
        Event::Dispatch(Dispatch {
            id: DispatchId(id),
            kernel: KernelIndex(kernel),
            origin,
            span,
            ..Default::default()
        })
    };
    let range = Marker {
        kind: MarkerKind::ThreadRange,
        text: "forward",
        tid: 7,
        correlation: CorrelationId(9),
        span: span(1000, 4000),
        ..Default::default()
    };
    let events = [
        Event::Marker(range),
        Event::Call(Call {
            tid: 7,
            correlation: CorrelationId(1),
            span: span(1100, 1200),
            ..Default::default()
        }),
        dispatch(0, span(2100, 3100 + u64::from(rank))),
        Event::Copy(MemoryCopy {
            bytes: Some(64),
            span: span(3900, 4200),
            ..Default::default()
        }),
        dispatch(1, span(8000, 8400)),
        dispatch(2, span(8900, 9000)),
    ];
    sink.begin(&process)?;
    events
        .iter()
        .try_for_each(|event| sink.event(&process, event))?;
    sink.end(&process)
}
