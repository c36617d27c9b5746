//! The event model in which recordings, imported files and every output format meet.
//!
//! A reader pushes one process after another into a [`Sink`]. What is said once of a process (its
//! agents, kernels and functions) stays in memory as a [`Process`]. What happens in it streams by
//! as [`Event`]s, so that a trace of any length passes in bounded memory.
//!
//! ```
//! use rocprof_events::{Event, Process, Result, Sink};
//!
//! struct GpuTime(u64);
//!
//! impl Sink for GpuTime {
//!     fn event(&mut self, _: &Process, event: &Event<'_>) -> Result<()> {
//!         if let Event::Dispatch(dispatch) = event {
//!             self.0 += dispatch.span.duration_ns().unwrap_or(0);
//!         }
//!         Ok(())
//!     }
//! }
//! ```

mod counter_row;
mod edge;
mod event;
mod listing;
mod process;
pub mod stacks;

pub use counter_row::*;
pub use edge::*;
pub use event::*;
pub use listing::*;
pub use process::*;

/// Why a reader or a sink stopped. The message names the file, the place and the cause.
pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;

/// Takes the events of one process after another.
///
/// The tables of the [`Process`] hold all that an event refers to by the time it comes. They may
/// grow between [`begin`](Sink::begin) and [`end`](Sink::end), but an entry never moves.
///
/// Our recordings give a process's events in order of their start, and of two on one thread that
/// start together the outer comes first.
pub trait Sink {
    /// A reader may leave out the counters for which this is false.
    fn wants_counter(&self, _name: &str) -> bool {
        true
    }

    /// Tells which file the next events are from, and how far the reader is in it. An error cancels
    /// the reading.
    fn reading(&mut self, _file: &std::path::Path, _bytes_read: u64) -> Result<()> {
        Ok(())
    }

    fn begin(&mut self, _process: &Process) -> Result<()> {
        Ok(())
    }

    fn event(&mut self, process: &Process, event: &Event<'_>) -> Result<()>;

    fn end(&mut self, _process: &Process) -> Result<()> {
        Ok(())
    }
}
