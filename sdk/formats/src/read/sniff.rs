//! Tells what a file is by how it begins.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use super::csv::{self, Table};
use super::open;

const HEAD_BYTES: u64 = 256 << 10;

pub(super) const EXPECTED: &str = "expected a trace or counter file of rocprofv3 (CSV, JSON, \
    rocpd or Perfetto), rocprof, rocprofv2 or PyTorch's profiler, or a folder that holds some";

/// Of two files of one run, the kind that comes first here holds more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Csv(Table),
}

impl Kind {
    pub fn traces_kernels(self) -> bool {
        match self {
            Kind::Csv(table) => table == Table::Kernels,
        }
    }

    /// Whether it holds events, rather than describing the process of other files.
    pub fn has_events(self) -> bool {
        !matches!(self, Kind::Csv(Table::Agents | Table::Facts | Table::Stats))
    }
}

/// The kind of a file, or what it is instead.
pub(super) fn kind(path: &Path) -> io::Result<Result<Kind, &'static str>> {
    let mut head = Vec::new();
    match open::text(path).and_then(|text| text.take(HEAD_BYTES).read_to_end(&mut head)) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
        _ => {}
    }
    if head.trim_ascii().is_empty() {
        return Ok(Err("the file is empty"));
    }
    Ok(csv::identify(path).map(Kind::Csv))
}
