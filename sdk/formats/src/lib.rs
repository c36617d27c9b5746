//! Writes and reads the file formats of ROCm's profilers.
//!
//! Each format is one writer and one reader of the event model; none converts to another directly.
//!
//! ```
//! use rocprof_events::{Agent, Dispatch, Event, Kernel, Process, Sink};
//! use rocprof_formats::{ExportOptions, Exporter, Format};
//!
//! let folder = tempfile::tempdir()?;
//! let prefix = folder.path().join("run");
//! let options = ExportOptions { formats: vec![Format::Csv], ..Default::default() };
//! let mut exporter = Exporter::new(options, prefix.clone(), Box::new(move |_| prefix.clone()))?;
//!
//! let process = Process {
//!     agents: vec![Agent::default()],
//!     kernels: vec![Kernel { name: "scale".into(), ..Default::default() }],
//!     ..Default::default()
//! };
//! exporter.begin(&process)?;
//! exporter.event(&process, &Event::Dispatch(Dispatch::default()))?;
//! exporter.end(&process)?;
//!
//! let exported = exporter.finish()?;
//! assert!(exported.files.contains(&folder.path().join("run_kernel_trace.csv")));
//!
//! let mut stats = rocprof_formats::Stats::default();
//! rocprof_formats::read(&[folder.path()], &mut stats)?;
//! assert_eq!(stats.events, 1);
//! # Ok::<(), rocprof_events::Error>(())
//! ```

mod activity;
mod agent;
mod cells;
pub mod delimited;
pub mod drafts;
pub mod earlier;
mod facts;
mod format;
mod names;
mod open;
mod order;
mod perfetto;
mod protobuf;
mod read;
pub mod recording;
mod run_id;
mod stats;
mod write;

pub use format::{AgentIndexing, Format};
pub use names::{Named, UnknownName};
pub use order::InOrder;
pub use read::{
    Benchmark, CounterFiles, Identity, Inputs, Listed, RunChoice, System, SystemFields, axes, read,
};
pub use run_id::RunId;
pub use stats::{Durations, Stats, StatsDomain, StatsRow, SummaryOptions, TimeUnit};
pub use write::{
    Dataset, ExportOptions, Exported, Exporter, Incomplete, ParquetColumn, ParquetWriter,
};
