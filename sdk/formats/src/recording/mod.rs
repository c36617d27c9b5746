//! The recording of a run: moved to disk while the program runs, and read back as events.
//!
//! A recording is a folder with a manifest and one file of chunks for each process. The launcher
//! fills it from the processes' live files; [`Recording`] reads it, together with whatever those
//! still hold. `sdk/protocol/README.md` describes the format.
//!
//! ```no_run
//! # fn read(sink: &mut dyn rocprof_events::Sink) -> rocprof_events::Result<()> {
//! use rocprof_formats::recording::Recording;
//!
//! for folder in Recording::find("out".as_ref()) {
//!     Recording::open(&folder)?.stream(sink)?;
//! }
//! # Ok(()) }
//! ```

mod code;
mod filter;
mod job;
mod manifest;
mod read;
mod symbols;

use std::path::Path;

pub use code::{LISTING_EXTENSION, Lister, Wanted};
pub use filter::KernelFilter;
pub use job::Rank;
pub use manifest::{Exported, Manifest};
pub use read::{COUNTER_FAILURES, Recording};
pub use rocprof_protocol::request::KernelNames;
pub use symbols::{Module, Source, Symbols};

/// The folder, inside an output folder, that holds the recordings of its runs.
pub const FOLDER_NAME: &str = ".rocprofv3";
/// That of each process's file in a recording.
pub const CHUNKS_EXTENSION: &str = "chunks";

/// Puts a file's name in front of what went wrong with it.
pub fn at<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> rocprof_events::Error {
    move |cause| format!("{}: {cause}", path.display()).into()
}
