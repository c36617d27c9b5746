//! The shared files through which a traced process hands its records to the launcher.
//!
//! Each process maps one [`Arena`] of chunks. A thread fills a chunk of its own through a
//! [`Writer`] and seals it; the launcher copies sealed chunks away and frees them for reuse. A
//! record is in the file as soon as it is written, so it outlives its process with no signal
//! handler or exit hook. `sdk/protocol/README.md` describes the format.

mod arena;
mod control;
pub mod definition;
mod identity;
pub mod in_flight;
pub mod layout;
mod mapping;
pub mod piece;
pub mod record;
mod writer;

pub use arena::Arena;
pub use control::{Control, Sighting, Tracing, Window};
pub use mapping::{Mapping, boottime_ns, free_bytes, is_held, prefetch, realtime_ns, reopen};
pub use writer::{Place, Writer};

/// Names the folder of a run's live files to the processes of that run.
pub const FOLDER_VARIABLE: &str = "ROCPROF_LIVE_FOLDER";

/// That of the file in which a flight recorder keeps a process's latest chunks, laid out as in its arena.
pub const RING_EXTENSION: &str = "ring";
