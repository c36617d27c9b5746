//! Tells what a file is by how it begins.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use super::csv::{self, Table};
use super::{database, decoded, json, open, otf2, parquet, perfetto};
use crate::delimited::TableFile;

const HEAD_BYTES: u64 = 256 << 10;

pub(super) const EXPECTED: &str = "expected a trace or counter file of rocprofv3 (CSV, JSON, \
    rocpd, Perfetto or a decoded thread trace), rocprof, rocprofv2, rocprof-sys, rpd or PyTorch's profiler, our own OTF2 or Parquet, \
    or a folder that holds some";

/// rocprof leaves one such beside each counter file.
pub(super) const NO_EVENTS: &str = "a Chrome trace with no events";

/// Where such a file has which bytes, and what it is.
const OTHER_FILES: [(usize, &[u8], &str); 8] = [
    (
        0,
        b"PK\x03\x04",
        "a zip archive or a workbook, which must be unpacked or saved as CSV",
    ),
    (257, b"ustar", "a tar archive, which must be unpacked"),
    (
        0,
        b"BZh9",
        "a file packed with bzip2, where only gzip, xz and zstd are unpacked",
    ),
    (
        0,
        b"\x7fELF",
        "a program or a library, which must be profiled first",
    ),
    (
        0,
        b"NVIDIA Tegra Profiler Report",
        "a report of Nsight Systems, whose format is closed",
    ),
    (
        0,
        b"NVR\0",
        "a report of Nsight Compute, which is for NVIDIA's counters",
    ),
    (0, b"PERFILE2", "a recording of perf, which has no GPU work"),
    (0, b"%PDF", "a PDF document, which has no records"),
];

/// Of two files of one run, the kind that comes first here holds more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A folder.
    Recording,
    /// A file of a workload folder.
    Workload,
    Rocpd,
    Json,
    Chrome,
    Csv(Table),
    LegacyDatabase,
    Rpd,
    Perfetto,
    Parquet,
    Otf2,
    /// A thread trace as its decoder leaves it.
    Decoded,
}

impl Kind {
    pub fn traces_kernels(self) -> bool {
        match self {
            Kind::Csv(table) => table == Table::Kernels,
            Kind::Recording | Kind::Chrome | Kind::Json | Kind::Rocpd | Kind::Perfetto => true,
            Kind::Parquet | Kind::Otf2 | Kind::Rpd => true,
            Kind::Workload | Kind::LegacyDatabase | Kind::Decoded => false,
        }
    }

    pub fn is_csv(self) -> bool {
        matches!(self, Kind::Csv(_))
    }

    pub fn is_counters(self) -> bool {
        self == Kind::Workload || matches!(self, Kind::Csv(table) if table.is_counters())
    }

    /// Whether it holds events, rather than describing the process of other files.
    pub fn has_events(self) -> bool {
        !matches!(self, Kind::Csv(Table::Agents | Table::Facts | Table::Stats))
    }
}

/// The kind of a file, or what it is instead.
pub(super) fn kind(path: &Path) -> io::Result<Result<Kind, &'static str>> {
    if path.extension().is_some_and(|extension| extension == "att") {
        return Ok(Err(
            "a raw thread trace, which is not decoded here; give the stats CSV or the ui_output folder that AMD's decoder made of it",
        ));
    }
    let mut head = Vec::new();
    match open::text(path).and_then(|text| text.take(HEAD_BYTES).read_to_end(&mut head)) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
        _ => {}
    }
    if head.trim_ascii().is_empty() {
        return Ok(Err("the file is empty"));
    }
    let holds = |text: &str| memchr::memmem::find(&head, text.as_bytes()).is_some();
    let is_other = |&&(offset, mark, _): &&(usize, &[u8], _)| {
        head.get(offset..)
            .is_some_and(|rest| rest.starts_with(mark))
    };
    if let Some((.., what)) = OTHER_FILES.iter().find(is_other) {
        return Ok(Err(what));
    }
    Ok(match head.trim_ascii_start() {
        _ if head[0] == b'\n'
            && str::from_utf8(&head).is_err()
            && (holds("\x12\t/host:CPU") || holds("\x12\r/device:")) =>
        {
            Err(
                "an XPlane profile of JAX or TensorFlow, which has no reader; trace the program with rocprofv3",
            )
        }
        _ if head.starts_with(b"SQLite format 3\0") => database::identify(path)?,
        _ if head.starts_with(parquet::START) => parquet::identify(path)?,
        _ if otf2::is_start(&head) => Ok(Kind::Otf2),
        _ if perfetto::is_start(&head) => Ok(Kind::Perfetto),
        [b'{', ..] if holds(&format!("\"{}\"", json::ROOT_KEY)) => Ok(Kind::Json),
        [b'{', ..] if decoded::is_code_file(path) && holds("\"code\"") => Ok(Kind::Decoded),
        [b'{', ..] if holds("\"traceEvents\"") => {
            match holds("\"X\"") || head.len() as u64 == HEAD_BYTES {
                true => Ok(Kind::Chrome),
                false => Err(NO_EVENTS),
            }
        }
        [b'[', ..] if holds("\"ph\"") && holds("\"X\"") => Ok(Kind::Chrome),
        [b'[', ..] if holds("\"frame\"") && holds("\"metrics\"") => Err(
            "a profile of Triton's Proton, which has totals and no timeline; trace the program with rocprofv3",
        ),
        [b',', b'{', ..] if holds("\"process_name\"") => Err(NO_EVENTS),
        [b'{' | b'[', ..] => csv::identify(path)
            .map(Kind::Csv)
            .or(Err("JSON of another kind")),
        _ => csv::identify(path).map(Kind::Csv).or_else(|what| {
            TableFile::open(path, decoded::is_header)
                .ok()
                .filter(|file| decoded::is_header(file.header()))
                .map(|_| Kind::Decoded)
                .ok_or(what)
        }),
    })
}
